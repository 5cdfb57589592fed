"""Next-item cases: the latest items of a history, and the item that followed among random others."""

from typing import NamedTuple

import numpy as np

from recgym.data.interactions import EMPTY, History, Interactions
from recgym.utils import chance

CANDIDATES = 20
LONGEST, SHORTEST = 10, 3  # of a case's history, as in AFL


class Cases(NamedTuple):
    users: np.ndarray
    histories: np.ndarray  # cases x LONGEST, oldest first, then EMPTY
    targets: np.ndarray

    @classmethod
    def at(cls, rows: Interactions, places: np.ndarray) -> "Cases":
        """A case for each of these rows, with the rows before it as its history."""
        users = rows.users[places]
        columns = np.maximum(places - LONGEST, rows.starts[users])[:, None] + np.arange(LONGEST)
        histories = np.where(columns < places[:, None], rows.items.take(columns, mode="clip"), EMPTY)
        return cls(users, histories, rows.items[places])

    @classmethod
    def sample(cls, rows: Interactions, wanted: np.ndarray, per_user: int, count: int) -> "Cases":
        """Up to `count` cases from the `wanted` rows: each user's last few, a user after the other."""
        usable = np.flatnonzero(wanted & (rows.places() >= SHORTEST))
        from_end = np.searchsorted(rows.users[usable], rows.users[usable], "right") - 1 - np.arange(len(usable))
        latest = usable[from_end < per_user]
        return cls.at(rows, latest[np.argsort(chance.uniform("cases", rows.users[latest]), kind="stable")][:count])

    def select(self, which: np.ndarray | slice) -> "Cases":
        return Cases(*(values[which] for values in self))


def padded(items: np.ndarray) -> np.ndarray:
    """The latest items, as a case's history."""
    return np.pad(items[-LONGEST:], (0, max(LONGEST - len(items), 0)), constant_values=EMPTY)


def as_histories(histories: np.ndarray) -> list[History]:
    """Without a user: those of most cases are new to the models."""
    rows = [row[row != EMPTY] for row in histories]
    return [History(items, np.full(len(items), np.nan, np.float32)) for items in rows]


class Distractors:
    """Draws items that a user does not have."""

    def __init__(self, rows: Interactions) -> None:
        self._n_items = rows.n_items
        self._had = np.sort(rows.users * rows.n_items + rows.items)
        self.available = rows.n_items - rows.user_counts

    def draw(self, users: np.ndarray, count: int, *keys: np.ndarray | int | str) -> np.ndarray:
        """Users x `count` distinct items, in random order. An array among the keys has an entry per user."""
        if (self.available[users] < count).any():
            raise ValueError(f"a user lacks fewer than {count} items")
        columns = [key[:, None] if isinstance(key, np.ndarray) else key for key in (*keys, users)]
        tries = 2 * count
        while True:
            items = (chance.uniform(*columns, "distractors", np.arange(tries)) * self._n_items).astype(np.int64)
            pairs = users[:, None] * self._n_items + items
            fresh = np.zeros(items.shape, bool)
            fresh.flat[np.unique(items + self._n_items * np.arange(len(users))[:, None], return_index=True)[1]] = True
            fresh &= self._had.take(np.searchsorted(self._had, pairs), mode="clip") != pairs
            if (fresh.sum(axis=1) >= count).all():
                return np.take_along_axis(items, np.argsort(~fresh, axis=1, kind="stable")[:, :count], axis=1)
            tries *= 4

    def around(self, cases: Cases) -> np.ndarray:
        """Candidates to calibrate on: each target, then distractors."""
        count = min(CANDIDATES - 1, int(self.available[cases.users].min()))
        return np.column_stack([cases.targets, self.draw(cases.users, count, "calibration", cases.targets)])
