"""Ways to turn an action into a page of items. Each may add to the board's observations what it takes to act."""

from abc import ABC, abstractmethod
from typing import Any

import faiss
import numpy as np
from gymnasium import spaces

from recgym.data import Interactions
from recgym.data.interactions import EMPTY
from recgym.envs.agent4rec.base_ranker import HISTORY_SIGNALS, BaseRanker
from recgym.envs.agent4rec.board import Board
from recgym.envs.core import Batch, as_numbers
from recgym.utils.cache import fingerprint
from recgym.utils.per_user import PerUser
from recgym.utils.vectors import inner_products, standardised

SIGNALS = (*HISTORY_SIGNALS, "like the watched", "like the skipped", "looks like the shown")
_SHORTLIST = 80  # items beyond those that a whole visit shows
_CHOICE_WEIGHT = 0.5
_MAX_OBSERVED_HISTORY = 1000


class Actions(ABC):
    space: spaces.Space

    def __init__(self, board: Board) -> None:
        self.board = board

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(self.board.spaces())

    def observe(self, lanes: np.ndarray) -> Batch:
        return self.board.observe(lanes)

    def start(self, lanes: np.ndarray) -> None:  # noqa: B027
        """Prepare for the visits that have just begun on the board."""

    @abstractmethod
    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        """Lanes x slots. It changes nothing."""


class Slate(Actions):
    """The action is the page: an item index per slot."""

    def __init__(self, board: Board) -> None:
        super().__init__(board)
        self.space = spaces.MultiDiscrete([board.n_items] * board.page_size)
        self._widths = {
            "history": min(board.facts.longest_history, _MAX_OBSERVED_HISTORY),
            "shown": board.pages * board.page_size,
        }

    @property
    def observation_space(self) -> spaces.Dict:
        last = self.board.n_items - 1
        indices = {name: spaces.Box(EMPTY, last, (width,), np.int64) for name, width in self._widths.items()}
        return spaces.Dict(self.board.spaces() | indices)

    def observe(self, lanes: np.ndarray) -> Batch:
        history = np.full((len(lanes), self._widths["history"]), EMPTY)
        for row, lane in zip(history, lanes.tolist(), strict=True):
            latest = self.board.histories[lane].items[-len(row) :]
            row[: len(latest)] = latest
        return super().observe(lanes) | {"history": history, "shown": self.board.shown[lanes].reshape(len(lanes), -1)}

    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        size = self.board.page_size
        return as_numbers(actions, (len(lanes), size), 0, self.board.n_items - 1, True, f"{size} item indices")


class Steer(Actions):
    """The action weighs `SIGNALS` against the base ranker's score, over its shortlist. Zero is that ranker's page."""

    def __init__(self, board: Board, base: BaseRanker, public: Interactions | None = None) -> None:
        """With `public`, its users' shortlists are prepared ahead."""
        super().__init__(board)
        self.space = spaces.Box(-1, 1, (len(SIGNALS),))
        self._base, lanes = base, len(board.turned)
        size = self._size = min(_SHORTLIST + board.pages * board.page_size, board.n_items)
        self._prepared = public and PerUser(
            "shortlists",
            fingerprint(base.fingerprint, public.fingerprint, size),
            public.n_users,
            lambda user: base.shortlist(public.history(user), size),
        )
        self._vectors = _with_empty_row(base.vectors)
        self._lookalikes = base.lookalikes["items"]
        self._resemblance = np.maximum(base.lookalikes["similarities"] - 0.5, 0)
        self._shortlists = np.zeros((lanes, size), np.int64)
        self._places = np.zeros((lanes, board.n_items), np.int16)  # in the shortlist; `size` if not in it
        self._signals = np.zeros((lanes, 1 + len(HISTORY_SIGNALS), size), np.float32)

    def start(self, lanes: np.ndarray) -> None:
        histories = [self.board.histories[lane] for lane in lanes.tolist()]
        rows = np.array(
            [
                self._prepared[h.user] if self._prepared and h.user is not None else self._base.shortlist(h, self._size)
                for h in histories
            ]
        )
        self._shortlists[lanes], self._signals[lanes], self._places[lanes] = rows[:, 0], rows[:, 1:], self._size
        self._places[lanes[:, None], self._shortlists[lanes]] = np.arange(self._size)

    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        board, items = self.board, self._shortlists[lanes]
        weights = np.column_stack([np.ones(len(lanes), np.float32), self._weights(len(lanes), actions)])
        signals = np.concatenate([self._signals[lanes], self._visit_signals(lanes)], axis=1)
        scores = (weights[:, None] @ signals)[:, 0]
        scores[board.stale[lanes[:, None], items]] = -np.inf
        return np.take_along_axis(items, np.argsort(-scores, axis=1)[:, : board.page_size], axis=1)

    def _weights(self, count: int, actions: Any) -> np.ndarray:
        return as_numbers(actions, (count, len(SIGNALS)), -1, 1, False, f"{len(SIGNALS)} weights")

    def _visit_signals(self, lanes: np.ndarray) -> np.ndarray:
        """Lanes x 3 x shortlist; zero before the first page."""
        signals = np.zeros((len(lanes), 3, self._size), np.float32)
        begun = self.board.turned[lanes] > 0
        if not len(lanes := lanes[begun]):
            return signals
        shown = self.board.shown[lanes].reshape(len(lanes), -1)
        watched = self.board.ratings[lanes].reshape(len(lanes), -1) > 0
        outcomes = np.stack([watched, ~watched], axis=1).astype(np.float32)
        feedback = (outcomes @ self._vectors.take(shown, axis=0)).reshape(2 * len(lanes), -1)
        likeness = inner_products(feedback, self._vectors, self._shortlists[lanes].repeat(2, axis=0))
        signals[begun, :2] = standardised(likeness).reshape(len(lanes), 2, -1)

        rows, slots = np.nonzero(shown != EMPTY)
        places = self._places[lanes[rows, None], self._lookalikes[shown[rows, slots]]]
        bins, weights = rows[:, None] * (self._size + 1) + places, self._resemblance[shown[rows, slots]]
        resemblance = np.bincount(bins.ravel(), weights.ravel(), len(lanes) * (self._size + 1))
        signals[begun, 2] = standardised(resemblance.reshape(len(lanes), -1)[:, :-1])
        return signals


