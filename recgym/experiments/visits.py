"""One policy's visits, and the tables made of them."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recgym.data import Dataset
from recgym.envs.core import Info
from recgym.experiments.metrics import Episode, complaint, visit_metrics


@dataclass(frozen=True, eq=False, repr=False)
class Visits:
    dataset: Dataset
    users: np.ndarray
    episodes: list[Episode]  # one per user
    transcript: Callable[[Sequence[Info]], str]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per user id, a column per metric."""
        rows = [visit_metrics(episode, self.dataset.catalog) for episode in self.episodes]
        return pd.DataFrame(rows, pd.Index(self.dataset.user_ids[self.users], name="user"))

    @cached_property
    def complaints(self) -> pd.Series:
        """The share of visits in which each cause cost the most satisfaction, commonest first."""
        return pd.Series(map(complaint, self.episodes)).value_counts(normalize=True).drop("", errors="ignore")

    @cached_property
    def exposure(self) -> sparse.csr_array:
        """Visits x items: how often each was shown."""
        slots = self.slots()
        shape = (len(self.users), len(self.dataset.item_ids))
        return sparse.csr_array((np.ones(len(slots)), (slots["visit"], slots["items"])), shape)

    def slots(self, *more: str) -> pd.DataFrame:
        """A row per item shown: the `visit` and `user` indices, `items`, `ratings`, and what the info has of `more`."""
        names = [name for name in ("items", "ratings", *more) if name in self.episodes[0].infos[0]]
        columns = {name: [episode.per_slot(name) for episode in self.episodes] for name in names}
        visit = np.repeat(np.arange(len(self.users)), list(map(len, columns["items"])))
        joined = {name: np.concatenate(parts) for name, parts in columns.items()}
        return pd.DataFrame({"visit": visit, "user": self.users[visit]} | joined)

    def step_table(self) -> pd.DataFrame:
        """A row per step with all of its info, in the data's own ids."""
        rows = [
            {"user": episode.arrival["user"], "reward": reward} | info | {"items": self.dataset.item_ids[info["items"]]}
            for episode in self.episodes
            for info, reward in zip(episode.infos, episode.rewards, strict=True)
        ]
        return pd.DataFrame([{name: _storable(value) for name, value in row.items()} for row in rows])

    def episode_table(self) -> pd.DataFrame:
        return self.metrics.reset_index().assign(
            complaint=list(map(complaint, self.episodes)),
            left_because=[episode.infos[-1].get("left_because", "") for episode in self.episodes],
            interview=[episode.infos[-1].get("interview", "") for episode in self.episodes],
            transcript=[self.transcript([episode.arrival, *episode.infos]) for episode in self.episodes],
        )


def _storable(value: Any) -> Any:
    """Numbers, text and arrays of them as they are, and anything else as JSON."""
    if isinstance(value, np.ndarray) and (value.dtype != object or all(isinstance(v, str) for v in value.flat)):
        return value.tolist()
    return value if isinstance(value, int | float | str | None) else json.dumps(value, default=str)
