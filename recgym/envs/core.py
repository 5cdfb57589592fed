"""What every environment family implements, once, for a batch of episodes, and the Gymnasium view of it."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import load_env_creator

from recgym.data import Dataset
from recgym.utils.checks import InputError, one_of, whole_number

Observations = dict[str, np.ndarray]  # the first axis runs over episodes
Info = dict[str, Any]
MAX_SEED = 2**63 - 1


class Steps(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    infos: list[Info]


class Core(ABC):
    """Episodes that run side by side, each in a numbered lane. A lane never affects another."""

    dataset: Dataset
    observation_space: spaces.Dict
    action_space: spaces.Space

    def __init__(self, lanes: int) -> None:
        self._seeds, self._episodes = np.zeros((2, lanes), np.int64)
        self._running = np.zeros(lanes, bool)

    @classmethod
    def check_names(cls, settings: Mapping[str, Any]) -> None:
        for name in settings:
            one_of("an argument of the environment", name, list(inspect.signature(cls).parameters)[1:])

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Sequence[Mapping[str, Any]]) -> list[Info]:
        """Start an episode in each lane: the first of a seed, or for `None` the next of the lane's last seed."""
        seed, episode = self._seeds[lanes], self._episodes[lanes] + 1
        for place, given in enumerate(seeds):
            if given is not None:
                seed[place], episode[place] = whole_number("seed", given, 0, MAX_SEED), 0
        infos = self._start(lanes, seed, episode, options)
        self._seeds[lanes], self._episodes[lanes], self._running[lanes] = seed, episode, True
        return infos

    def step(self, lanes: np.ndarray, actions: Any) -> Steps:
        """Act in each lane. A refused action changes nothing."""
        if not self._running[lanes].all():
            raise gymnasium.error.ResetNeeded("the episode has ended or not begun; call reset() before step()")
        steps = self._advance(lanes, actions)
        self._running[lanes] = ~steps.terminated
        return steps

    @abstractmethod
    def observe(self, lanes: np.ndarray) -> Observations: ...

    @abstractmethod
    def transcript(self, infos: Sequence[Info]) -> str:
        """An episode as text, from the infos of its reset and its steps."""

    @abstractmethod
    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> list[Info]: ...

    @abstractmethod
    def _advance(self, lanes: np.ndarray, actions: Any) -> Steps: ...


CoreType = TypeVar("CoreType", bound=Core)
_LANE = np.array([0])


class SingleEnv(gymnasium.Env, Generic[CoreType]):
    """A core with one lane."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"], "render_fps": 1}  # type: ignore[misc]
    core_class: type[CoreType]

    def __init__(self, render_mode: str | None = None, **settings: Any) -> None:
        self.render_mode = render_mode
        self.core_class.check_names(settings)
        self.core = self.core_class(1, **settings)
        self.dataset = self.core.dataset
        self.observation_space, self.action_space = self.core.observation_space, self.core.action_space
        self._infos: list[Info] = []

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observations, Info]:
        super().reset(seed=seed)
        if seed is None and not self._infos:
            seed = int(self.np_random.integers(MAX_SEED))
        (info,) = self.core.reset(_LANE, [seed], [options or {}])
        self._infos = [dict(info)]
        return self._observe(), info

    def step(self, action: Any) -> tuple[Observations, float, bool, bool, Info]:
        (reward,), (terminated,), (info,) = self.core.step(_LANE, [action])
        self._infos.append(dict(info))
        return self._observe(), float(reward), bool(terminated), False, info

    def render(self) -> Any:
        return self.core.transcript(self._infos) if self.render_mode == "ansi" else None

    def _observe(self) -> Observations:
        return {name: values[0] for name, values in self.core.observe(_LANE).items()}


def core_recipe(env_id: str, settings: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The core class behind a registered id, and its arguments with `settings` applied."""
    ours = [name for name, spec in gymnasium.registry.items() if str(spec.entry_point).startswith("recgym.")]
    spec = gymnasium.spec(one_of("the environment", str(env_id).removeprefix("recgym:"), ours))
    env_class: Any = load_env_creator(str(spec.entry_point))
    env_class.core_class.check_names(settings)
    return env_class.core_class, spec.kwargs | dict(settings)


def as_numbers(actions: Any, shape: tuple[int, ...], expected: str) -> np.ndarray:
    """A batch of actions as finite floats of the given shape."""
    try:
        numbers = np.asarray(actions, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"an action must be {expected}; {error}") from error
    if numbers.shape != shape:
        raise InputError(f"an action must be {expected}; got shape {numbers.shape[1:]} for {len(numbers)} episode(s)")
    if not np.isfinite(numbers).all():
        raise InputError(f"an action must be {expected}; got NaN or infinity")
    return numbers
