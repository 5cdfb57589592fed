"""Scorers that need no gradient descent."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recgym.data import History, Interactions
from recgym.models.base import Scorer
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint

_SIMILARITIES_AT_ONCE = 2**23


@dataclass
class RandomScores(Scorer):
    """A fixed shuffle of the catalogue for each user, or for each history of someone unknown."""

    seed: int = 0

    def fit(self, rows: Interactions) -> Self:
        self._items = np.arange(rows.n_items)
        return self

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        users = np.array([-1 - h.items.sum() if h.user is None else h.user for h in histories])
        return chance.uniform(self.seed, "random ranker", users[:, None], self._items)


class Popularity(Scorer):
    """The number of users who have the item."""

    def fit(self, rows: Interactions) -> Self:
        self._scores = self._measure(rows).astype(np.float32)
        return self

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        return np.tile(self._scores, (len(histories), 1))

    def _measure(self, rows: Interactions) -> np.ndarray:
        return rows.item_counts


class TopRated(Popularity):
    """The item's mean rating."""

    def _measure(self, rows: Interactions) -> np.ndarray:
        return rows.item_means


@dataclass
class ItemKNN(Scorer):
    """The summed cosine similarity to the history's items, over each one's nearest neighbours."""

    neighbours: int = 30

    def fit(self, rows: Interactions) -> Self:
        nearest = cached("itemknn", fingerprint(self, rows.fingerprint), lambda: self._nearest(rows))
        self._neighbours, self._similarities = nearest["items"], nearest["similarities"]
        return self

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        return np.array(
            [
                np.bincount(
                    self._neighbours[h.items].ravel(), self._similarities[h.items].ravel(), len(self._neighbours)
                )
                for h in histories
            ]
        )

    def _nearest(self, rows: Interactions) -> Arrays:
        columns = rows.matrix(rows.item_counts[rows.items] ** -0.5)
        transposed = sparse.csr_array(columns.T)
        count = min(self.neighbours, rows.n_items)
        step = max(_SIMILARITIES_AT_ONCE // rows.n_items, 1)
        items, similarities = [], []
        for start in range(0, rows.n_items, step):
            block = (transposed[start : start + step] @ columns).toarray()
            np.fill_diagonal(block[:, start:], 0)
            items.append(np.argpartition(block, -count)[:, -count:].astype(np.int32))
            similarities.append(np.take_along_axis(block, items[-1], axis=1))
        return {"items": np.concatenate(items), "similarities": np.concatenate(similarities)}
