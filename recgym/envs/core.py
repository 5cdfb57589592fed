"""What every environment family implements, once, for a batch of episodes."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from recgym.data import Dataset
from recgym.utils import chance
from recgym.utils.checks import InputError, one_of, text, whole_number
from recgym.utils.threads import serial_numpy

Batch = dict[str, np.ndarray]  # the first axis runs over episodes
Info = dict[str, Any]  # one episode's
ONE_LANE = np.array([0])
MAX_SEED = 2**63 - 1
MAX_LANES = 65_536
MAX_WORDS_CHARACTERS = 2000


def rows(batch: Batch) -> list[Info]:
    """A dict per episode, with Python's own scalars."""
    columns = [values.tolist() if values.ndim == 1 else list(values) for values in batch.values()]
    return [dict(zip(batch, row, strict=False)) for row in zip(*columns, strict=True)]


class Steps(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    info: Batch
    closing: Batch  # holds for the episodes that terminated only

    def infos(self) -> list[Info]:
        infos, ended = rows(self.info) or [{} for _ in self.rewards], np.flatnonzero(self.terminated)
        for place, closing in zip(ended, rows({k: values[ended] for k, values in self.closing.items()}), strict=False):
            infos[place] |= closing
        return infos


class Core(ABC):
    """Episodes that run side by side, each in a numbered lane. A lane never affects another."""

    dataset: Dataset
    users: np.ndarray  # those who may arrive
    observation_space: spaces.Dict
    action_space: spaces.Space
    user_model: Any = None
    base: Any  # the public models that observations and actions rest on, which a trained policy takes along
    family: ClassVar[str] = "outside"
    option_names: ClassVar[tuple[str, ...]] = ("user",)  # of `reset`
    listens: ClassVar[bool] = False  # whether words may go with an action

    def __init__(self, lanes: int) -> None:
        self.lanes = np.arange(whole_number("the number of environments", lanes, 1, MAX_LANES))
        self._seeds = np.random.default_rng().integers(MAX_SEED, size=lanes)
        self._episodes = np.full(lanes, -1)
        self._running = np.zeros(lanes, bool)

    @classmethod
    def argument_names(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)[1:]

    @classmethod
    def default_of(cls, name: str) -> Any:
        return inspect.signature(cls).parameters[name].default

    @classmethod
    def check_names(cls, settings: Mapping[str, Any]) -> None:
        for name in settings:
            one_of("an argument of the environment", name, cls.argument_names())

    @serial_numpy()
    def reset(
        self,
        lanes: np.ndarray,
        seeds: Sequence[int | None] = (),
        options: Sequence[Mapping[str, Any]] | None = None,
    ) -> Batch:
        """Start an episode in each lane: the first of a seed, or without one the next of the lane's last seed."""
        for name in {name for given in options or () for name in given}:
            one_of("a reset option", name, self.option_names)
        seed, episode = self._seeds[lanes], self._episodes[lanes] + 1
        for place, given in enumerate(seeds):
            if given is not None:
                seed[place], episode[place] = whole_number("seed", given, 0, MAX_SEED), 0
        info = self._start(lanes, seed, episode, options or [{}] * len(lanes))
        if "user" not in checked_details(info, len(lanes), (), "_start's info"):
            raise InputError("_start's info must hold the users' ids as 'user'")
        self._seeds[lanes], self._episodes[lanes], self._running[lanes] = seed, episode, True
        return info

    @serial_numpy()
    def step(self, lanes: np.ndarray, actions: Any, words: Sequence[str] | None = None) -> Steps:
        """Act in each lane, and say its words, if any. A refused action changes nothing."""
        if not self._running[lanes].all():
            raise gymnasium.error.ResetNeeded("the episode has ended or not begun; call reset() before step()")
        if words is not None and not self.listens:
            raise InputError("this environment's user reads no words; give the action alone")
        if words is not None and np.array(words, object).shape != lanes.shape:
            raise InputError(f"words must be a list with one text for each of {len(lanes)} episode(s)")
        steps = self._advance(lanes, actions, [""] * len(lanes) if words is None else list(map(_checked_words, words)))
        steps = _checked_steps(steps, len(lanes))
        self._running[lanes] = ~steps.terminated
        return steps

    def _drawn_users(self, seeds: np.ndarray, episodes: np.ndarray) -> list[int]:
        """Who arrives for each episode, unless an option says otherwise."""
        return self.users[(chance.uniform(seeds, episodes, "who arrives") * len(self.users)).astype(int)].tolist()

    def _arriving(self, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]) -> list[int]:
        """The user of each episode: the one in its options, or one drawn by lot."""
        pairs = zip(options, self._drawn_users(seeds, episodes), strict=True)
        return [self.dataset.user_index(given["user"]) if "user" in given else drawn for given, drawn in pairs]

    def _keys(self, lanes: np.ndarray) -> np.ndarray:
        """The seeds and the numbers of the lanes' running episodes. With the user, they key all chance in a step."""
        return np.stack([self._seeds[lanes], self._episodes[lanes]])

    @property
    def shape(self) -> dict[str, int]:
        """The arguments that set the size of the spaces."""
        return {}

    def transcript(self, infos: Sequence[Info]) -> str:
        """An episode as text, from the infos of its reset and its steps."""
        return "".join(", ".join(f"{name}: {value}" for name, value in info.items()) + "\n" for info in infos)

    @abstractmethod
    def observe(self, lanes: np.ndarray) -> Batch: ...

    @abstractmethod
    def _start(
        self, lanes: np.ndarray, seeds: np.ndarray, episodes: np.ndarray, options: Sequence[Mapping[str, Any]]
    ) -> Batch: ...

    @abstractmethod
    def _advance(self, lanes: np.ndarray, actions: Any, words: Sequence[str]) -> Steps: ...


