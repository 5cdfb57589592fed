"""Ways to turn an action into a page of items."""

from typing import Any

import numpy as np
from gymnasium import spaces

from recgym.envs.agent4rec.board import EMPTY, Board
from recgym.envs.core import as_numbers
from recgym.models import SASRec
from recgym.utils.checks import InputError

SIGNALS = ("popularity", "mean rating", "like the history", "like the watched", "like the skipped")
_SHORTLIST = 100  # items beyond those that a whole visit shows


class Slate:
    """The action is the page: an item index per slot."""

    def __init__(self, board: Board) -> None:
        self._board = board
        self.space: spaces.Space = spaces.MultiDiscrete([board.public.n_items] * board.page_size)

    def start(self, lanes: np.ndarray) -> None:
        """Prepare for the visits that have just begun on the board."""

    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        size, n_items = self._board.page_size, self._board.public.n_items
        expected = f"{size} item indices from 0 to {n_items - 1}"
        items = as_numbers(actions, (len(lanes), size), expected)
        if (wrong := (items < 0) | (items >= n_items) | (items % 1 != 0)).any():
            raise InputError(f"an action must be {expected}; got {items[wrong][0]:g}")
        return items.astype(np.int64)


class Steer:
    """The action weighs `SIGNALS` against a SASRec ranker's score, over its shortlist. Zero is that ranker's page."""

    def __init__(self, board: Board) -> None:
        self._board, public = board, board.public
        self.space: spaces.Space = spaces.Box(-1, 1, (len(SIGNALS),))
        self._ranker = SASRec().fit(public)
        # A last row of zeros, which EMPTY indexes, stands for no item.
        self._vectors = np.pad(self._ranker.item_vectors, ((0, 1), (0, 0)))
        size = min(_SHORTLIST + board.pages * board.page_size, public.n_items)
        self._shortlists = np.zeros((len(board.users), size), np.int64)
        self._scores = np.zeros((len(board.users), size))
        self._fixed_signals = np.zeros((len(board.users), 3, size))

    def start(self, lanes: np.ndarray) -> None:
        board, public = self._board, self._board.public
        histories = [public.history(user) for user in board.users[lanes]]
        for lane, history, scores in zip(lanes, histories, self._ranker.score_all(histories), strict=True):
            seen = np.isin(np.arange(public.n_items), board.seen[lane])
            items = self._shortlists[lane] = np.lexsort((-scores, seen))[: self._shortlists.shape[1]]
            self._scores[lane] = np.where(seen[items], -np.inf, _standardised(scores[items]))
            likeness = self._vectors[items] @ self._vectors[history.items].mean(axis=0)
            signals = [np.log1p(public.item_counts[items]), public.item_means[items], likeness]
            self._fixed_signals[lane] = _standardised(np.array(signals))

    def pages(self, lanes: np.ndarray, actions: Any) -> np.ndarray:
        expected = f"{len(SIGNALS)} weights from -1 to 1"
        weights = as_numbers(actions, (len(lanes), len(SIGNALS)), expected)
        if (wrong := np.abs(weights) > 1).any():
            raise InputError(f"an action must be {expected}; got {weights[wrong][0]:g}")
        board, items = self._board, self._shortlists[lanes]
        shown, watched = board.shown[lanes], board.ratings[lanes] > 0
        feedback = [self._vectors[np.where(kept, shown, EMPTY)].sum(axis=(1, 2)) for kept in (watched, ~watched)]
        likeness = _standardised(np.stack(feedback, axis=1) @ self._vectors[items].transpose(0, 2, 1))
        signals = np.concatenate([self._fixed_signals[lanes], likeness], axis=1)
        scores = self._scores[lanes] + (weights[:, :, None] * signals).sum(axis=1)
        scores[board.was_shown(lanes, items)] = -np.inf
        return np.take_along_axis(items, np.argsort(-scores, axis=1, kind="stable")[:, : board.page_size], axis=1)


ACTIONS: dict[str, type[Steer] | type[Slate]] = {"steer": Steer, "slate": Slate}


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=-1, keepdims=True)) / (values.std(axis=-1, keepdims=True) + 1e-6)
