"""An array per user that is slow to compute and often needed."""

from collections.abc import Callable

import numpy as np
from cachetools import LRUCache

from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import progress

_BYTES = 128 * 2**20


class PerUser:
    """The first users' arrays, as many as fit a bound, are cached on disk. The others' are computed on demand."""

    def __init__(self, name: str, key: str, n_users: int, compute: Callable[[int], np.ndarray]) -> None:
        self._compute = compute
        capacity = _BYTES // compute(0).nbytes + 1
        count = min(n_users, capacity)

        def tabulate() -> Arrays:
            rows = []
            with progress(f"Preparing {name}", count) as advance:
                for user in range(count):
                    rows.append(compute(user))
                    advance(1)
            return {"rows": np.stack(rows)}

        self._table = cached(name, fingerprint(key, count), tabulate)["rows"]
        self._others: LRUCache[int, np.ndarray] = LRUCache(capacity)

    def __getitem__(self, user: int) -> np.ndarray:
        if user < len(self._table):
            return self._table[user]
        if user not in self._others:
            self._others[user] = self._compute(user)
        return self._others[user]

    def pick(self, users: np.ndarray, places: np.ndarray) -> np.ndarray:
        """From each user's array, the values at their row of `places`."""
        if users.max() < len(self._table):
            return self._table[users[:, None], places]
        return np.array([self[user][row] for user, row in zip(users.tolist(), places, strict=True)])
