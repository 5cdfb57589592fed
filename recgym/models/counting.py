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

    def _blocks(self, rows: Interactions) -> Iterator[tuple[slice, sparse.csr_array]]:
        """The similarities of some items at a time to all items."""
        columns = rows.matrix(rows.item_counts[rows.items] ** -0.5)
        transposed = sparse.csr_array(columns.T)
        pairs = np.bincount(rows.items, rows.user_counts[rows.users], rows.n_items)
        return ((span, transposed[span] @ columns) for span in _spans(np.minimum(pairs, rows.n_items)))

    def _nearest(self, rows: Interactions) -> Arrays:
        shape = rows.n_items, min(self.neighbours, rows.n_items)
        items, similarities = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        for span, block in self._blocks(rows):
            for item, cells in enumerate(map(slice, block.indptr, block.indptr[1:]), span.start):
                others, values = block.indices[cells], block.data[cells] * (block.indices[cells] != item)
                best = np.argpartition(values, -shape[1])[-shape[1] :] if len(values) > shape[1] else slice(None)
                items[item, : len(values)], similarities[item, : len(values)] = others[best], values[best]
        return {"items": items, "similarities": similarities}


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

    def _blocks(self, rows: Interactions) -> Iterator[tuple[slice, sparse.csr_array]]:
        scales = (rows.item_counts + 3).astype(np.float32) ** -0.5
        by_item, starts = np.argsort(rows.items, kind="stable"), np.concatenate([[0], np.cumsum(rows.item_counts)])
        gaps = np.delete(np.arange(-self.span, self.span + 1), self.span)
        weights = (self.closeness ** np.abs(gaps)).astype(np.float32)
        for span in _spans(rows.item_counts * len(gaps)):
            own = by_item[starts[span.start] : starts[span.stop], None]
            within = (rows.starts[rows.users[own]] <= own + gaps) & (own + gaps < rows.starts[rows.users[own] + 1])
            # The product of items x their rows, and rows x the items around them.
            others = rows.items.take(own + gaps, mode="clip")
            values = (weights * within * scales[others]).ravel(), others.ravel(), np.arange(len(own) + 1) * len(gaps)
            around = sparse.csr_array(values, (len(own), rows.n_items))
            owners = (
                scales[rows.items[own[:, 0]]],
                np.arange(len(own)),
                starts[span.start : span.stop + 1] - starts[span.start],
            )
            yield span, sparse.csr_array(owners, (span.stop - span.start, len(own))) @ around


def _spans(work: np.ndarray) -> Iterator[slice]:
    """Consecutive items whose work adds up to about `_SIMILARITIES_AT_ONCE`."""
    cuts = [0, *(np.flatnonzero(np.diff(np.cumsum(work) // _SIMILARITIES_AT_ONCE)) + 1), len(work)]
    return map(slice, cuts, cuts[1:])
