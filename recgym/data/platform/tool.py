"""The tool through which agents see a platform."""

import os
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from recgym.data.dataset import Dataset
from recgym.data.platform.records import COUNT_FIELDS, MEAN_FIELDS, Record, field_among
from recgym.data.platform.store import Platform

_MANY = 10  # reviews that a record counts and the file lacks, from which they blur a hidden one's part in its mean


class BudgetError(RuntimeError):
    """An agent has used up its calls."""


class InteractionTool:
    """The challenge's three methods.

    Args:
        data: A folder with `user.json`, `item.json` and `review.json`, or a `Dataset`.
        hidden: Pairs of user id and item id whose reviews no call reveals.
        task: Whose `user_id` and `item_id` are meant when a call gives none.
        budget: The most calls; one more raises `BudgetError`.
    """

    def __init__(
        self,
        data: Platform | Dataset | str | os.PathLike[str],
        hidden: Container[tuple[str, str]] = (),
        task: Mapping[str, Any] | None = None,
        budget: float = np.inf,
    ) -> None:
        self._platform = data if isinstance(data, Platform) else Platform.of(data)
        self._hidden, self._task, self.budget, self.calls = hidden, task or {}, budget, 0

    def get_user(self, user_id: str | None = None) -> Record | None:
        return self._record("user", user_id)

    def get_item(self, item_id: str | None = None) -> Record | None:
        return self._record("item", item_id)

    def get_reviews(
        self, item_id: str | None = None, user_id: str | None = None, review_id: str | None = None
    ) -> list[Record]:
        """One filter applies: the review's id, else the item's, else the user's."""
        self.spend()
        for column, value in (("id", review_id), ("item", item_id), ("user", user_id)):
            if value is not None:
                found = self._platform.reviews(column, str(value))
                return [r for r in found if (str(r["user_id"]), str(r["item_id"])) not in self._hidden]
        return []

    def spend(self, calls: int = 1) -> None:
        self.calls += calls
        if self.calls > self.budget:
            raise BudgetError(f"the budget of {self.budget} calls is used up")

    def _record(self, table: str, given: str | None) -> Record | None:
        self.spend()
        name = str(self._task.get(f"{table}_id") if given is None else given)
        record = self._platform.record(table, name)
        count, mean = field_among(record, COUNT_FIELDS), field_among(record, MEAN_FIELDS)
        if record is None or not self._hidden or not (count or mean):
            return record
        # A count or a mean would tell of a hidden review. Means change in all records, or the change would tell.
        reviews = self._platform.select(f"SELECT user, item, stars FROM review WHERE {table} = ?", name)
        shown = [stars for user, item, stars in reviews if (user, item) not in self._hidden]
        rated, absent = [stars for stars in shown if stars], (count[1] if count else 0) - len(reviews)
        if count:
            record[count[0]] = type(record[count[0]])(max(int(absent), 0) + len(shown))
        if mean:
            value = round(mean[1], 1) if absent >= _MANY else round(float(np.mean(rated)), 2) if rated else 0.0
            record[mean[0]] = str(value) if isinstance(record[mean[0]], str) else value
        return record
