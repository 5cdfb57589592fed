"""A log of interactions, split three ways."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recgym.data.catalog import Catalog
from recgym.data.columns import checked_options, noun_of
from recgym.data.interactions import Interactions
from recgym.data.table import Reading, Table
from recgym.data.tables import catalogue, checked_log, demographics
from recgym.data.titles import label
from recgym.utils import chance
from recgym.utils.checks import InputError, one_of, text

PUBLIC, PRIVATE, TEST, UNFITTED = range(4)
VIEW_NAMES = ("public", "private", "test", "unfitted")
DEFAULT_SHARES = (0.4, 0.4, 0.2)
SEQUENCE_SHARES = (0.8, 0.1, 0.1)
_CALIBRATION_SHARE = 0.2  # of a calibration user's known rows
_SORTED_FROM = 0.95  # the share of a log's steps that lead to a higher id
USER_GROUPS = {"calibration": (0.0, 0.15), "training": (0.15, 0.6), "evaluation": (0.6, 1.0), "all": (0.0, 1.0)}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Users, items and interactions. Each user's history is split into three views:

    - `public`: all that recommenders and observations may use;
    - `private`: known to the simulated user as well (`known` is both together);
    - `test`: read only to score.

    In the splits of AFL and AgentCF nothing is private, and `known` also holds rows that no model is fitted on.

    Users and items are indices into `user_ids` and `item_ids`, which hold the data's own values.
    """

    user_ids: np.ndarray
    item_ids: np.ndarray
    rows: Interactions
    views: np.ndarray  # PUBLIC, PRIVATE, TEST or UNFITTED for each row
    shares: tuple[float, ...]
    demographics: pd.DataFrame  # a row per user, a column per attribute
    times: np.ndarray  # per row; NaN in a log without times, whose histories are in the order of its rows
    reading: Reading
    groups: np.ndarray | None = None  # each user's group, where the data or the split settles it
    candidates: np.ndarray | None = None  # the data's own list of items to rank for each user, padded with EMPTY
    folder: Path | None = None  # of a platform's files, which hold its whole records and review texts

    @classmethod
    def from_frames(
        cls,
        interactions: pd.DataFrame,
        items: pd.DataFrame | None = None,
        users: pd.DataFrame | None = None,
        **options: Any,
    ) -> "Dataset":
        """Build a data set with the default split. Columns are known by their usual names, in any letter case.

        Args:
            interactions: `user` and `item`; optionally `rating` on any scale, `time` as numbers or dates, and
                `review`. Of several rows for one user and item, the latest counts.
            items: `item`; optionally `title`, `year` and `genres`.
            users: `user`; optionally `gender`, `age` and `occupation`.
            options: Other names, as in `user="customer"`; and `scale`, `unrated`, `dates` and `noun`.
        """
        reading = Reading()
        log = checked_log(table := Table("interactions", interactions, checked_options(options), reading))
        item_ids, facts = catalogue(
            table, log.item_ids, None if items is None else Table("items", items, options, reading)
        )
        noun = text("noun", options.get("noun", noun_of(table["item"].name)), 30)
        catalog = Catalog.from_frame(facts, noun, reading.notes)
        rows = Interactions(
            log.users,
            facts.index.get_indexer(item_ids)[log.items],
            log.ratings,
            log.reviews,
            len(log.user_ids),
            catalog,
        )
        people = demographics(table, log.user_ids, None if users is None else Table("users", users, options, reading))
        views = _assign_views(rows, "random", DEFAULT_SHARES)
        return cls(
            log.user_ids.to_numpy(), facts.index.to_numpy(), rows, views, DEFAULT_SHARES, people, log.times, reading
        )

    @property
    def timed(self) -> bool:
        return not np.isnan(self.times).all()

    def split(self, how: str | None = None, shares: Sequence[float] | None = None) -> "Dataset":
        """The same log with other views: `"random"` or in order of `"time"`, in (public, private, test) shares.

        Given one of the two, the other is the default. Given neither, the views stay.
        """
        if how is None and shares is None:
            return self
        how, shares = "random" if how is None else how, DEFAULT_SHARES if shares is None else shares
        if how == "time" and not self.timed:
            raise InputError('split="time" needs a time or timestamp column, and this log has none')
        views = _assign_views(self.rows, how, shares)
        return replace(self, rows=replace(self.rows, chronological=how == "time"), views=views, shares=tuple(shares))

    def next_item_split(self, shares: Sequence[float] | None = None) -> "Dataset":
        """Every history's last row is a test row, and models are fitted on the training users' other rows alone.

        Users keep the groups that they came with. Without any, or given (training, calibration, evaluation) shares,
        they are grouped in the order in which their histories begin.
        """
        groups = self.groups
        if groups is None or shares is not None:
            if groups is not None and not self.timed:
                raise InputError("this data set comes with its own split, so leave out shares")
            shares = _checked(SEQUENCE_SHARES if shares is None else shares, "training, calibration, evaluation")
            lots = chance.uniform("user groups", np.arange(self.rows.n_users))
            ranks = np.lexsort((lots, self.times[self.rows.starts[:-1]])).argsort()
            places = np.searchsorted(np.round(np.cumsum(shares[:2]) * len(ranks)), ranks, "right")
            groups = np.array(["training", "calibration", "evaluation"])[places]
        rows = self.in_order().rows
        last = rows.places() == rows.user_counts[rows.users] - 1
        views = np.select([last, (groups == "training")[rows.users]], [TEST, PUBLIC], UNFITTED).astype(np.int8)
        return replace(self, rows=rows, views=views, groups=groups)

    def in_order(self) -> "Dataset":
        """With each history in the order of time, and rows with equal times in an order drawn by lot.

        A file lists such rows in much the same order for all users, and models would learn it. For the same reason, a
        log without times keeps the order of its rows unless that is the order of the items' ids.
        """
        rows = self.rows
        ascending = (np.diff(rows.items) > 0)[np.diff(rows.users) == 0]
        by_lot = self.timed or (self.groups is None and ascending.sum() > _SORTED_FROM * len(ascending))
        ties = chance.uniform("equal times", rows.users, rows.items) * by_lot
        order = np.lexsort((ties, np.nan_to_num(self.times, nan=-np.inf), rows.users))
        return replace(self, rows=replace(rows.select(order), chronological=True), views=self.views[order])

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
            times=self.times[keep],
            groups=None if self.groups is None else self.groups[users],
            candidates=None if self.candidates is None else self.candidates[users],
            folder=None,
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
        users = chance.shuffled(np.arange(self.rows.n_users), "user groups")
        return users[start:stop] if self.groups is None or group == "all" else users[self.groups[users] == group]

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


def _checked(shares: Sequence[float], parts: str) -> Sequence[float]:
    numbers = np.shape(shares) == (3,) and np.asarray(shares).dtype.kind in "iuf"
    if not numbers or min(shares) < 0 or shares[0] == 0 or not np.isclose(sum(shares), 1):
        raise InputError(f"shares must be ({parts}), adding up to 1, with some {parts.split(',')[0]}; got {shares!r}")
    return shares


def _assign_views(rows: Interactions, how: str, shares: Sequence[float]) -> np.ndarray:
    one_of("split", how, ("random", "time"))
    _checked(shares, "public, private, test")
    places = rows.places(rows.lots("split") if how == "random" else None)
    counts = rows.user_counts[rows.users]
    public_end = np.maximum(np.round(counts * shares[PUBLIC]), 1)
    private_end = np.round(counts * (shares[PUBLIC] + shares[PRIVATE]))
    return np.select([places < public_end, places < private_end], [PUBLIC, PRIVATE], TEST).astype(np.int8)
