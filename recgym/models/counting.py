"""Scorers that need no gradient descent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recgym.data import History, Interactions
from recgym.models.base import Scorer
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint

_SIMILARITIES_AT_ONCE = 2**23


def popularity(counts: np.ndarray) -> np.ndarray:
    """Items' numbers of rows on a log scale, from 0 to 1."""
    return np.log1p(counts) / np.log1p(counts.max())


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
        scores = np.zeros((len(histories), len(self._neighbours)))
        for row, history in zip(scores, histories, strict=True):
            similarities = self._weighed(self._similarities[history.items])
            row += np.bincount(self._neighbours[history.items].ravel(), similarities.ravel(), len(row))
        return scores

    def _weighed(self, similarities: np.ndarray) -> np.ndarray:
        """`similarities` has a row per item of a history."""
        return similarities

    def _blocks(self, rows: Interactions, step: int) -> Iterator[np.ndarray]:
        """The similarities of `step` items at a time to all items."""
        columns = rows.matrix(rows.item_counts[rows.items] ** -0.5)
        transposed = sparse.csr_array(columns.T)
        for start in range(0, rows.n_items, step):
            block = (transposed[start : start + step] @ columns).toarray()
            np.fill_diagonal(block[:, start:], 0)
            yield block

    def _nearest(self, rows: Interactions) -> Arrays:
        count, items, similarities = min(self.neighbours, rows.n_items), [], []
        for block in self._blocks(rows, max(_SIMILARITIES_AT_ONCE // rows.n_items, 1)):
            items.append(np.argpartition(block, -count)[:, -count:].astype(np.int32))
            similarities.append(np.take_along_axis(block, items[-1], axis=1))
        return {"items": np.concatenate(items), "similarities": np.concatenate(similarities)}


@dataclass
class Nearby(ItemKNN):
    """Items are neighbours as far as they lie close together in histories, and a history's latest items count most."""

    neighbours: int = 400
    span: int = 30  # places
    closeness: float = 0.93  # kept with each place between two items
    recency: float = 0.8  # kept with each place back in the history

    def _weighed(self, similarities: np.ndarray) -> np.ndarray:
        weights = self.recency ** np.arange(len(similarities))[::-1, None]
        return similarities * weights / weights.sum()

    def _blocks(self, rows: Interactions, step: int) -> Iterator[np.ndarray]:
        scales = (rows.item_counts + 3.0) ** -0.5
        for start in range(0, rows.n_items, step):
            own = np.flatnonzero((rows.items >= start) & (rows.items < start + step))
            block = np.zeros((min(step, rows.n_items - start), rows.n_items))
            for gap in (*range(-self.span, 0), *range(1, self.span + 1)):
                pairs = own[
                    (rows.starts[rows.users[own]] <= own + gap) & (own + gap < rows.starts[rows.users[own] + 1])
                ]
                np.add.at(block, (rows.items[pairs] - start, rows.items[pairs + gap]), self.closeness ** abs(gap))
            yield (block * scales[start : start + step, None] * scales).astype(np.float32)
