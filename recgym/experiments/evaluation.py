"""Compare policies on the same users with the same luck."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from recgym.experiments.arguments import plain
from recgym.experiments.families import family_of
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import Folder
from recgym.experiments.output.sections import Section, rows_to_json
from recgym.experiments.output.storing import stored
from recgym.experiments.running import Runner
from recgym.experiments.simulation import checked_draws, is_trained
from recgym.experiments.visits import Visits, means
from recgym.policies import load_policies
from recgym.policies.registry import PolicySpecs
from recgym.utils.cache import fingerprint
from recgym.utils.checks import one_of
from recgym.utils.estimates import Estimate, statistic_of

_USERS_FOR_STARS = 20  # with fewer, the intervals of these skewed counts are too rough to test by


@dataclass(repr=False, eq=False, kw_only=True)
class Evaluation(Result):
    """`seconds` are those of simulation, without loading and fitting."""

    per_user: dict[str, pd.DataFrame]  # per policy: a row per user id, a column per metric
    unchecked: tuple[str, ...]  # policies that may have learned from other than the public rows
    fingerprint: str  # of the data, split, models, prompts, dynamics, shape, reward, adverts and options

    @cached_property
    def policies(self) -> dict[str, dict[str, Estimate]]:
        """Each policy's estimate of each metric."""
        return {name: self._estimates(name, None) for name in self.per_user}

    @property
    def best(self) -> str:
        return max(self.per_user, key=lambda name: self.per_user[name][self._kind.headline].mean())

    @property
    def users(self) -> int:
        return len(self.per_user[self.best])

    @property
    def steps(self) -> int:
        return sum(len(episode.infos) for visits in self.visits.values() for episode in visits.episodes)

    @property
    def complaints(self) -> dict[str, dict[str, float]]:
        """Per policy, the share of visits in which each cause cost the most satisfaction, commonest first."""
        return {name: visits.complaints for name, visits in self.visits.items()}

    def difference(self, policy: str, baseline: str) -> dict[str, Estimate]:
        """One policy less another, paired by user."""
        return self._estimates(one_of("policy", policy, self.per_user), one_of("baseline", baseline, self.per_user))

    @property
    def title(self) -> str:
        return f"Recommenders compared on {self.env_id}"

    def sections(self) -> list[Section]:
        visits = len(self.visits[self.best].episodes)
        note = f"{self.users:,} users" + (f" in {visits:,} episodes" if visits > self.users else "")
        note += f", with 95% intervals; {self.steps:,} {self._kind.steps_are} in {self.seconds:.1f} s."
        table = {name: dict[str, Any](row) for name, row in self.policies.items()}
        means = Section("Means", table, note, chart="points", plotted=self._kind.plotted)
        if not self._differences:
            return [means]
        enough = self.users >= _USERS_FOR_STARS
        note = "* excludes zero." if enough else "There are too few users to tell them from zero."
        rows = {name: dict[str, Any](row) for name, row in self._differences.items()}
        return [means, Section(f"Paired differences from {self.best}", rows, note, differences=enough)]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "users": self.users,
            "policies": rows_to_json(self.policies),
            "baseline": self.best,
            "differences": rows_to_json(self._differences),
            "complaints": self.complaints,
            "unchecked_for_leaks": list(self.unchecked),
            "steps": self.steps,
            "fingerprint": self.fingerprint,
        }

    @property
    def _kind(self) -> type[Visits]:
        return type(next(iter(self.visits.values())))

    @cached_property
    def _differences(self) -> dict[str, dict[str, Estimate]]:
        return {name: self.difference(name, self.best) for name in self.per_user if name != self.best}

    def _estimates(self, policy: str, baseline: str | None) -> dict[str, Estimate]:
        values = self.per_user[policy]
        if baseline is not None:
            values = (values - self.per_user[baseline])[[name for name in values if name in self.per_user[baseline]]]
        estimates = means(values)
        for metric, measure in self.visits[policy].statistics.items():
            less = (lambda _: 0.0) if baseline is None else self.visits[baseline].statistics[metric]

            def statistic(users: np.ndarray, measure: Any = measure, less: Any = less) -> float:
                times = np.bincount(users, minlength=len(values))
                return measure(times) - less(times)

            estimates[metric] = statistic_of(statistic, len(values))
        return estimates


@stored()
def evaluate(
    env_id: str,
    policies: PolicySpecs | None = None,
    *,
    users: int | None = None,
    draws: int = 1,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    batch_size: int | None = None,
    workers: int | None = None,
    ray_address: str | None = None,
    out: Folder | None = None,
    **settings: Any,
) -> Evaluation:
    """Compare policies on evaluation users, whom no trained policy has met.

    Args:
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        policies: Built-in names, trained policies' folders, `module:name` paths, or objects; a dict gives them names.
            By default a few built-in ones.
        users: How many users visit each policy: 50 by default, and 100 in AgentCF. Fewer are a subset of more.
        draws: Visits per user, each with other luck; in AFL and AgentCF, with other candidates.
        seed: The users' luck.
        options: `likes` and `dislikes` for every user in Agent4Rec, and for each first visitor in AgentCF.
        batch_size: Visits simulated side by side. It changes the speed only.
        workers: Ray actors to spread the visits over, each with a language model. They change the speed only.
        ray_address: Of a Ray cluster to run them on, in place of this machine.
        out: A new or empty folder to store the run in. The same call resumes a run that stopped in it.
        settings: The environment's arguments, as for `gym.make`.
    """
    family = family_of(env_id, outside=True)
    named = load_policies(family.compared if policies is None else policies, family.policies)
    simulation = family.simulation(env_id, settings, seed, batch_size)
    chosen = simulation.evaluated(users, any(map(is_trained, named.values())))
    options, draws = simulation.options(options), checked_draws(draws)
    simulation.fit(named)

    started = time.perf_counter()
    visits = simulation.visit(named, chosen, options, draws)
    seconds = time.perf_counter() - started + Runner.current().extra_seconds

    offline = {name: simulation.offline_metrics(policy, chosen, draws) for name, policy in named.items()}
    per_user = {name: visits[name].per_user.assign(**offline[name]) for name in named}
    about = simulation.about()
    about["settings"] |= plain(options)
    scoring = [about["settings"].get(name) for name in ("reward", "adverts", "likes", "dislikes")]
    shape = tuple(simulation.core.shape.values())
    return Evaluation(
        **about,
        seconds=seconds,
        visits=visits,
        per_user=per_user,
        unchecked=tuple(name for name, policy in named.items() if not simulation.is_checked(policy)),
        fingerprint=fingerprint(about["simulator"]["fingerprint"], about["simulator"]["data_hash"], shape, scoring),
    )