def built_in_user(user_model: object, protocol: type, readers: Collection[str], grounding: bool) -> str | None:
    """Which built-in user model is asked for: one of the `readers`, or `"distilled"`. None for an object."""
    if isinstance(user_model, type):
        raise InputError(f"user_model must be an object, not a class; pass {user_model.__name__}()")
    if isinstance(user_model, protocol):
        return None
    name = one_of("user_model", user_model, [*readers, "distilled"])
    if name == "distilled" and not grounding:
        raise InputError('the distilled user rests on the reward model; grounding=False needs user_model="llm"')
    return name


def checked_base(base: Any, kind: type, remedy: str = "") -> Any:
    if base is not None and not isinstance(base, kind):
        raise InputError(f"base takes the .base of a policy that was trained on this family{remedy}")
    return base


def checked_details(
    details: object, count: int, taken: Collection[str], what: str = "the user model's details"
) -> Batch:
    """What anyone's code adds to the info of `count` episodes."""
    if not isinstance(details, Mapping):
        raise InputError(f"{what} must be a dict of arrays")
    for name, values in details.items():
        if name in taken or not isinstance(values, np.ndarray) or values.shape[:1] != (count,):
            raise InputError(f"in {what}, {name!r} must be an array with a row per episode, with a new name")
    return dict(details)


def _checked_steps(steps: Any, count: int) -> Steps:
    if not isinstance(steps, Steps) or {np.shape(steps.rewards), np.shape(steps.terminated)} != {(count,)}:
        raise InputError("_advance must return Steps, with a reward and an end for each of its lanes")
    if np.isnan(steps.rewards).any():
        raise InputError("a reward is NaN")
    info, closing = (checked_details(getattr(steps, part), count, (), f"Steps.{part}") for part in ("info", "closing"))
    return Steps(np.asarray(steps.rewards), np.asarray(steps.terminated, bool), info, closing)


def apart(given: Any) -> tuple[Any, Any]:
    """An action and its words, or a batch of each, from the action alone or from the pair `(action, words)`."""
    pair = isinstance(given, tuple) and len(given) == 2
    worded = pair and any(isinstance(word, str | None) for word in np.array(given[1], object).flat)
    return given if worded else (given, None)


def _checked_words(words: object) -> str:
    return "" if isinstance(words, str) and not words.strip() else text("a rationale", words, MAX_WORDS_CHARACTERS)


def as_numbers(actions: Any, shape: tuple[int, ...], low: float, high: float, whole: bool, what: str) -> np.ndarray:
    """A batch of actions, checked. `what` says what one action is, less its range."""
    expected = f"an action must be {what}" + (f" from {low} to {high}" if np.isfinite(high) else "")
    try:
        numbers = np.asarray(actions, np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{expected}; {error}") from error
    if numbers.shape != shape:
        raise InputError(f"{expected}, for each of {shape[0]} episode(s); got a batch of shape {numbers.shape}")
    if np.isnan(numbers).any():
        raise InputError(f"{expected}; got NaN")
    if (wrong := (numbers < low) | (numbers > high) | (whole & (numbers != numbers.round()))).any():
        raise InputError(f"{expected}; got {numbers[wrong][0]:g}")
    return numbers.astype(np.int64 if whole else np.float32)
