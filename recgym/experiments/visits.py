"""One policy's visits, and the tables made of them. A visit is one user's episode."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.envs.core import Info
from recgym.utils.estimates import mean_of


@dataclass(frozen=True)
class Episode:
    arrival: Info  # the reset's
    infos: list[Info] = field(default_factory=list)  # one per step
    rewards: list[float] = field(default_factory=list)

    def per_slot(self, name: str) -> np.ndarray:
        return np.concatenate([info[name] for info in self.infos])


@dataclass(frozen=True, eq=False, repr=False)
class Visits(ABC):
    headline: ClassVar[str]  # the metric by which a policy is the best
    plotted: ClassVar[tuple[str, ...]]
    steps_are: ClassVar[str]
    item_keys: ClassVar[tuple[str, ...]]  # those of the info that hold item indices

    dataset: Dataset
    users: np.ndarray  # per episode; a user's are next to each other
    episodes: list[Episode]
    transcript: Callable[[Sequence[Info]], str]

    @cached_property
    def metrics(self) -> pd.DataFrame:
        """A row per visit, by user id, and a column per metric."""
        rows = [{"return": sum(episode.rewards)} | self._measure(episode) for episode in self.episodes]
        return pd.DataFrame(rows, pd.Index(self.dataset.user_ids[self.users], name="user"))

    @property
    def per_user(self) -> pd.DataFrame:
        """The mean of each user's visits. Intervals rest on these, since one user's visits are alike."""
        return self.metrics.groupby("user", sort=False).mean()

    @property
    def statistics(self) -> dict[str, Callable[[np.ndarray], float]]:
        """Metrics of all visits together, as functions of how often each user counts."""
        return {}

    @property
    def complaints(self) -> dict[str, float]:
        """The share of visits in which each cause cost the most satisfaction, commonest first."""
        return {}

    def step_table(self) -> pd.DataFrame:
        """A row per step with all of its info, in the data's own ids."""
        rows = [
            {"user": episode.arrival["user"], "reward": reward}
            | info
            | {key: self.dataset.item_ids[info[key]] for key in self.item_keys if key in info}
            for episode in self.episodes
            for info, reward in zip(episode.infos, episode.rewards, strict=True)
        ]
        return pd.DataFrame([{name: _storable(value) for name, value in row.items()} for row in rows])

    def episode_table(self) -> pd.DataFrame:
        rows = [self._describe(e) | {"transcript": self.transcript([e.arrival, *e.infos])} for e in self.episodes]
        described = pd.DataFrame([{name: _storable(value) for name, value in row.items()} for row in rows])
        return self.metrics.reset_index().join(described)

    @abstractmethod
    def _measure(self, episode: Episode) -> dict[str, float]: ...

    @abstractmethod
    def _describe(self, episode: Episode) -> dict[str, Any]:
        """What the table of episodes holds besides the metrics and the transcript."""


def means(table: pd.DataFrame) -> dict[str, Any]:
    """Each column's `Estimate`, from a table with a row per user."""
    return {column: mean_of(table[column]) for column in table}


def _storable(value: Any) -> Any:
    """Numbers, text and arrays of them as they are, and anything else as JSON."""
    if isinstance(value, np.ndarray | np.generic) and (
        value.dtype != object or all(isinstance(v, str) for v in value.flat)
    ):
        return value.tolist()
    return value if isinstance(value, int | float | str | None) else json.dumps(value, default=str)
