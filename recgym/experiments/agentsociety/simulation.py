"""The challenge set up for experiments. Where other families count users, it counts tasks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.data.platform.tasks import Tasks
from recgym.envs.agentsociety import Answer, ChallengeCore
from recgym.envs.agentsociety.tracks import RankTrack, ReviewTrack
from recgym.experiments.simulation import Actor, Simulation
from recgym.experiments.visits import Episode, Visits
from recgym.models import Ranker
from recgym.models.base import checked_scores
from recgym.models.choice import best_first
from recgym.policies import InteractivePolicy, Policy
from recgym.policies.agentsociety import RecommendationAgent, SimulationAgent
from recgym.policies.agentsociety.contestant import Contestant
from recgym.utils import chance
from recgym.utils.checks import InputError


class Attempts(Visits):
    steps_are, item_keys = "steps", ()

    @property
    def per_user(self) -> pd.DataFrame:
        """By task, as the official scores are, though a folder may have two of one user."""
        tasks = pd.Index([episode.arrival["task"] for episode in self.episodes], name="task")
        return self.metrics.set_axis(tasks).groupby("task", sort=False).mean()

    def step_table(self) -> pd.DataFrame:
        return super().step_table().drop(columns=["answer", "failure", "truth", "simulated_truth"])

    def _measure(self, episode: Episode) -> dict[str, float]:
        last = episode.infos[-1]
        scores = {name.removeprefix("reward_"): value for name, value in last.items() if name.startswith("reward_")}
        return scores | {"failed": float(bool(last["failure"])), "calls": last["calls"]}

    def _describe(self, episode: Episode) -> dict[str, Any]:
        last = episode.infos[-1]
        return {"task": episode.arrival["task"]} | {
            n: last[n] for n in ("answer", "failure", "truth", "simulated_truth")
        }


class Reviews(Attempts):
    headline, plotted = "overall", ("overall", "simulated_overall", "mixed_overall", "failed")


class Rankings(Attempts):
    headline, plotted = "hit_rate", ("hit_rate", "simulated_hit_rate", "mixed_hit_rate", "failed")


class ChallengeSimulation(Simulation[ChallengeCore, Attempts]):
    fixed: ClassVar = {}
    llm_batch = 16
    kind: ClassVar[str]
    agent_class: ClassVar[type]

    @cached_property
    def tasks(self) -> Tasks:
        """They are made once, for all cores."""
        given = self.settings.get("tasks")
        self.settings["tasks"] = (
            given if isinstance(given, Tasks) else Tasks.of(self.settings["data"], self.kind, given)
        )
        return self.settings["tasks"]

    @property
    def split(self) -> Dataset:
        return self.tasks.dataset

    def evaluated(self, count: int | None, trained: bool) -> np.ndarray:
        """A folder's tasks are all taken by default, since a score on some of them is comparable with nothing."""
        return self.users(count, None) if self.given.get("tasks") else super().evaluated(count, trained)

    def about(self) -> dict[str, Any]:
        about, measures = super().about(), getattr(self.core.track, "measures", None)
        about["simulator"] |= {"platform": self.tasks.platform.fingerprint} | (measures.models if measures else {})
        about["notes"] += self.tasks.notes + ([measures.note] if measures and measures.note else [])
        return about

    def is_checked(self, policy: Any) -> bool:
        return isinstance(policy, Contestant) or super().is_checked(policy)

    def visit(
        self,
        policies: Mapping[str, Policy],
        users: np.ndarray,
        options: Mapping[str, Any] | None = None,
        draws: int = 1,
    ) -> dict[str, Attempts]:
        """`users` are tasks' numbers."""
        visits, owners = super().visit(policies, users, options, draws), np.array([t.user for t in self.tasks.listed])
        for name, found in visits.items():
            if failures := Counter(filter(None, (episode.infos[-1]["failure"] for episode in found.episodes))):
                count = f"{failures.total():,} of {len(found.episodes):,} tasks"
                self._notes.append(
                    f"{name} failed {count}, which score zero. Most often: {failures.most_common(1)[0][0]}"
                )
        return {name: replace(found, users=owners[found.users]) for name, found in visits.items()}

    def _arrivals(self, users: np.ndarray) -> list[dict[str, Any]]:
        return [{"task": number} for number in users]

    def _evaluation_users(self) -> np.ndarray:
        return self.tasks.numbers("evaluation")

    def _fit(self, policy: Policy) -> None:
        if isinstance(policy, Contestant) and not issubclass(policy.agent, self.agent_class):
            raise InputError(f"{self.family} takes a {self.agent_class.__name__}, and {policy.agent.__name__} is none")
        if self.kind == ReviewTrack.kind and not isinstance(policy, Contestant | InteractivePolicy):
            raise InputError(f"{type(policy).__name__} is a ranker, and cannot write reviews")
        super()._fit(policy)

    def _actor(self, core: ChallengeCore, policy: Policy, users: np.ndarray) -> Actor:
        def act(lanes: np.ndarray, words: Sequence[str]) -> Any:
            if isinstance(policy, InteractivePolicy):
                return policy.act(core.observe(lanes), words)
            if not isinstance(policy, Contestant):
                return list(map(Answer, self.rankings(policy, users[lanes])))
            sittings = list(map(core.sitting, lanes))
            seeds = [int(chance.uniform(sitting.seed, sitting.number) * 2**53) for sitting in sittings]
            tasks = [(sitting.task.given, sitting.tool, seed) for sitting, seed in zip(sittings, seeds, strict=True)]
            return policy.answers(tasks, lambda: self.llm, core.timeout)

        return act

    def rankings(self, ranker: Ranker, numbers: np.ndarray) -> list[list[str]]:
        tasks, public = [self.tasks.listed[number] for number in numbers], self.tasks.dataset.public
        candidates = np.array([task.items for task in tasks])
        scores = checked_scores(ranker, [public.history(task.user) for task in tasks], candidates.copy())
        ranked = np.take_along_axis(candidates, best_first(scores, candidates, candidates >= 0), axis=1)
        return [list(dict.fromkeys(map(str, self.tasks.dataset.item_ids[row]))) for row in ranked]


class ReviewSimulation(ChallengeSimulation):
    family, kind, visits_class, agent_class = "AgentSociety-Review", ReviewTrack.kind, Reviews, SimulationAgent


class RankSimulation(ChallengeSimulation):
    family, kind, visits_class, agent_class = "AgentSociety-Rank", RankTrack.kind, Rankings, RecommendationAgent
