"""An environment set up for experiments: policies meet the same users with the same luck."""

import copy
import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from recgym.agents.agent4rec import LLMUser
from recgym.data import Dataset, load_dataset
from recgym.envs.agent4rec import Agent4RecCore
from recgym.envs.agent4rec.base_ranker import BaseRanker
from recgym.envs.core import MAX_SEED, core_recipe, rows
from recgym.experiments.metrics import Episode
from recgym.experiments.visits import Visits
from recgym.models import top_items
from recgym.policies import InteractivePolicy, Policy
from recgym.utils.cache import describe, fingerprint
from recgym.utils.checks import InputError, whole_number
from recgym.utils.progress import progress

_LLM_BATCH, _DISTILLED_BATCH = 64, 512


class Simulation:
    """Nothing slow is loaded until `core` is first used, so that bad arguments are refused at once."""

    def __init__(self, env_id: str, settings: Mapping[str, Any], seed: int, batch_size: int | None = None) -> None:
        self.env_id, self.seed = env_id, whole_number("seed", seed, 0, MAX_SEED)
        self._core_class, self.settings = core_recipe(env_id, settings)
        if "action" in settings:
            raise InputError("experiments set action: rankers show slates, and other policies name their own")
        if batch_size is None:
            batch_size = _DISTILLED_BATCH if settings.get("user_model") == "distilled" else _LLM_BATCH
        self._batch_size = whole_number("batch_size", batch_size, 1, 4096)
        self._cores: dict[tuple[str, BaseRanker | None], Agent4RecCore] = {}
        self._notes: list[str] = []
        self.given = plain(self.settings)
        self.settings["data"] = load_dataset(self.settings.get("data"))

    @cached_property
    def core(self) -> Agent4RecCore:
        return self._core_class(self._batch_size, action="slate", **self.settings)

    @property
    def dataset(self) -> Dataset:
        return self.core.dataset

    @property
    def llm_user(self) -> LLMUser | None:
        """The user model, if it reads a language model."""
        return self.core.user_model if isinstance(self.core.user_model, LLMUser) else None

    def changed(self, **settings: Any) -> "Simulation":
        return Simulation(self.env_id, self.settings | settings, self.seed, self._batch_size)

    def later(self, visits: int) -> "Simulation":
        """The same loaded simulator, with the luck of a later visit."""
        later = copy.copy(self)
        later.core, later.seed = self.core, (self.seed + visits) % MAX_SEED
        return later

    def users(self, count: int | None, default: int | None) -> np.ndarray:
        """The first `count` evaluation users, or else up to `default` of them."""
        return evaluation_users(self.settings["data"], count, default)

    def anyone(self, count: int | None) -> np.ndarray:
        """`count` users, or all: first the evaluation users, then the others."""
        pool = np.concatenate(list(map(self.settings["data"].users, ("evaluation", "training", "calibration"))))
        return pool if count is None else pool[: whole_number("the number of users", count, 1, len(pool))]

    def about(self) -> dict[str, Any]:
        """What every result says of its simulator."""
        user, dataset = self.core.user_model, self.dataset
        llm = getattr(getattr(user, "teacher", user), "llm", None)
        simulator = {
            "data": repr(dataset),
            "data_hash": fingerprint(dataset.rows.fingerprint, dataset.views),
            "user_model": type(user).__name__,
            **getattr(llm, "about", {}),
            "fingerprint": getattr(user, "fingerprint", None),
        }
        notes = self._notes + ([user.note] if hasattr(user, "note") else [])
        return {
            "env_id": self.env_id,
            "seed": self.seed,
            "settings": self.given,
            "simulator": simulator,
            "notes": notes,
        }

    def fit(self, policies: Mapping[str, Policy]) -> None:
        """Fit policies on the public rows, and note what a reader of their results must know."""
        self._notes += [note for name, policy in policies.items() for note in self._cautions(name, policy)]
        for policy in policies.values():
            if hasattr(policy, "fit"):
                policy.fit(self.dataset.public.copy())
            self._core_for(policy)

    def is_checked(self, policy: Policy) -> bool:
        """Whether a policy is known to have learned from these public rows."""
        base = _own_base(policy)
        return base.fitted_on == self.dataset.public.fingerprint if base else hasattr(policy, "fit")

    def visit(
        self, policies: Mapping[str, Policy], users: np.ndarray, options: Mapping[str, Any] | None = None
    ) -> dict[str, Visits]:
        """One visit by each user to each of the fitted policies."""
        cores = {name: self._core_for(policy) for name, policy in policies.items()}
        episodes: dict[str, list[Episode]] = {name: [] for name in policies}
        with progress("Simulating visits", len(users) * len(policies)) as advance:
            # All policies meet one batch of users before the next, while the language model holds their prefixes.
            for start in range(0, len(users), self._batch_size):
                batch = users[start : start + self._batch_size]
                for name, policy in policies.items():
                    episodes[name] += run_visits(cores[name], policy, batch, self.seed, options or {})
                    advance(len(batch))
        return {name: Visits(self.dataset, users, episodes[name], self.core.transcript) for name in policies}

    def _cautions(self, name: str, policy: Any) -> list[str]:
        """A trained policy that cannot run here is refused."""
        board, user = self.core.board, self.core.user_model
        if _own_base(policy) is None:
            return [] if hasattr(policy, "fit") else [f"{name} has no fit(public), so it is unchecked for leaks."]
        if policy.item_ids != self.dataset.item_ids.tolist():
            raise InputError(f"{name} was trained on another catalogue, that of {policy.training['env']}")
        if (policy.pages, policy.page_size) != (board.pages, board.page_size):
            raise InputError(f"{name} needs the settings pages={policy.pages} and page_size={policy.page_size}")
        if not self.is_checked(policy):
            return [f"{name} was trained on a different simulator's rows, which may be private or test rows here."]
        if policy.training["simulator"] == getattr(getattr(user, "teacher", user), "fingerprint", None):
            return []
        return [f"{name} was trained on a different simulator: the private rows, models, dtype or dynamics differ."]

    def _core_for(self, policy: Policy) -> Agent4RecCore:
        if not isinstance(policy, InteractivePolicy) or policy.action == "slate":
            return self.core
        key = (policy.action, _own_base(policy))
        if key not in self._cores:
            own = {"action": policy.action, "user_model": self.core.user_model, "base": _own_base(policy)}
            self._cores[key] = self._core_class(self._batch_size, **self.settings | own)
        return self._cores[key]


