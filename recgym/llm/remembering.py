"""What the back ends share: each query is worked out once, while it is remembered."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
from cachetools import LRUCache

from recgym.llm.base import Query

_REMEMBERED_SCORES = 50_000


class Remembering(ABC):
    def __init__(self) -> None:
        self._scores: LRUCache[Query, float] = LRUCache(_REMEMBERED_SCORES)

    def score(self, queries: Sequence[Query]) -> np.ndarray:
        scores = {query: self._scores[query] for query in queries if query in self._scores}
        scores |= {query: 0.0 for query in queries if not query.answer}  # an empty answer is certain
        if new := [query for query in dict.fromkeys(queries) if query not in scores]:
            scores |= self._score(new)
        self._scores.update(scores)
        return np.array([scores[query] for query in queries], np.float64)

    def forget(self) -> None:
        """Drop all that is remembered."""
        self._scores.clear()

    @abstractmethod
    def _score(self, queries: list[Query]) -> dict[Query, float]: ...

    def __deepcopy__(self, memo: dict) -> Self:
        return self  # Gymnasium copies an environment's arguments; one model serves them all
