"""Sponsored items, and which of them a page gets."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from recgym.data import Dataset
from recgym.envs.agent4rec.board import Board
from recgym.envs.core import Batch
from recgym.utils import chance
from recgym.utils.checks import InputError, text

MAX_ADVERTS = 10_000
MAX_ADVERT_CHARACTERS = 300
Adverts = Mapping[Any, str]


class Campaign:
    """A random advert replaces each page's first slot, as long as one is new to the user."""

    def __init__(self, adverts: Adverts, dataset: Dataset) -> None:
        if not isinstance(adverts, Mapping) or not 1 <= len(adverts) <= MAX_ADVERTS:
            example = '{"12": "A night to remember.", "40": ""}'
            raise InputError(f"adverts must be a dict of 1 to {MAX_ADVERTS:,} item ids and texts, as in {example}")
        self.items = np.array([dataset.item_index(item) for item in adverts])
        checked = [
            "" if words in ("", None) else text(f"the advert for item {item}", words, MAX_ADVERT_CHARACTERS)
            for item, words in adverts.items()
        ]
        self._texts = np.array(checked, object)

    def place(self, board: Board, lanes: np.ndarray, keys: np.ndarray, organic: np.ndarray) -> Batch:
        """The pages' `items`, which are `sponsored`, and their `adverts`. `keys` is each visit's seed and episode."""
        users = [[board.histories[lane].user] for lane in lanes.tolist()]
        luck = chance.uniform(*keys[..., None], users, "advert", self.items)
        on_page = (organic[:, :, None] == self.items).any(axis=1)
        luck[on_page | board.stale[lanes[:, None], self.items]] = np.inf
        rows = np.flatnonzero(np.isfinite(luck.min(axis=1)))
        chosen = luck[rows].argmin(axis=1)
        items, sponsored, adverts = organic.copy(), np.zeros(organic.shape, bool), np.full(organic.shape, "", object)
        items[rows, 0], sponsored[rows, 0], adverts[rows, 0] = self.items[chosen], True, self._texts[chosen]
        return {"items": items, "sponsored": sponsored, "adverts": adverts}
