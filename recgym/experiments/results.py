"""The outcome of an evaluation: estimates, paired differences, and their table and JSON."""

import io
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text
from scipy import sparse

from recgym.experiments.metrics import EXPOSURE_METRICS
from recgym.utils.checks import one_of
from recgym.utils.estimates import Estimate, mean_of, statistic_of

_USERS_FOR_STARS = 20  # with fewer, the intervals of these skewed counts are too rough to test by
_COLUMNS = 4  # policies side by side; this many fit 80 characters


@dataclass(frozen=True, repr=False)
class Evaluation:
    env_id: str
    seed: int
    settings: dict[str, Any]  # the environment's arguments and the options, as given
    per_user: dict[str, pd.DataFrame]  # per policy: a row per user id, a column per metric
    exposure: dict[str, sparse.csr_array]  # per policy: users x items, how often shown
    unchecked: tuple[str, ...]  # policies that may have learned from other than the public rows
    notes: tuple[str, ...]
    steps: int
    seconds: float  # of simulation, without loading and training
    fingerprint: str  # of the data, split, models, prompts, dynamics, pages, reward and options

    @cached_property
    def policies(self) -> dict[str, dict[str, Estimate]]:
        """Each policy's estimate of each metric."""
        return {name: self._estimates(name, None) for name in self.per_user}

    @property
    def best(self) -> str:
        return max(self.per_user, key=lambda name: self.per_user[name]["return"].mean())

    def difference(self, policy: str, baseline: str) -> dict[str, Estimate]:
        """One policy less another, paired by user."""
        return self._estimates(one_of("policy", policy, self.per_user), one_of("baseline", baseline, self.per_user))

    def to_json(self) -> dict[str, Any]:
        def plain(rows: dict[str, dict[str, Estimate]]) -> dict[str, Any]:
            return {name: {metric: value.to_json() for metric, value in row.items()} for name, row in rows.items()}

        return {
            "env": self.env_id,
            "users": len(self.per_user[self.best]),
            "seed": self.seed,
            "settings": self.settings,
            "policies": plain(self.policies),
            "baseline": self.best,
            "differences": plain(self._differences),
            "unchecked_for_leaks": list(self.unchecked),
            "notes": list(self.notes),
            "steps": self.steps,
            "seconds": self.seconds,
            "fingerprint": self.fingerprint,
        }

    def __rich__(self) -> Group:
        users = len(self.per_user[self.best])
        parts: list[Text | Table] = [Text(f"{self.env_id}: {users} users, means ± 95% intervals", "bold")]
        parts += _tables(self.policies, signed=False)
        if self._differences:
            key = "* excludes zero" if users >= _USERS_FOR_STARS else "too few users to tell them from zero"
            parts += [Text(f"Paired differences from {self.best} ({key})", "bold")]
            parts += _tables(self._differences, signed=True, starred=users >= _USERS_FOR_STARS)
        parts += map(Text, self.notes)
        return Group(*parts, Text(f"{self.steps:,} pages in {self.seconds:.1f} s"))

    def __repr__(self) -> str:
        Console(file=(text := io.StringIO()), width=100, force_jupyter=False).print(self)
        return text.getvalue()

    @cached_property
    def _differences(self) -> dict[str, dict[str, Estimate]]:
        return {name: self.difference(name, self.best) for name in self.per_user if name != self.best}

    def _estimates(self, policy: str, baseline: str | None) -> dict[str, Estimate]:
        values = self.per_user[policy]
        if baseline is not None:
            values = (values - self.per_user[baseline])[[name for name in values if name in self.per_user[baseline]]]
        estimates = {metric: mean_of(values[metric].to_numpy()) for metric in values}
        for metric, measure in EXPOSURE_METRICS.items():

            def statistic(users: np.ndarray, measure: Any = measure) -> float:
                times = np.bincount(users, minlength=len(values))
                less = 0.0 if baseline is None else measure(times @ self.exposure[baseline])
                return measure(times @ self.exposure[policy]) - less

            estimates[metric] = statistic_of(statistic, len(values))
        return estimates


def _tables(rows: dict[str, dict[str, Estimate]], signed: bool, starred: bool = False) -> list[Table]:
    tables = []
    for names in np.array_split(list(rows), -(-len(rows) // _COLUMNS)):
        table = Table("", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for name in names:
            table.add_column(Text(name), justify="right", overflow="fold")
        for metric in dict.fromkeys(metric for row in rows.values() for metric in row):
            table.add_row(metric, *(_cell(rows[name].get(metric), metric, signed, starred) for name in names))
        tables.append(table)
    return tables


def _cell(estimate: Estimate | None, metric: str, signed: bool, starred: bool) -> str:
    if estimate is None or np.isnan(estimate.mean):
        return "-"
    digits = 2 if metric in ("return", "likes", "exit_page", "satisfaction", "rating") else 3
    mean = f"{estimate.mean:{'+' if signed else ''}.{digits}f}"
    margin = "" if np.isnan(estimate.high) else f" ±{estimate.high - estimate.mean:.{digits}f}"
    return mean + margin + ("" if not starred else "*" if estimate.low > 0 or estimate.high < 0 else " ")
