"""What memories mean, as unit vectors. How well an item suits a user is the product of their two."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from cachetools import LRUCache

from recgym.llm import EMBEDDER, load_embedder
from recgym.memory.society.agents import FAN_DECAY, TASTE_DECAY, TITLE_DECAY
from recgym.memory.society.wording import MAX_PHRASES, Description, Phrases, Profile
from recgym.utils.cache import cached, fingerprint

# Chosen on validation rows. A title has the weight 1.
_LIKES, _DISLIKES, _LEADS, _TRAITS, _FANS = 0.4, -0.3, 0.5, 1.2, 1.2
_STATED = 2.0  # assumed, since no log has stated tastes
_WHITENING = 0.75  # at 1, all directions of meaning count alike; at 0, most phrases of one domain look the same
_RIDGE = 0.1  # of the mean variance: it keeps directions that the catalogue hardly uses from being blown up
_REMEMBERED = 30_000
_PLACES = np.arange(MAX_PHRASES, dtype=np.float32)
_DECAYS = {decay: decay**_PLACES for decay in (1, TITLE_DECAY, FAN_DECAY, TASTE_DECAY)}


class Lexicon:
    """Sentence vectors of phrases, set against those of a catalogue. A phrase that many items have is shorter."""

    def __init__(self, descriptions: Sequence[Description]) -> None:
        holders = Counter(text for item in descriptions for text in dict.fromkeys((item.title, *item.traits)))
        phrases = list(holders)
        raw = cached("phrases", fingerprint(EMBEDDER, phrases), lambda: {"raw": load_embedder().embed(phrases)})["raw"]
        self._mean = raw.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(raw, rowvar=False))
        self._whiten = (axes * (variances + _RIDGE * variances.mean()) ** (-_WHITENING / 2)).astype(np.float32)
        rarity = 1 - np.log(list(holders.values()), dtype=np.float32) / np.log(len(descriptions) + 1, dtype=np.float32)
        self._phrases = dict(zip(phrases, self._directions(raw) * np.sqrt(rarity)[:, None], strict=True))
        self._memories: LRUCache[Profile | Description, np.ndarray] = LRUCache(_REMEMBERED)

    def __call__(self, memory: Profile | Description) -> np.ndarray:
        try:
            return self._memories[memory]
        except KeyError:
            vector = self._memories[memory] = unit(
                self._user(memory) if isinstance(memory, Profile) else self._item(memory)
            )
            return vector

    def fit(self, profile: Profile, descriptions: Sequence[Description]) -> np.ndarray:
        """From -1 to 1, for each item."""
        return np.array(list(map(self, descriptions))) @ self(profile)

    def _user(self, profile: Profile) -> np.ndarray:
        learned = (_LIKES, profile.likes), (_DISLIKES, profile.dislikes), (_LEADS, profile.leads)
        tastes = (*learned, (_STATED, profile.loves), (-_STATED, profile.hates))
        favourites = self._sum(profile.favourites, TITLE_DECAY)
        return sum((weight * self._sum(phrases, TASTE_DECAY) for weight, phrases in tastes if phrases), favourites)

    def _item(self, item: Description) -> np.ndarray:
        """Its own words and its fans' have fixed shares, however many adopters it had."""
        own = self._phrase(item.title) + _TRAITS * self._sum(item.traits, 1)
        return unit(own) + _FANS * unit(self._sum(item.fans, FAN_DECAY))

    def _sum(self, phrases: Phrases, decay: float) -> np.ndarray:
        vectors = np.array(list(map(self._phrase, phrases)), np.float32).reshape(len(phrases), len(self._mean))
        return _DECAYS[decay][: len(phrases)] @ vectors

    def _phrase(self, text: str) -> np.ndarray:
        known = self._phrases.get(text)
        return self._directions(load_embedder().embed([text]))[0] if known is None else known

    def _directions(self, raw: np.ndarray) -> np.ndarray:
        whitened = (raw - self._mean) @ self._whiten
        return whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-9)


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (float(vector @ vector) ** 0.5 + 1e-9)
