"""All that the recommender's side knows about the running episodes, and the observations made of it."""

import numpy as np
from gymnasium import spaces
from scipy.special import softmax

from recgym.data.cases import LONGEST
from recgym.data.interactions import EMPTY
from recgym.data.samples import SHELF
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import Batch
from recgym.models.choice import best_first
from recgym.models.counting import popularity


class Board:
    """Each lane's shelf, visitors and choices so far. With `indices`, observations name users and items too."""

    def __init__(self, base: BaseRecommender, lanes: int, visitors: int, indices: bool = False) -> None:
        self.base, self._indices = base, indices
        self.shelves = np.zeros((lanes, SHELF), np.int64)
        self.visitors = np.zeros((lanes, visitors), np.int64)
        self.served = np.zeros(lanes, np.int64)
        self.took: list[set[tuple[int, int]]] = [set() for _ in range(lanes)]  # users and items; `start` keeps them
        self._histories = np.full((lanes, visitors, LONGEST), EMPTY)
        self._taken = np.zeros((lanes, SHELF), np.float32)
        self._popularity = popularity(base.aspects.counts).astype(np.float32)

    @property
    def observation_space(self) -> spaces.Dict:
        width, last = SHELF, len(self.base.catalog) - 1
        parts: dict[str, spaces.Space] = {
            name: spaces.Box(0, 1, (width,)) for name in ("scores", "genres", "popularity", "owned", "taken")
        }
        parts |= {"likeness": spaces.Box(-1, 1, (width,)), "visitors_left": spaces.Box(0, 1, (1,))}
        if self._indices:
            parts["user"] = spaces.Box(0, 2**31, (1,), np.int64)
            parts["history"] = spaces.Box(EMPTY, last, (LONGEST,), np.int64)
            parts["candidates"] = spaces.Box(0, last, (width,), np.int64)
        return spaces.Dict(parts)

    @property
    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (SHELF,))

    def start(self, lanes: np.ndarray, shelves: np.ndarray, visitors: np.ndarray, histories: np.ndarray) -> None:
        self.shelves[lanes], self.visitors[lanes], self._histories[lanes] = shelves, visitors, histories
        self.served[lanes], self._taken[lanes] = 0, 0

    def current(self, lanes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The visitors and their histories. After an episode's end, its last visitor stays."""
        turn = np.minimum(self.served[lanes], self.visitors.shape[1] - 1)
        return self.visitors[lanes, turn], self._histories[lanes, turn]

    def best(self, lanes: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each shelf's items from the highest score down, and last those that its visitor has."""
        shelves = self.shelves[lanes]
        return np.take_along_axis(shelves, best_first(scores, shelves, ~self.owns(lanes, shelves)), axis=1)

    def record(self, lanes: np.ndarray, items: np.ndarray) -> None:
        for lane, user, item in zip(lanes, self.current(lanes)[0].tolist(), items.tolist(), strict=True):
            self.took[lane].add((user, item))
        self._taken[lanes] += self.shelves[lanes] == items[:, None]
        self.served[lanes] += 1

    def observe(self, lanes: np.ndarray) -> Batch:
        (users, histories), shelves, visitors = self.current(lanes), self.shelves[lanes], self.visitors.shape[1]
        genres, had = self.base.catalog.genres, histories != EMPTY
        habits = (genres[histories] & had[..., None]).sum(axis=1) / had.sum(axis=1, keepdims=True)
        observations = {
            "scores": softmax(self.base.scores(histories, shelves), axis=1),
            "likeness": self.base.aspects.likeness(histories, shelves).max(axis=1).clip(-1, 1),
            "genres": np.vecdot(genres[shelves], habits[:, None]) / np.maximum(genres[shelves].sum(axis=2), 1),
            "popularity": self._popularity[shelves],
            "owned": self.owns(lanes, shelves),
            "taken": self._taken[lanes] / visitors,
            "visitors_left": 1 - self.served[lanes, None] / visitors,
        }
        named = {"user": users[:, None], "history": histories, "candidates": shelves} if self._indices else {}
        return {name: values.astype(np.float32) for name, values in observations.items()} | named

    def owns(self, lanes: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each visitor has each of its row of items: in its history, or from an earlier visit."""
        users, histories = self.current(lanes)
        rows = zip(lanes.tolist(), users.tolist(), items.tolist(), strict=True)
        took = [[(user, item) in self.took[lane] for item in row] for lane, user, row in rows]
        return (items[..., None] == histories[:, None]).any(axis=2) | np.array(took, bool).reshape(items.shape)
