"""AgentCF set up for experiments."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, ClassVar

import numpy as np

from recgym.data import Dataset, History
from recgym.data.cases import Cases, as_histories
from recgym.data.interactions import EMPTY
from recgym.data.samples import SHELF, held_out_cases, rivals, sampled
from recgym.envs.agentcf import AgentCFCore
from recgym.envs.agentcf.board import Board
from recgym.envs.agentcf.core import stated_tastes
from recgym.envs.core import as_numbers
from recgym.experiments.agentcf.visits import CUTOFFS, Rankings, ShelfVisits, ranking_transcript
from recgym.experiments.running import Job
from recgym.experiments.simulation import Actor, Simulation, checked_draws, checked_tastes
from recgym.experiments.visits import Episode
from recgym.models.base import checked_scores
from recgym.models.choice import best_first
from recgym.policies import InteractivePolicy, Policy
from recgym.policies.agentcf import AgentCF, LLMRank
from recgym.utils import chance
from recgym.utils.checks import whole_number

_USERS, _RANKED_AT_ONCE = 100, 32


class ShelfSimulation(Simulation[AgentCFCore, ShelfVisits]):
    family, visits_class = "AgentCF", ShelfVisits
    llm_batch = 12  # the memories of this many episodes' visitors stay in the language model's cache
    fixed: ClassVar = {"indices": True}

    def options(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        stated_tastes(options := checked_tastes(given))
        return options

    def evaluated(self, count: int | None, trained: bool) -> np.ndarray:
        """Everyone has a test row, but a trained policy must meet new users."""
        unmet = len(self.split.users("evaluation"))
        if trained and count is not None:
            whole_number("the number of users whom a trained policy has not met", count, 1, unmet)
        return self.users(count, min(_USERS, unmet) if trained else _USERS)

    def is_checked(self, policy: Any) -> bool:
        return super().is_checked(policy) and not (isinstance(policy, AgentCF) and policy.trained.simulated)

    def offline_metrics(self, policy: Policy, users: np.ndarray, draws: int) -> dict[str, np.ndarray]:
        scores = self.rank({"policy": policy}, users, draws)["policy"].per_user
        return {name: scores[name].to_numpy() for name in CUTOFFS}

    def candidates(self, users: np.ndarray, draws: int, rows: str) -> tuple[Cases, np.ndarray]:
        """`draws` cases per user, each with its held-out item and nine others in random order."""
        others = np.hstack([rivals(self.split, users, self.seed, draw, rows) for draw in range(checked_draws(draws))])
        cases = held_out_cases(self.split, rows).select(np.repeat(users, draws))
        candidates = np.column_stack([cases.targets, others.reshape(len(cases.users), -1)])
        lots = chance.uniform(self.seed, "order of candidates", cases.users[:, None], candidates)
        return cases, np.take_along_axis(candidates, lots.argsort(axis=1), axis=1)

    def rank(
        self, policies: Mapping[str, Policy], users: np.ndarray, draws: int = 1, rows: str = "test"
    ) -> dict[str, Rankings]:
        """How each fitted policy ranks the `candidates`."""
        cases, candidates = self.candidates(users, draws, rows)

        def play(policy: Policy, places: np.ndarray) -> list[Episode]:
            batch, shown = cases.select(places), candidates[places]
            scores = self.scores(policy, batch.users, batch.histories, shown)
            return list(
                map(self._ranked, *batch, np.take_along_axis(shown, best_first(scores, shown, shown != EMPTY), 1))
            )

        job = Job(f"Ranking the {rows} items", policies, play, len(candidates), _RANKED_AT_ONCE)
        episodes, users = self._episodes(job, *cases, candidates), cases.users
        transcript = partial(ranking_transcript, self.dataset.catalog)
        return {name: Rankings(self.dataset, users, episodes[name], transcript) for name in policies}

    def scores(self, policy: Policy, users: np.ndarray, histories: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """An interactive policy meets each user as an episode's first visitor."""
        if not isinstance(policy, InteractivePolicy):
            return checked_scores(policy, self._histories(users, histories), candidates.copy())
        core, lanes = self._core_for(policy), np.arange(len(users))
        board = Board(core.base, len(lanes), core.shape["visitors"], indices=True)
        board.start(lanes, candidates, users[:, None], histories[:, None])
        actions = policy.act(board.observe(lanes), [""] * len(lanes))
        return as_numbers(actions, candidates.shape, -np.inf, np.inf, False, f"{SHELF} scores")

    def _ranked(self, user: int, history: np.ndarray, target: int, ranking: np.ndarray) -> Episode:
        case = {"user": self.dataset.user_ids[user], "history": history[history != EMPTY]}
        rank = ranking.tolist().index(target) + 1
        return Episode(case, [{"ranking": ranking, "target": target, "rank": rank}], [1 / np.log2(rank + 1)])

    def _histories(self, users: np.ndarray, padded: np.ndarray) -> list[History]:
        rows, pairs = self.dataset.rows, zip(users.tolist(), as_histories(padded), strict=True)
        return [replace(had, ratings=rows.history(user).ratings[: len(had.items)], user=user) for user, had in pairs]

    def _evaluation_users(self) -> np.ndarray:
        return np.concatenate(list(map(self.split.users, ("evaluation", "calibration", "training"))))

    @cached_property
    def split(self) -> Dataset:
        return sampled(self.settings["data"], *map(self.settings.get, ("sample", "size", "length")))

    def _fit(self, policy: Policy) -> None:
        if isinstance(policy, AgentCF):
            policy.fit(self.dataset.public.copy(), self.llm, self.core.society)
        elif isinstance(policy, LLMRank):
            policy.fit(self.dataset.public.copy(), self.llm)
        else:
            super()._fit(policy)

    def _cautions(self, name: str, policy: Any) -> list[str]:
        if not isinstance(policy, AgentCF):
            return super()._cautions(name, policy)
        grounded = f"{name} reads a society that has learned from simulated choices, and so from the reward model."
        return [] if self.is_checked(policy) else [grounded]

    def _actor(self, core: AgentCFCore, policy: Policy, users: np.ndarray) -> Actor:
        def act(lanes: np.ndarray, words: Sequence[str]) -> Any:
            if isinstance(policy, InteractivePolicy):
                return policy.act(core.observe(lanes), words)
            return self.scores(policy, *core.board.current(lanes), core.board.shelves[lanes])

        return act
