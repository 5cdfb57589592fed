"""Predicted ratings: biased matrix factorisation by alternating least squares."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from recgym.data import History, Interactions
from recgym.utils.cache import Arrays, cached, fingerprint


@dataclass
class RatingModel:
    rank: int = 16
    l2: float = 15.0
    bias_l2: float = 4.0
    sweeps: int = 12

    def fit(self, rows: Interactions) -> Self:
        self.fingerprint = fingerprint(self, rows.fingerprint)
        fitted = cached("ratings", self.fingerprint, lambda: self._train(rows.rated))
        self.mean, self._users, self.items = rows.mean_rating, fitted["users"], fitted["items"]
        return self

    def terms(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """The prediction's three terms per pair: the user's usual rating, the item's appeal to all, and their match."""
        user, item = self._users[users], self.items[items]
        return np.stack([self.mean + user[:, 0], item[:, 0], (user[:, 1:] * item[:, 1:]).sum(axis=1)], axis=1)

    def fold_in(self, history: History) -> np.ndarray:
        """Every item's predicted rating for a history, less a constant."""
        rated = ~np.isnan(history.ratings)
        centred = history.ratings[rated][None] - self.mean
        user = self._solve(np.ones_like(centred), centred, self.items[history.items[rated]])[0]
        return self.items[:, 0] + self.items[:, 1:] @ user[1:]

    def _train(self, rows: Interactions) -> Arrays:
        """Each side's vectors, with the bias in column 0."""
        given, centred = rows.matrix(), rows.matrix(rows.ratings - rows.mean_rating)
        users = np.zeros((rows.n_users, self.rank + 1))
        items = np.random.default_rng(0).normal(0, 0.1, (rows.n_items, self.rank + 1))
        for _ in range(self.sweeps):
            users = self._solve(given, centred, items)
            items = self._solve(given.T, centred.T, users)
        return {"users": users, "items": items}

    def _solve(
        self, given: sparse.sparray | np.ndarray, centred: sparse.sparray | np.ndarray, fixed: np.ndarray
    ) -> np.ndarray:
        """A ridge regression for each row of the matrices, with the other side's vectors fixed."""
        size = self.rank + 1
        design = np.column_stack([np.ones(len(fixed)), fixed[:, 1:]])
        grams = (given @ (design[:, :, None] * design[:, None, :]).reshape(-1, size * size)).reshape(-1, size, size)
        targets = centred @ design - given @ (design * fixed[:, :1])
        return np.linalg.solve(grams + np.diag([self.bias_l2] + [self.l2] * self.rank), targets[..., None])[..., 0]
