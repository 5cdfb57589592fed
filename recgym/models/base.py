"""What a ranker is, and how its scores become a ranking."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol, Self, runtime_checkable

import numpy as np

from recgym.data import History, Interactions
from recgym.utils.checks import InputError

_SCORES_AT_ONCE = 2**22


@runtime_checkable
class Ranker(Protocol):
    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        """A score for each item index in `candidates`, which has a row per history. Higher is better."""


class Scorer(ABC):
    """A ranker that scores the whole catalogue at once."""

    @abstractmethod
    def fit(self, rows: Interactions) -> Self: ...

    @abstractmethod
    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        """Histories x items."""

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        return np.take_along_axis(self.score_all(histories), candidates, axis=1)


def checked_scores(ranker: Ranker, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
    """Anyone's ranker's scores, as finite numbers."""
    scores = np.array(ranker.score(histories, candidates), np.float64)
    if scores.shape != candidates.shape or np.isnan(scores).any():
        found = "NaN" if scores.shape == candidates.shape else f"shape {scores.shape}"
        raise InputError(f"{type(ranker).__name__}.score must return {candidates.shape} numbers; got {found}")
    return np.nan_to_num(scores)


def top_items(
    ranker: Ranker, rows: Interactions, users: np.ndarray, count: int, skip: Interactions | None = None
) -> np.ndarray:
    """Each user's best `count` items given their `rows`, best first. Items in `skip` (by default `rows`) rank last."""
    skip = rows if skip is None else skip
    count = min(count, rows.n_items)
    rankings = []
    for batch in np.array_split(users, min(len(users), len(users) * rows.n_items // _SCORES_AT_ONCE + 1)):
        candidates = np.tile(np.arange(rows.n_items), (len(batch), 1))
        scores = checked_scores(ranker, [rows.history(user) for user in batch], candidates)
        for user, row in zip(batch, scores, strict=True):
            row[skip.history(user).items] = -np.inf
            contenders = np.flatnonzero(row >= np.partition(row, -count)[-count])
            rankings.append(contenders[np.argsort(-row[contenders], kind="stable")[:count]])
    return np.array(rankings)
