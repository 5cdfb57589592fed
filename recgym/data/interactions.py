"""One view of a log: some of its rows, with no way back to the others."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from recgym.data.catalog import Catalog
from recgym.utils import chance
from recgym.utils.cache import fingerprint

EMPTY = -1  # in place of an item
MIDDLE_RATING = 3.0
LIKED_FROM = 4  # stars
_PRIOR_RATINGS = 5  # an item's mean rating starts from this many ratings at the overall mean


@dataclass(frozen=True, eq=False)
class History:
    """One user's items, oldest first, and their 1-5 ratings (NaN where there is none)."""

    items: np.ndarray
    ratings: np.ndarray
    user: int | None = None  # None for someone who is not in the data set


@dataclass(frozen=True, eq=False)
class Interactions:
    """Rows of user index, item index, rating and review, sorted by user and then by time."""

    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    reviews: np.ndarray | None
    n_users: int
    catalog: Catalog
    chronological: bool = False  # whether the rows kept from this view come later, rather than in between

    @classmethod
    def empty(cls, catalog: Catalog, chronological: bool) -> "Interactions":
        nothing = np.empty(0, np.int64)
        return cls(nothing, nothing, np.empty(0), None, 0, catalog, chronological)

    def __len__(self) -> int:
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.catalog)

    def select(self, keep: np.ndarray) -> "Interactions":
        """A copy that holds the rows where `keep` is true, or that it lists."""
        reviews = None if self.reviews is None else self.reviews[keep]
        return replace(
            self, users=self.users[keep], items=self.items[keep], ratings=self.ratings[keep], reviews=reviews
        )

    def copy(self) -> "Interactions":
        """A copy for other people's code, whose changes must not reach these rows."""
        return self.select(np.ones(len(self), bool))

    def holds(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Whether there is a row for each pair."""
        return np.isin(users * self.n_items + items, self.users * self.n_items + self.items)

    def extended(self, users: np.ndarray, items: np.ndarray, ratings: np.ndarray) -> "Interactions":
        """These rows, and after each user's own those of the given ones that are new. It has no reviews."""
        new = ~self.holds(users, items)
        added = {"users": users[new], "items": items[new], "ratings": ratings[new].astype(np.float32)}
        joined = {name: np.concatenate([getattr(self, name), values]) for name, values in added.items()}
        order = np.argsort(joined["users"], kind="stable")
        users, items, ratings = (values[order] for values in joined.values())
        return replace(self, users=users, items=items, ratings=ratings, reviews=None)

    def history(self, user: int) -> History:
        rows = slice(self.starts[user], self.starts[user + 1])
        return History(self.items[rows].copy(), self.ratings[rows].copy(), int(user))

    def places(self, priority: np.ndarray | None = None) -> np.ndarray:
        """Each row's place in its user's history, from 0: in time, or by a priority in [0, 1) per row."""
        places = np.arange(len(self)) - self.starts[self.users]
        if priority is not None:
            places[np.argsort(self.users + priority)] = places.copy()
        return places

    def lots(self, purpose: str) -> np.ndarray:
        """A random priority for each row, which does not depend on the row's item or rating."""
        return chance.uniform(purpose, self.users, self.places())

    def hold_out(
        self, users: np.ndarray, share: float, purpose: str, spare: np.ndarray | bool = False
    ) -> tuple["Interactions", "Interactions"]:
        """Split into the rest and a `share`, rounded down, of each given user's rows.

        They are the latest rows if the view is chronological. Otherwise they are random, and taken from the rows
        marked in `spare` only when the others run out.
        """
        quota = np.zeros(self.n_users)
        quota[users] = np.floor(share * self.user_counts[users])
        if self.chronological:
            places = self.user_counts[self.users] - 1 - self.places()
        else:
            places = self.places((self.lots(purpose) + spare) / 2)
        held = places < quota[self.users]
        return self.select(~held), self.select(held)

    @cached_property
    def user_counts(self) -> np.ndarray:
        return np.bincount(self.users, minlength=self.n_users)

    @cached_property
    def item_counts(self) -> np.ndarray:
        return np.bincount(self.items, minlength=self.n_items)

    @cached_property
    def starts(self) -> np.ndarray:
        """User u's rows are `starts[u]:starts[u + 1]`."""
        return np.concatenate([[0], np.cumsum(self.user_counts)])

    @cached_property
    def rated(self) -> "Interactions":
        return self.select(~np.isnan(self.ratings))

    @cached_property
    def mean_rating(self) -> float:
        return float(self.rated.ratings.mean()) if len(self.rated) else MIDDLE_RATING

    @cached_property
    def item_means(self) -> np.ndarray:
        """Each item's mean rating, shrunk towards the overall mean where ratings are few."""
        sums = np.bincount(self.rated.items, self.rated.ratings, self.n_items)
        return (sums + _PRIOR_RATINGS * self.mean_rating) / (self.rated.item_counts + _PRIOR_RATINGS)

    def matrix(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """A sparse users x items matrix of ones, or of one value per row."""
        values = np.ones(len(self)) if values is None else values
        return sparse.csr_array((values.astype(np.float32), (self.users, self.items)), (self.n_users, self.n_items))

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            self.users, self.items, self.ratings, self.n_users, self.chronological, self.catalog.fingerprint
        )