class Choice(Steer):
    """Steering by number: 0 is the base ranker's page, 2i + 1 raises signal i and 2i + 2 lowers it."""

    def __init__(self, board: Board, base: BaseRanker, public: Interactions | None = None) -> None:
        super().__init__(board, base, public)
        nudges = np.kron(np.eye(len(SIGNALS)), [[_CHOICE_WEIGHT], [-_CHOICE_WEIGHT]])
        self._choices = np.vstack([np.zeros(len(SIGNALS)), nudges], dtype=np.float32)
        self.space = spaces.Discrete(len(self._choices))

    def _weights(self, count: int, actions: Any) -> np.ndarray:
        return self._choices[as_numbers(actions, (count,), 0, len(self._choices) - 1, True, "a whole number")]


class Query(Actions):
    """The action is an embedding, and the page the fresh items with the largest inner product.

    An item's embedding is its unit vector in the base ranker, and then its popularity.
    """

    def __init__(self, board: Board, base: BaseRanker, public: Interactions | None = None) -> None:
        super().__init__(board)
        embeddings = np.column_stack([base.vectors, board.facts.popularity]).astype(np.float32)
        self.space = spaces.Box(-1, 1, embeddings.shape[1:])
        self._index = faiss.IndexFlatIP(embeddings.shape[1])
        self._index.add(embeddings)
        self._embeddings = _with_empty_row(embeddings)
        self._tastes = np.zeros((len(board.turned), embeddings.shape[1]), np.float32)

    @property
    def observation_space(self) -> spaces.Dict:
        return spaces.Dict(
            self.board.spaces() | {name: spaces.Box(-1, 1, self.space.shape) for name in ("taste", "watched")}
        )

    def start(self, lanes: np.ndarray) -> None:
        for lane in lanes.tolist():
            items = self.board.histories[lane].items
            self._tastes[lane] = (self._embeddings[items].sum(axis=0) / max(len(items), 1)).clip(-1, 1)

    def observe(self, lanes: np.ndarray) -> Batch:
        watched = np.where(self.board.ratings[lanes] > 0, self.board.shown[lanes], EMPTY).reshape(len(lanes), -1)
        counts = np.maximum((watched != EMPTY).sum(axis=1, keepdims=True, dtype=np.float32), 1)
        means = (self._embeddings[watched].sum(axis=1) / counts).clip(-1, 1)
        return super().observe(lanes) | {"taste": self._tastes[lanes], "watched": means}

    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        board, width = self.board, self._index.d
        queries = as_numbers(actions, (len(lanes), width), -1, 1, False, f"{width} numbers")
        pages, open_rows, count = np.zeros((len(lanes), board.page_size), np.int64), np.arange(len(lanes)), 0
        while len(open_rows) and count < board.n_items:  # search wider for those whose nearest items are stale
            count = min(max(8 * count, 8 * board.page_size), board.n_items)
            _, items = self._index.search(queries[open_rows], count)
            stale = board.stale[lanes[open_rows, None], items]
            pages[open_rows] = np.take_along_axis(items, np.argsort(stale, kind="stable")[:, : board.page_size], axis=1)
            open_rows = open_rows[(~stale).sum(axis=1) < board.page_size]
        return pages


RANKED_ACTIONS: dict[str, type[Steer] | type[Query]] = {"steer": Steer, "query": Query, "choice": Choice}
ACTIONS = ("steer", "slate", "query", "choice")


def _with_empty_row(table: np.ndarray) -> np.ndarray:
    """A last row of zeros, which `EMPTY` indexes, stands for no item."""
    return np.pad(table, ((0, 1), (0, 0)))
