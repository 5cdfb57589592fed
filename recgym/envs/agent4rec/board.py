"""All that the recommender's side knows about the running visits, and the observations made of it."""

import numpy as np
from gymnasium import spaces

from recgym.data import Interactions
from recgym.envs.core import Observations

EMPTY = -1
_MAX_OBSERVED_HISTORY = 1000


class Board:
    """Public rows and each lane's feedback so far. With `with_items`, observations include item indices."""

    def __init__(self, public: Interactions, lanes: int, pages: int, page_size: int, with_items: bool) -> None:
        self.public, self.pages, self.page_size = public, pages, page_size
        self.users = np.zeros(lanes, np.int64)
        self.turned = np.zeros(lanes, np.int64)  # pages shown so far
        self.shown = np.full((lanes, pages, page_size), EMPTY)
        self.ratings = np.zeros((lanes, pages, page_size), np.int64)
        self.seen = [np.empty(0, np.int64)] * lanes  # items watched before this visit
        self._with_items = with_items
        self._profiles = np.zeros((lanes, 3 + len(public.catalog.genre_names)), np.float32)
        self._history_width = min(int(public.user_counts.max()), _MAX_OBSERVED_HISTORY)
        self._activity = np.log1p(public.user_counts) / np.log1p(public.user_counts.max())
        self._popularity = np.log1p(public.item_counts) / np.log1p(public.item_counts.max())

    def space(self) -> spaces.Dict:
        slots, last_item = self.pages * self.page_size, self.public.n_items - 1
        parts: dict[str, spaces.Space] = {
            "profile": spaces.Box(0, 1, self._profiles.shape[1:]),
            "pages_left": spaces.Box(0, self.pages, (1,)),
            "ratings": spaces.Box(0, 1, (slots,)),
            "visit": spaces.Box(0, 1, (3,)),
        }
        if self._with_items:
            parts["history"] = spaces.Box(EMPTY, last_item, (self._history_width,), np.int64)
            parts["shown"] = spaces.Box(EMPTY, last_item, (slots,), np.int64)
        return spaces.Dict(parts)

    def start(self, lane: int, user: int, watched_before: np.ndarray) -> None:
        history = self.public.history(user)
        self.users[lane], self.turned[lane], self.shown[lane], self.ratings[lane] = user, 0, EMPTY, 0
        self.seen[lane] = np.concatenate([history.items, watched_before])
        mean_rating = np.nan_to_num(history.ratings, nan=self.public.mean_rating).mean()
        habits = [self._activity[user], mean_rating / 5, self._popularity[history.items].mean()]
        self._profiles[lane] = np.concatenate([habits, self.public.catalog.genre_shares(history.items)])

    def fresh(self, lanes: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether each item of a page is new: not watched before, shown earlier, or already on the page."""
        earlier_on_page = np.tril(items[:, :, None] == items[:, None, :], -1).any(axis=2)
        seen = np.array([np.isin(page, self.seen[lane]) for lane, page in zip(lanes, items, strict=True)])
        return ~(earlier_on_page | seen | self.was_shown(lanes, items))

    def was_shown(self, lanes: np.ndarray, items: np.ndarray) -> np.ndarray:
        return (items[:, :, None, None] == self.shown[lanes, None]).any(axis=(2, 3))

    def record(self, lanes: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> None:
        self.shown[lanes, self.turned[lanes]], self.ratings[lanes, self.turned[lanes]] = items, ratings
        self.turned[lanes] += 1

    def watched(self, lane: int) -> np.ndarray:
        return self.shown[lane][self.ratings[lane] > 0]

    def observe(self, lanes: np.ndarray) -> Observations:
        turned, ratings = self.turned[lanes], self.ratings[lanes]
        watches = (ratings > 0).sum(axis=2)
        visit = [
            watches[np.arange(len(lanes)), turned - 1] / self.page_size,
            watches.sum(axis=1) / np.maximum(turned * self.page_size, 1),
            ratings.sum(axis=(1, 2)) / np.maximum(5 * watches.sum(axis=1), 1),
        ]
        observations = {
            "profile": self._profiles[lanes],
            "pages_left": (self.pages - turned[:, None]).astype(np.float32),
            "ratings": ratings.reshape(len(lanes), -1).astype(np.float32) / 5,
            "visit": np.stack(visit, axis=1, dtype=np.float32),
        }
        if self._with_items:
            observations["history"] = np.full((len(lanes), self._history_width), EMPTY)
            for row, lane in zip(observations["history"], lanes, strict=True):
                latest = self.seen[lane][-len(row) :]
                row[: len(latest)] = latest
            observations["shown"] = self.shown[lanes].reshape(len(lanes), -1)
        return observations
