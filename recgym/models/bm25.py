"""Text search with the history as the query."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from recgym.data import History, Interactions
from recgym.models.base import Scorer


@dataclass
class BM25(Scorer):
    """Okapi BM25 (Robertson & Zaragoza, 2009) over the words of titles and genres. It needs no interactions."""

    k1: float = 1.5
    b: float = 0.75

    def fit(self, rows: Interactions) -> Self:
        texts = [re.findall(r"\w+", rows.catalog.describe(item).lower()) for item in range(rows.n_items)]
        lengths = np.array(list(map(len, texts)))
        words, vocabulary = pd.factorize(np.array([word for text in texts for word in text], object))
        places = np.repeat(np.arange(rows.n_items), lengths), words
        self._counts = sparse.csr_array((np.ones(len(words)), places), (rows.n_items, len(vocabulary)))
        found = self._counts.tocoo()
        holders = np.bincount(found.col)[found.col]
        rarity = np.log1p((rows.n_items - holders + 0.5) / (holders + 0.5))
        damping = self.k1 * (1 - self.b + self.b * lengths[found.row] / lengths.mean())
        weights = rarity * found.data * (self.k1 + 1) / (found.data + damping)
        self._weights = sparse.csr_array((weights, found.coords), found.shape)
        return self

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        return np.array([self._weights @ self._counts[history.items].sum(axis=0) for history in histories])
