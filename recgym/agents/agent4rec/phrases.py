"""How well free text, such as "films about outer space", describes an item.

Written into a prompt, a dislike backfires: small models find horror titles likelier after "I hate horror". So the
model is asked what a phrase describes, and the user model applies the sign.
"""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from cachetools import LRUCache
from scipy.special import expit

from recgym.agents.agent4rec import wording
from recgym.data import Interactions
from recgym.llm import LanguageModel, Query
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import say

_REFERENCE_ITEMS = 64
_THRESHOLD = 1.2  # standard deviations above the typical item at which a phrase half applies
_SHARPNESS = 4.0


class Phrases:
    def __init__(self, llm: LanguageModel, rows: Interactions) -> None:
        self._llm, self._catalog = llm, rows.catalog
        # Drawn in proportion to popularity, like the items that recommenders show.
        race = -np.log1p(-chance.uniform("reference items", np.arange(rows.n_items))) / (rows.item_counts + 0.01)
        self._reference = np.argsort(race)[:_REFERENCE_ITEMS]
        self._scales: LRUCache[str, Arrays] = LRUCache(1024)
        self.fingerprint = fingerprint(llm.fingerprint, self._queries("", self._reference), _THRESHOLD, _SHARPNESS)

    def describe(self, phrases: Sequence[Sequence[str]], pages: np.ndarray) -> np.ndarray:
        """For each page's items, from 0 to 1, how surely the best-fitting of that page's phrases describes them."""
        surest = np.zeros(pages.shape)
        for phrase in dict.fromkeys(chain(*phrases)):
            stated, scale = np.array([phrase in own for own in phrases]), self._scale(phrase)
            standing = self._signals(phrase, pages[stated].ravel()) @ scale["weights"] - scale["typical"]
            sureness = expit(_SHARPNESS * (standing - _THRESHOLD)).reshape(stated.sum(), -1)
            surest[stated] = np.maximum(surest[stated], sureness)
        return surest

    def _queries(self, phrase: str, items: np.ndarray) -> list[Query]:
        return [
            query
            for item in items
            for query in (
                *wording.phrase_given_item(phrase, self._catalog, item),
                wording.item_given_phrase(phrase, self._catalog, item),
                wording.item_given_phrase(self._catalog.words["kinds"], self._catalog, item),
            )
        ]

    def _signals(self, phrase: str, items: np.ndarray) -> np.ndarray:
        """The phrase's likelihoods given the item, and how much likelier the phrase makes the title."""
        scores = self._llm.score(self._queries(phrase, items)).reshape(len(items), -1)
        return np.column_stack([scores[:, :-2], scores[:, -2] - scores[:, -1]])

    def _scale(self, phrase: str) -> Arrays:
        """Weights that sum the signals in standard units of the reference items, and the sum's median."""

        def measure() -> Arrays:
            say(f"Measuring what {phrase!r} describes")
            signals = self._signals(phrase, self._reference)
            weights = 1 / (signals.std(axis=0) + 1e-3)
            weights /= (signals @ weights).std() + 1e-3
            return {"weights": weights, "typical": np.median(signals @ weights, keepdims=True)}

        if phrase not in self._scales:
            self._scales[phrase] = cached("phrase", fingerprint(self.fingerprint, phrase), measure)
        return self._scales[phrase]
