"""A log of interactions, split three ways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from recgym.data.catalog import Catalog, label
from recgym.data.interactions import Interactions
from recgym.data.tables import checked_interactions, checked_items, checked_users
from recgym.utils import chance
from recgym.utils.checks import InputError, one_of

PUBLIC, PRIVATE, TEST = range(3)
DEFAULT_SHARES = (0.4, 0.4, 0.2)
_CALIBRATION_SHARE = 0.2  # of a calibration user's known rows
USER_GROUPS = {"calibration": (0.0, 0.15), "training": (0.15, 0.6), "evaluation": (0.6, 1.0), "all": (0.0, 1.0)}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Users, items and interactions. Each user's history is split into three views:

    - `public`: all that recommenders and observations may use;
    - `private`: known to the simulated user as well (`known` is both together);
    - `test`: read only to score.

    Users and items are indices into `user_ids` and `item_ids`, which hold the data's own values.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    rows: Interactions
    views: np.ndarray  # PUBLIC, PRIVATE or TEST for each row
    shares: tuple[float, ...]
    demographics: pd.DataFrame  # a row per user, a column per attribute
    timed: bool  # if not, a history is in the order of the log's rows

    @classmethod
    def from_frames(
        cls, interactions: pd.DataFrame, items: pd.DataFrame | None = None, users: pd.DataFrame | None = None
    ) -> "Dataset":
        """Build a data set with the default split. Column names may be in any letter case.

        Args:
            interactions: `user` and `item`; optionally `rating` (1-5), `time` or `timestamp` (numbers or
                datetimes) and `review`. Of several rows for one user and item, the latest counts.
            items: `item`; optionally `title`, `year` and `genres`.
            users: `user`; optionally `gender`, `age` and `occupation`.
        """
        log = checked_interactions(interactions)
        items = checked_items(items, log["item"])
        user_index, user_ids = pd.factorize(log["user"], sort=True)
        item_index = pd.Index(items["item"]).get_indexer(log["item"])

        order = np.lexsort((log["time"], user_index))
        pairs = user_index[order] * len(items) + item_index[order]
        order = order[~pd.Series(pairs).duplicated(keep="last").to_numpy()]
        rows = Interactions(
            users=user_index[order].astype(np.int64),
            items=item_index[order].astype(np.int64),
            ratings=log["rating"].to_numpy(np.float32)[order],
            reviews=log["review"].to_numpy(object)[order] if "review" in log else None,
            n_users=len(user_ids),
            catalog=Catalog.from_frame(items),
        )
        views = _assign_views(rows, "random", DEFAULT_SHARES)
        demographics = checked_users(users, user_ids)
        timed = bool(log["time"].notna().any())
        return cls(user_ids.to_numpy(), items["item"].to_numpy(), rows, views, DEFAULT_SHARES, demographics, timed)

    def split(self, how: str = "random", shares: Sequence[float] = DEFAULT_SHARES) -> "Dataset":
        """The same log with other views: `"random"` or in order of `"time"`, in (public, private, test) shares."""
        if how == "time" and not self.timed:
            raise InputError('split="time" needs a time or timestamp column, and this log has none')
        views = _assign_views(self.rows, how, shares)
        return replace(self, rows=replace(self.rows, chronological=how == "time"), views=views, shares=tuple(shares))

    def select(self, keep: np.ndarray) -> "Dataset":
        """The rows where `keep` is true, in the views that they are in, and only the users who have any."""
        rows = self.rows.select(keep)
        users, renumbered = np.unique(rows.users, return_inverse=True)
        return replace(
            self,
            user_ids=self.user_ids[users],
            rows=replace(rows, users=renumbered, n_users=len(users)),
            views=self.views[keep],
            demographics=self.demographics.iloc[users],
        )

    @cached_property
    def public(self) -> Interactions:
        return self.rows.select(self.views == PUBLIC)

    @cached_property
    def private(self) -> Interactions:
        return self.rows.select(self.views == PRIVATE)

    @cached_property
    def known(self) -> Interactions:
        return self.rows.select(self.views != TEST)

    @cached_property
    def test(self) -> Interactions:
        return self.rows.select(self.views == TEST)

    def calibration_split(self) -> tuple[Interactions, Interactions]:
        """The known rows as those that simulated users fit, and some of the calibration users' private ones."""
        public = self.views[self.views != TEST] == PUBLIC
        return self.known.hold_out(self.users("calibration"), _CALIBRATION_SHARE, "calibration", spare=public)

    @property
    def catalog(self) -> Catalog:
        return self.rows.catalog

    @property
    def titles(self) -> list[str]:
        return self.catalog.titles

    def users(self, group: str) -> np.ndarray:
        """The `"calibration"`, `"training"` or `"evaluation"` users, which are disjoint, or `"all"`; shuffled."""
        bounds = USER_GROUPS[one_of("users", group, USER_GROUPS)]
        start, stop = (round(bound * self.rows.n_users) for bound in bounds)
        return chance.shuffled(np.arange(self.rows.n_users), "user groups")[start:stop]

    def user_index(self, user_id: object) -> int:
        """The index of one of the data's own user ids."""
        return _index("user", user_id, self._user_indices)

    def item_index(self, item_id: object) -> int:
        return _index("item", item_id, self._item_indices)

    def attributes(self, user: int) -> dict[str, str]:
        """The demographics that are given for a user."""
        return {name: label(value) for name, value in self.demographics.iloc[user].dropna().items()}

    @cached_property
    def _user_indices(self) -> dict[str, int]:
        return {str(user_id): index for index, user_id in enumerate(self.user_ids)}

    @cached_property
    def _item_indices(self) -> dict[str, int]:
        return {str(item_id): index for index, item_id in enumerate(self.item_ids)}

    def __repr__(self) -> str:
        return f"Dataset({len(self.user_ids):,} users, {len(self.item_ids):,} items, {len(self.rows):,} interactions)"

    def __deepcopy__(self, memo: dict) -> "Dataset":
        return self  # Gymnasium copies an environment's arguments; a data set never changes


def _index(kind: str, given: object, indices: dict[str, int]) -> int:
    if str(given) not in indices:
        raise InputError(f"there is no {kind} {given!r} in this data set; its ids are like {next(iter(indices))}")
    return indices[str(given)]


def _assign_views(rows: Interactions, how: str, shares: Sequence[float]) -> np.ndarray:
    one_of("split", how, ("random", "time"))
    numbers = np.shape(shares) == (3,) and np.asarray(shares).dtype.kind in "iuf"
    if not numbers or min(shares) < 0 or shares[PUBLIC] == 0 or not np.isclose(sum(shares), 1):
        raise InputError(f"shares must be (public, private, test), adding up to 1, with some public; got {shares!r}")
    places = rows.places(rows.lots("split") if how == "random" else None)
    counts = rows.user_counts[rows.users]
    public_end = np.maximum(np.round(counts * shares[PUBLIC]), 1)
    private_end = np.round(counts * (shares[PUBLIC] + shares[PRIVATE]))
    return np.select([places < public_end, places < private_end], [PUBLIC, PRIVATE], TEST).astype(np.int8)
