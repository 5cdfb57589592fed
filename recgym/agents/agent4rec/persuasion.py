"""How far an advert's text wins a user over: by its tone, and by how much it speaks to them rather than to anyone."""

from collections.abc import Sequence

import numpy as np

from recgym.agents.agent4rec import wording
from recgym.agents.grounding import Grounding
from recgym.agents.persona import Persona
from recgym.agents.tone import tones
from recgym.llm import LanguageModel

_REFERENCE_USERS = 12
_TONE_SCALE = 2.0  # log-odds of a favourable review that count as much as a standard deviation of personal fit


class Persuasion:
    def __init__(self, llm: LanguageModel, grounding: Grounding) -> None:
        self._llm, self._catalog = llm, grounding.dataset.catalog
        self._reference = [grounding.personas[u] for u in grounding.dataset.users("calibration")[:_REFERENCE_USERS]]

    def sway(self, personas: Sequence[Persona], adverts: np.ndarray | None) -> np.ndarray | float:
        """From -1 to 1 for each slot of each user's page; 0 where there is no text."""
        if adverts is None or not (adverts != "").any():
            return 0.0
        rows, slots = np.nonzero(adverts != "")
        texts, places = np.unique(adverts[rows, slots], return_inverse=True)
        own = self._likelihoods([personas[row] for row in rows.tolist()], texts[places])
        others = self._likelihoods(self._reference * len(texts), texts.repeat(len(self._reference)))
        others = others.reshape(len(texts), -1)
        fit = (own - others.mean(axis=1)[places]) / (others.std(axis=1)[places] + 1e-3)
        sway = np.zeros(adverts.shape)
        sway[rows, slots] = np.tanh((fit + tones(self._llm, texts)[places] / _TONE_SCALE) / 2)
        return sway

    def _likelihoods(self, personas: Sequence[Persona], texts: np.ndarray) -> np.ndarray:
        pairs = zip(personas, texts, strict=True)
        return self._llm.score([wording.wish(persona, self._catalog, text) for persona, text in pairs])
