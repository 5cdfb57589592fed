"""Scores of the whole catalogue, kept for the histories that come up again and again in training."""

from collections.abc import Callable

import numpy as np
from cachetools import LRUCache

from recgym.data import History
from recgym.data.cases import as_histories

_BYTES = 256 * 2**20


class Remembered:
    def __init__(self, score_all: Callable[[History], np.ndarray]) -> None:
        self._score_all = score_all
        self._scores: LRUCache[bytes, np.ndarray] = LRUCache(_BYTES, getsizeof=lambda scores: scores.nbytes)

    def __call__(self, histories: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """The scores of each padded history's candidates."""
        rows = []
        for history, items in zip(histories, candidates, strict=True):
            if (scores := self._scores.get(key := history.tobytes())) is None:
                scores = self._scores[key] = self._score_all(as_histories(history[None])[0]).astype(np.float32)
            rows.append(scores[items])
        return np.array(rows)
