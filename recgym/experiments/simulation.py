"""An environment set up for experiments: policies meet the same users with the same luck."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from recgym.data import Dataset, load_dataset
from recgym.data.sources import DOWNLOADS
from recgym.envs.core import MAX_SEED, Core, apart, rows
from recgym.envs.registration import core_recipe
from recgym.experiments.arguments import plain
from recgym.experiments.running import Job, Runner
from recgym.experiments.visits import Episode, Visits
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.policies import Policy
from recgym.utils import chance
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError, one_of, phrases, whole_number

_USERS, _DISTILLED_BATCH = 50, 512
_MAX_DRAWS = 1000

CoreType = TypeVar("CoreType", bound=Core)
VisitsType = TypeVar("VisitsType", bound=Visits)
Actor = Callable[[np.ndarray, Sequence[str]], Any]  # from the running lanes and their users' words, to actions


class Simulation(ABC, Generic[CoreType, VisitsType]):
    """Nothing slow is loaded until `core` is first used, so that bad arguments are refused at once."""

    family: ClassVar[str]
    fixed: ClassVar[dict[str, Any]]  # the environment's arguments that experiments set
    visits_class: type[VisitsType]
    llm_batch = 64  # episodes side by side

    def __init__(self, env_id: str, settings: Mapping[str, Any], seed: int, batch_size: int | None = None) -> None:
        self.env_id, self.seed = env_id, whole_number("seed", seed, 0, MAX_SEED)
        self._core_class, self.settings = core_recipe(env_id, settings)
        for name in settings.keys() & self.fixed.keys():
            raise InputError(f"experiments set {name} to suit each policy; leave it out")
        if batch_size is None:
            batch_size = _DISTILLED_BATCH if settings.get("user_model") == "distilled" else self.llm_batch
        self._batch_size = whole_number("batch_size", batch_size, 1, 4096)
        self._cores: dict[tuple, CoreType] = {}
        self._core_class.check_names({"data": None})
        self.given, source = plain(self.settings), self.settings.get("data")
        source = self._core_class.default_of("data") if source is None else source
        self.settings["data"] = load_dataset(source)
        self._notes = [] if str(source) in (*DOWNLOADS, "demo") else self.settings["data"].reading.remarks

    @cached_property
    def core(self) -> CoreType:
        return self._core_class(self._batch_size, **self.settings, **self.fixed)

    @property
    def dataset(self) -> Dataset:
        return self.core.dataset

    @property
    @abstractmethod
    def split(self) -> Dataset:
        """The same rows and views, without loading the core."""

    @property
    def llm(self) -> LanguageModel:
        return load_llm(self.settings.get("llm", DEFAULT_LLM), self.settings.get("device"), self.settings.get("dtype"))

    def changed(self, **settings: Any) -> Self:
        return type(self)(self.env_id, self.settings | settings, self.seed, self._batch_size)

    def later(self, visits: int) -> Self:
        """The same loaded simulator, with the luck of a later visit."""
        later = copy.copy(self)
        later.core, later.seed = self.core, (self.seed + visits) % MAX_SEED
        return later

    def users(self, count: int | None, default: int | None) -> np.ndarray:
        """The first `count` evaluation users, or else up to `default` of them."""
        pool = self._evaluation_users()
        return pool[: default if count is None else whole_number("the number of evaluation users", count, 1, len(pool))]

    def evaluated(self, count: int | None, trained: bool) -> np.ndarray:
        """The users of an evaluation, which may include a `trained` policy."""
        return self.users(count, _USERS)

    def about(self) -> dict[str, Any]:
        """What every result says of its simulator."""
        user, dataset = self.core.user_model, self.dataset
        teacher = getattr(user, "teacher", user)
        simulator = {
            "data": repr(dataset),
            "data_hash": fingerprint(dataset.rows.fingerprint, dataset.views),
            "user_model": type(user).__name__,
            **getattr(getattr(teacher, "llm", None), "about", {}),
            **getattr(teacher, "about", {}),
            "fingerprint": getattr(user, "fingerprint", None),
        }
        notes = self._notes + ([user.note] if getattr(user, "note", "") else [])
        return {
            "env_id": self.env_id,
            "seed": self.seed,
            "settings": self.given,
            "simulator": simulator,
            "notes": notes,
        }

    def fit(self, policies: Mapping[str, Policy]) -> None:
        """Fit policies on the public rows, and note what a reader of their results must know."""
        Runner.current().meet({**policies, "": [self._core_class, *map(self.settings.get, ("user_model", "reward"))]})
        for name, policy in sorted(policies.items(), key=lambda named: not is_trained(named[1])):  # may be refused
            self._fit(policy)
            self._notes += self._cautions(name, policy)
            self._core_for(policy)

    def is_checked(self, policy: Any) -> bool:
        """Whether a policy is known to have learned from these public rows."""
        return (
            policy.base.fitted_on == self.dataset.public.fingerprint if is_trained(policy) else hasattr(policy, "fit")
        )

    def visit(
        self,
        policies: Mapping[str, Policy],
        users: np.ndarray,
        options: Mapping[str, Any] | None = None,
        draws: int = 1,
    ) -> dict[str, VisitsType]:
        """Visits by each user to each of the fitted policies: `draws` of them, each with other luck."""
        others = (chance.uniform(self.seed, "draws", np.arange(1, checked_draws(draws))) * 2**53).astype(np.int64)
        users, seeds = np.repeat(users, draws), np.tile([self.seed, *others], len(users))

        def play(policy: Policy, places: np.ndarray) -> list[Episode]:
            return self.run(policy, users[places], seeds[places].tolist(), options or {})

        episodes = self._episodes(
            Job("Simulating visits", policies, play, len(users), self._batch_size), users, seeds, options
        )
        return {name: self.visits_class(self.dataset, users, episodes[name], self.core.transcript) for name in policies}

    def run(self, policy: Policy, users: np.ndarray, seeds: Sequence[int], options: Mapping[str, Any]) -> list[Episode]:
        """One batch of visits."""
        core, lanes = self._core_for(policy), np.arange(len(users))
        arrivals = core.reset(lanes, seeds, [{**options, **who} for who in self._arrivals(users)])
        episodes, act = [Episode(arrival) for arrival in rows(arrivals)], self._actor(core, policy, users)
        said = [""] * len(lanes)
        while len(lanes):
            steps = core.step(lanes, *apart(act(lanes, said)))
            for lane, info, reward in zip(lanes, steps.infos(), steps.rewards.tolist(), strict=True):
                episodes[lane].infos.append(info)
                episodes[lane].rewards.append(reward)
            lanes = lanes[~steps.terminated]
            said = [episodes[lane].infos[-1].get("reason", "") for lane in lanes]
        return episodes

    def options(self, given: Mapping[str, Any] | None) -> dict[str, Any]:
        """The reset options for every user, checked."""
        if given:
            raise InputError(f"experiments on {self.family} take no options; got {', '.join(given)}")
        return {}

    def offline_metrics(self, policy: Policy, users: np.ndarray, draws: int) -> dict[str, np.ndarray]:
        """Metrics per user that need no simulation."""
        return {}

    def _episodes(self, job: Job, *inputs: object) -> dict[str, list[Episode]]:
        """The `inputs` tell this job from another, when a stopped run is resumed."""
        for policy in job.policies.values():
            self._core_for(policy)  # workers get it ready-made
        return Runner.current().episodes(job, lambda: fingerprint(self.about()["simulator"], self.seed, *inputs))

    @abstractmethod
    def _evaluation_users(self) -> np.ndarray:
        """Without loading the core."""

    @abstractmethod
    def _actor(self, core: CoreType, policy: Policy, users: np.ndarray) -> Actor: ...

    def _arrivals(self, users: np.ndarray) -> list[dict[str, Any]]:
        """The reset options that bring each user."""
        return [{"user": user} for user in self.dataset.user_ids[users]]

    def _needs(self, policy: Policy) -> dict[str, Any]:
        """The environment's arguments that a policy needs other than they are."""
        return {}

    def _fit(self, policy: Policy) -> None:
        if hasattr(policy, "fit"):
            policy.fit(self.dataset.public.copy())

    def _cautions(self, name: str, policy: Any) -> list[str]:
        """A trained policy that cannot run here is refused."""
        if not is_trained(policy):
            return [] if self.is_checked(policy) else [f"{name} has no fit(public), so it is unchecked for leaks."]
        if policy.family != self.family:
            raise InputError(f"{name} was trained on {policy.training['env']}, and cannot act in {self.family}")
        if policy.item_ids != self.dataset.item_ids.tolist():
            raise InputError(f"{name} was trained on another catalogue or sample, in {policy.training['env']}")
        if policy.shape != self.core.shape:
            raise InputError(f"{name} needs the settings {' and '.join(f'{k}={v}' for k, v in policy.shape.items())}")
        if not self.is_checked(policy):
            return [f"{name} was trained on a different simulator's rows, which may be private or test rows here."]
        user = self.core.user_model
        if policy.training["simulator"] == getattr(getattr(user, "teacher", user), "fingerprint", None):
            return []
        return [f"{name} was trained on a different simulator: the private rows, models, dtype or dynamics differ."]

    def _core_for(self, policy: Any) -> CoreType:
        needs = self._needs(policy) | ({"base": policy.base} if is_trained(policy) else {})
        if needs and (key := tuple(needs.items())) not in self._cores:
            own = self.fixed | {"user_model": self.core.user_model} | needs
            self._cores[key] = self._core_class(self._batch_size, **self.settings | own)
        return self._cores[key] if needs else self.core


def checked_draws(draws: int) -> int:
    return whole_number("draws", draws, 1, _MAX_DRAWS)


def checked_tastes(options: Mapping[str, Any] | None) -> dict[str, Any]:
    for name, value in (options or {}).items():
        phrases(one_of("an option", name, ("likes", "dislikes")), value)
    return dict(options or {})


def is_trained(policy: Policy) -> bool:
    """Whether it is a `TrainedPolicy`, without the slow import of Stable-Baselines3."""
    return hasattr(policy, "family") and hasattr(getattr(policy, "base", None), "fitted_on")
