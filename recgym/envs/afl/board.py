"""All that the recommender's side knows about the running cases, and the observations made of it."""

import numpy as np
from gymnasium import spaces
from scipy.special import softmax

from recgym.data.cases import LONGEST
from recgym.data.interactions import EMPTY
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import Batch
from recgym.models.choice import still_open
from recgym.models.counting import popularity
from recgym.models.wishes import ASPECTS, Wishes


class Board:
    """Each lane's case and rounds so far. With `indices`, observations name the items too."""

    def __init__(self, base: BaseRecommender, lanes: int, rounds: int, candidates: int, indices: bool = False) -> None:
        self.base, self.rounds, self._indices = base, rounds, indices
        self.histories = np.full((lanes, LONGEST), EMPTY)
        self.candidates = np.zeros((lanes, candidates), np.int64)
        self.played = np.zeros(lanes, np.int64)  # rounds so far
        self.rejected = np.full((lanes, rounds), EMPTY)  # places
        self.reasons = np.full((lanes, rounds), "", object)
        self._wishes = np.array(Wishes.none(lanes))
        self._scores = np.zeros((lanes, candidates), np.float32)
        self._met = np.zeros((lanes, candidates, len(ASPECTS)), np.float32)  # summed over the rounds
        self._popularity = popularity(base.aspects.counts).astype(np.float32)
        self._n_genres = len(base.catalog.genre_names)

    @property
    def observation_space(self) -> spaces.Dict:
        width, last = self.candidates.shape[1], len(self.base.catalog) - 1
        parts: dict[str, spaces.Space] = {
            name: spaces.Box(0, 1, (width,)) for name in ("scores", "popularity", "rejected")
        }
        parts |= {f"meets_{aspect}": spaces.Box(-1, 1, (width,)) for aspect in ASPECTS}
        parts["reason"] = spaces.Box(-1, 1, (LONGEST + self._n_genres + 2,))
        parts["rounds_left"] = spaces.Box(0, self.rounds, (1,))
        if self._indices:
            parts["history"] = spaces.Box(EMPTY, last, (LONGEST,), np.int64)
            parts["candidates"] = spaces.Box(0, last, (width,), np.int64)
            parts["proposed"] = spaces.Box(EMPTY, width - 1, (self.rounds,), np.int64)
        return spaces.Dict(parts)

    def is_open(self, lanes: np.ndarray) -> np.ndarray:
        return still_open(self.rejected[lanes], self.candidates.shape[1])

    def wishes(self, lanes: np.ndarray) -> Wishes:
        """Those of the last rejection."""
        return Wishes(*self._wishes[:, lanes])

    def start(self, lanes: np.ndarray, histories: np.ndarray, candidates: np.ndarray) -> None:
        self.histories[lanes], self.candidates[lanes] = histories, candidates
        self._scores[lanes] = self.base.scores(histories, candidates)
        self.played[lanes], self.rejected[lanes], self.reasons[lanes] = 0, EMPTY, ""
        self._wishes[:, lanes], self._met[lanes] = Wishes.none(len(lanes)), 0

    def record(
        self, lanes: np.ndarray, choices: np.ndarray, accepted: np.ndarray, reasons: np.ndarray, wishes: Wishes
    ) -> None:
        turn, candidates = self.played[lanes], self.candidates[lanes]
        self.rejected[lanes, turn], self.reasons[lanes, turn] = np.where(accepted, EMPTY, choices), reasons
        self._wishes[:, lanes] = wishes
        items = self.candidates[lanes, choices]
        self._met[lanes] += self.base.aspects.met(wishes, self.histories[lanes], items, candidates)
        self.played[lanes] += 1

    def observe(self, lanes: np.ndarray) -> Batch:
        is_open, played, wishes = self.is_open(lanes), self.played[lanes, None], self.wishes(lanes)
        met = self._met[lanes] / np.maximum(played[..., None], 1).astype(np.float32)
        chosen = [wishes.like[:, None] == np.arange(LONGEST), wishes.genre[:, None] == np.arange(self._n_genres)]
        observations = {
            "scores": softmax(np.where(is_open, self._scores[lanes], -np.inf), axis=1),
            "popularity": self._popularity[self.candidates[lanes]],
            "rejected": (~is_open).astype(np.float32),
            **{f"meets_{aspect}": met[..., column].copy() for column, aspect in enumerate(ASPECTS)},
            "reason": np.column_stack([*chosen, wishes.fame, wishes.era]).astype(np.float32),
            "rounds_left": (self.rounds - played).astype(np.float32),
        }
        if self._indices:
            named = {"history": self.histories, "candidates": self.candidates, "proposed": self.rejected}
            observations |= {name: values[lanes] for name, values in named.items()}
        return observations
