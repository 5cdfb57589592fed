"""Does an item fit a user's taste? The language model's reading, grounded and calibrated."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from recgym.agents.agent4rec.readouts import Offer, Readout
from recgym.agents.calibration import TRUST_IN_LOG, fit_logistic, log_odds
from recgym.agents.grounding import Grounding
from recgym.llm import LanguageModel
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError
from recgym.utils.progress import progress

_PAIRS_PER_USER = 6
_USERS_AT_ONCE = 8


class Judgement(NamedTuple):
    """Log-odds per item, over all offers in order, calibrated for equal numbers of real and unrated items."""

    grounded: np.ndarray
    language_only: np.ndarray
    log_only: np.ndarray
    as_if_cold: np.ndarray  # had the item no interactions
    reasons: list[str]


class Taste:
    """For an item that the log knows, the reading corrects the reward model's odds.

    For one that it doesn't, the reading decides, with the item's genres and era.
    """

    def __init__(self, grounding: Grounding, llm: LanguageModel, readout: Readout) -> None:
        if missing := readout.needs - llm.offers:
            raise InputError(f"the user reads log-probabilities, and this language model offers no {min(missing)}")
        self.grounding, self.llm, self.readout = grounding, llm, readout
        self._catalog = grounding.dataset.catalog
        examples = list(islice(grounding.examples(_PAIRS_PER_USER), readout.calibration_users))
        offers = [Offer(grounding.personas[example.user], example.items) for example in examples]
        labels = np.concatenate([example.labels for example in examples])
        prompts = [readout.prompts(self._catalog, offer) for offer in offers]
        self.fingerprint = fingerprint(grounding.fingerprint, llm.fingerprint, readout, prompts, TRUST_IN_LOG)
        self._weights = cached("taste", self.fingerprint, lambda: self._calibrate(offers, labels))

    def judge(self, offers: Sequence[Offer]) -> Judgement:
        scores, reasons = self.readout.read(self.llm, self._catalog, offers)
        log_only, features = self._features(offers, scores)
        odds = {head: log_odds(self._weights[head], features[head]) for head in features}
        cold = self.grounding.is_cold(np.concatenate([offer.items for offer in offers]))
        grounded = np.where(cold, odds["cold"], log_only + odds["warm"])
        return Judgement(grounded, odds["language"], log_only, odds["cold"], reasons)

    def _features(self, offers: Sequence[Offer], scores: np.ndarray) -> tuple[np.ndarray, Arrays]:
        log_only = np.concatenate([self.grounding.log_odds(offer.persona.user, offer.items) for offer in offers])
        content = np.concatenate([self.grounding.content_match(offer.persona.user, offer.items) for offer in offers])
        return log_only, {
            "warm": scores[:, None],
            "cold": np.column_stack([scores, content]),
            "language": scores[:, None],
        }

    def _calibrate(self, offers: list[Offer], labels: np.ndarray) -> Arrays:
        scores = []
        with progress("Calibrating the language model", len(offers)) as advance:
            for start in range(0, len(offers), _USERS_AT_ONCE):
                batch = offers[start : start + _USERS_AT_ONCE]
                scores.append(self.readout.read(self.llm, self._catalog, batch).scores)
                advance(len(batch))
        log_only, features = self._features(offers, np.concatenate(scores))
        return {
            "warm": fit_logistic(features["warm"], labels, offset=log_only, l2=TRUST_IN_LOG),
            "cold": fit_logistic(features["cold"], labels),
            "language": fit_logistic(features["language"], labels),
        }
