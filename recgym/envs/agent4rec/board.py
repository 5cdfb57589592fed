"""All that the recommender's side knows about the running visits, and the observations made of it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from gymnasium import spaces

from recgym.data import Catalog, History, Interactions
from recgym.data.interactions import EMPTY
from recgym.envs.core import Batch
from recgym.models.counting import popularity

_REMEMBERED_PROFILES = 100_000


class PublicFacts(NamedTuple):
    """A summary of the public rows that holds none of them."""

    catalog: Catalog
    item_counts: np.ndarray
    item_means: np.ndarray
    longest_history: int

    @classmethod
    def of(cls, public: Interactions) -> "PublicFacts":
        return cls(public.catalog, public.item_counts, public.item_means, int(public.user_counts.max()))

    @property
    def popularity(self) -> np.ndarray:
        return popularity(self.item_counts)


class Board:
    """Each lane's history and feedback so far."""

    def __init__(self, facts: PublicFacts, lanes: int, pages: int, page_size: int) -> None:
        self.facts, self.pages, self.page_size = facts, pages, page_size
        self.n_items = len(facts.catalog)
        self.histories = [History(np.empty(0, np.int64), np.empty(0))] * lanes
        self.turned = np.zeros(lanes, np.int64)  # pages shown so far
        self.shown = np.full((lanes, pages, page_size), EMPTY)
        self.ratings = np.zeros((lanes, pages, page_size), np.int64)
        self.stale = np.zeros((lanes, self.n_items), bool)  # watched before, or shown in this visit
        self._profiles = np.zeros((lanes, 3 + len(facts.catalog.genre_names)), np.float32)
        self._known_profiles: LRUCache[int | None, np.ndarray] = LRUCache(_REMEMBERED_PROFILES)
        self._popularity = facts.popularity

    def spaces(self) -> dict[str, spaces.Space]:
        return {
            "profile": spaces.Box(0, 1, self._profiles.shape[1:]),
            "pages_left": spaces.Box(0, self.pages, (1,)),
            "ratings": spaces.Box(0, 1, (self.pages * self.page_size,)),
            "visit": spaces.Box(0, 1, (3,)),
        }

    def start(self, lanes: np.ndarray, histories: Sequence[History]) -> None:
        self.turned[lanes], self.shown[lanes], self.ratings[lanes], self.stale[lanes] = 0, EMPTY, 0, False
        for lane, history in zip(lanes.tolist(), histories, strict=True):
            if history.user is None or history.user not in self._known_profiles:
                self._known_profiles[history.user] = self._profile(history)
            self.histories[lane], self._profiles[lane] = history, self._known_profiles[history.user]
            self.stale[lane][history.items] = True

    def fresh(self, lanes: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each item of a page is new: not watched before, shown earlier, or already on the page."""
        earlier_on_page = np.tril(items[:, :, None] == items[:, None, :], -1).any(axis=2)
        return ~(earlier_on_page | self.stale[lanes[:, None], items])

    def record(self, lanes: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> None:
        self.shown[lanes, self.turned[lanes]], self.ratings[lanes, self.turned[lanes]] = items, ratings
        self.stale[lanes[:, None], items] = True
        self.turned[lanes] += 1

    def observe(self, lanes: np.ndarray) -> Batch:
        turned, ratings = self.turned[lanes], self.ratings[lanes]
        watches = (ratings > 0).sum(axis=2)
        visit = [
            watches[np.arange(len(lanes)), turned - 1] / self.page_size,
            watches.sum(axis=1) / np.maximum(turned * self.page_size, 1),
            ratings.sum(axis=(1, 2)) / np.maximum(5 * watches.sum(axis=1), 1),
        ]
        return {
            "pages_left": (self.pages - turned[:, None]).astype(np.float32),
            "profile": self._profiles[lanes],
            "ratings": ratings.reshape(len(lanes), -1).astype(np.float32) / 5,
            "visit": np.stack(visit, axis=1, dtype=np.float32),
        }

    def _profile(self, history: History) -> np.ndarray:
        """Activity, mean rating, mean popularity, and each genre's share. An item's mean stands in for no rating."""
        items, count = history.items, max(len(history.items), 1)
        ratings = np.where(np.isnan(history.ratings), self.facts.item_means[items], history.ratings)
        activity = min(np.log1p(len(items)) / np.log1p(self.facts.longest_history), 1)
        habits = [activity, ratings.sum() / count / 5, self._popularity[items].sum() / count]
        return np.concatenate([habits, self.facts.catalog.genre_shares(items)])
