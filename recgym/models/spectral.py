"""A linear model of which items go together: a ridge regression on the leading singular vectors of the log."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse.linalg import svds

from recgym.data import History, Interactions
from recgym.models.base import Scorer
from recgym.utils.cache import Arrays, cached, fingerprint


@dataclass
class LowRank(Scorer):
    """It reads a whole history at once, in no order, and so sees what SASRec's windows do not."""

    rank: int = 256  # at most
    items_per_rank: int = 15
    halved_at: float = 0.4  # the share of the way down the spectrum at which the ridge halves a component

    def fit(self, rows: Interactions) -> Self:
        self.fingerprint = fingerprint(self, rows.fingerprint)
        self._scales = np.sqrt(rows.item_counts + 1, dtype=np.float32)
        self._vectors = cached("lowrank", self.fingerprint, lambda: self._decompose(rows))["vectors"]
        return self

    @property
    def item_vectors(self) -> np.ndarray:
        """At unit length; zero for an item without rows."""
        return self._vectors / (np.linalg.norm(self._vectors, axis=1, keepdims=True) + 1e-4)

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        tastes = np.array([(1 / self._scales[h.items]) @ self._vectors[h.items] for h in histories])
        return tastes @ self._vectors.T * self._scales

    def _decompose(self, rows: Interactions) -> Arrays:
        rank = min(self.rank, rows.n_items // self.items_per_rank, rows.n_users // 2)
        if not rank:
            return {"vectors": np.zeros((rows.n_items, 1), np.float32)}
        matrix = rows.matrix(rows.user_counts[rows.users] ** -0.5 / self._scales[rows.items])
        _, values, vectors = svds(matrix, rank, random_state=0, return_singular_vectors="vh")
        ridge = np.quantile(values, 1 - self.halved_at) + 1e-6
        return {"vectors": (vectors.T * values / np.hypot(values, ridge)).astype(np.float32)}
