"""Agent4Rec set up for experiments."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from recgym.agents.agent4rec import LLMUser
from recgym.data import Dataset
from recgym.envs.agent4rec import Agent4RecCore
from recgym.experiments.agent4rec.metrics import offline_accuracy
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.simulation import Actor, Simulation, checked_tastes
from recgym.models import Ranker, top_items
from recgym.policies import InteractivePolicy, Policy
from recgym.utils.checks import InputError, whole_number


class PageSimulation(Simulation[Agent4RecCore, PageVisits]):
    family, visits_class = "Agent4Rec", PageVisits
    fixed: ClassVar = {"action": "slate"}

    @property
    def split(self) -> Dataset:
        return self.settings["data"].split(*map(self.settings.get, ("split", "shares")))

    @property
    def llm_user(self) -> LLMUser | None:
        """The user model, if it reads a language model."""
        return self.core.user_model if isinstance(self.core.user_model, LLMUser) else None

    def anyone(self, count: int | None) -> np.ndarray:
        """`count` users, or all: first the evaluation users, then the others."""
        pool = np.concatenate(list(map(self.settings["data"].users, ("evaluation", "training", "calibration"))))
        return pool if count is None else pool[: whole_number("the number of users", count, 1, len(pool))]

    def options(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        return checked_tastes(given)

    def offline_metrics(self, policy: Policy, users: np.ndarray, draws: int) -> dict[str, np.ndarray]:
        if not isinstance(policy, Ranker):
            return {}
        return dict(zip(("recall", "ndcg"), offline_accuracy(policy, self.dataset, users), strict=True))

    def _evaluation_users(self) -> np.ndarray:
        return self.settings["data"].users("evaluation")

    def _actor(self, core: Agent4RecCore, policy: Policy, users: np.ndarray) -> Actor:
        """A ranker ranks once, and its ranking is shown page by page."""
        if isinstance(policy, InteractivePolicy):
            return lambda lanes, words: policy.act(core.observe(lanes), words)
        board = core.board
        ranking = top_items(policy, core.dataset.public, users, board.pages * board.page_size)

        def next_page(lanes: np.ndarray, words: Sequence[str]) -> np.ndarray:
            slots = board.turned[lanes, None] * board.page_size + np.arange(board.page_size)
            return ranking[lanes[:, None], slots % ranking.shape[1]]

        return next_page

    def _needs(self, policy: Any) -> dict[str, Any]:
        if not isinstance(policy, InteractivePolicy):
            return {}
        if (action := getattr(policy, "action", None)) is None:
            raise InputError(f"in Agent4Rec, {type(policy).__name__} needs an attribute action beside its method act")
        return {} if action == "slate" else {"action": action}