def evaluation_users(dataset: Dataset, count: int | None, default: int | None) -> np.ndarray:
    pool = dataset.users("evaluation")
    return pool[: default if count is None else whole_number("the number of evaluation users", count, 1, len(pool))]


def run_visits(
    core: Agent4RecCore, policy: Policy, users: np.ndarray, seed: int, options: Mapping[str, Any]
) -> list[Episode]:
    """One visit by each user. A ranker ranks once, and its ranking is shown page by page."""
    lanes, board = np.arange(len(users)), core.board
    arrivals = core.reset(lanes, [seed] * len(users), [{**options, "user": u} for u in core.dataset.user_ids[users]])
    episodes = [Episode(arrival) for arrival in rows(arrivals)]
    if not isinstance(policy, InteractivePolicy):
        ranking = top_items(policy, core.dataset.public, users, board.pages * board.page_size)
    while len(lanes):
        if isinstance(policy, InteractivePolicy):
            actions = policy.act(core.observe(lanes), [""] * len(lanes))
        else:
            slots = board.turned[lanes, None] * board.page_size + np.arange(board.page_size)
            actions = ranking[lanes[:, None], slots % ranking.shape[1]]
        steps = core.step(lanes, actions)
        for lane, info, reward in zip(lanes, steps.infos(), steps.rewards.tolist(), strict=True):
            episodes[lane].infos.append(info)
            episodes[lane].rewards.append(reward)
        lanes = lanes[~steps.terminated]
    return episodes


def _own_base(policy: Policy) -> BaseRanker | None:
    """The base ranker that a trained policy carries."""
    base = getattr(policy, "base", None)
    return base if isinstance(base, BaseRanker) else None


def plain(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON can hold them, with objects described."""

    def keyed(value: Any) -> Any:
        return {str(key): keyed(entry) for key, entry in value.items()} if isinstance(value, Mapping) else value

    return json.loads(json.dumps(keyed(settings), default=describe))
