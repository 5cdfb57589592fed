"""AFL set up for experiments."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.data.cases import CANDIDATES
from recgym.envs.afl import AFLCore
from recgym.envs.afl.core import checked_candidates, users_with_cases
from recgym.experiments.simulation import Actor, Simulation
from recgym.experiments.visits import Episode, Visits
from recgym.policies import InteractivePolicy, Policy
from recgym.policies.afl import NextBest, RecAgent
from recgym.utils.checks import whole_number


class Dialogues(Visits):
    headline, steps_are, item_keys = "hit_rate", "rounds", ("item",)
    plotted = ("hit_rate", "first_hit_rate", "rounds", "accept_rate")

    def per_round(self, name: str, filler: Any) -> np.ndarray:
        """Cases x rounds of a key of the info, with `filler` after a case's end."""
        rounds = max(len(episode.infos) for episode in self.episodes)
        return np.array([[info[name] for info in e.infos] + [filler] * (rounds - len(e.infos)) for e in self.episodes])

    def _measure(self, episode: Episode) -> dict[str, float]:
        first, last = episode.infos[0], episode.infos[-1]
        return {
            "hit_rate": float(last["hit"]),
            "first_hit_rate": float(first["item"] == last["target"]),
            "rounds": len(episode.infos),
            "accept_rate": float(last["accepted"]),
        }

    def _describe(self, episode: Episode) -> dict[str, Any]:
        ids, last = self.dataset.item_ids, episode.infos[-1]
        return {
            "candidates": ids[episode.arrival["candidates"]],
            "answer": ids[last["item"]],
            "target": ids[last["target"]],
        }

    def step_table(self) -> pd.DataFrame:
        return super().step_table().drop(columns=["target", "hit"])  # the table of episodes has them


class LoopSimulation(Simulation[AFLCore, Dialogues]):
    family, visits_class = "AFL", Dialogues
    fixed: ClassVar = {"indices": True}

    @cached_property
    def split(self) -> Dataset:
        return self.settings["data"].next_item_split(self.settings.get("shares"))

    def is_checked(self, policy: Any) -> bool:
        unfitted_base = isinstance(policy, RecAgent) and policy.base is not None and not hasattr(policy.base, "fit")
        return super().is_checked(policy) and not unfitted_base

    def _evaluation_users(self) -> np.ndarray:
        return users_with_cases(
            self.split, "evaluation", checked_candidates(self.settings.get("candidates", CANDIDATES))
        )

    def _fit(self, policy: Policy) -> None:
        if isinstance(policy, RecAgent):
            policy.fit(self.dataset.public.copy(), policy.llm or self.llm)
        else:
            super()._fit(policy)

    def _actor(self, core: AFLCore, policy: Policy, users: np.ndarray) -> Actor:
        acting = policy if isinstance(policy, InteractivePolicy) else NextBest(policy)
        return lambda lanes, words: acting.act(core.observe(lanes), words)

    def _needs(self, policy: Policy) -> dict[str, Any]:
        rounds = getattr(policy, "rounds", None) if isinstance(policy, InteractivePolicy) else None
        if rounds is None:
            return {}
        return {"rounds": min(whole_number("a policy's rounds", rounds, 1, 10**6), self.core.shape["rounds"])}
