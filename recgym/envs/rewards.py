"""A step's reward: one of the terms in its info, by name, or a function of that info."""

from collections.abc import Callable, Collection
from numbers import Real

import numpy as np

from recgym.envs.core import Info, Steps
from recgym.utils.checks import InputError, one_of

Reward = str | Callable[[Info], float]


def checked_reward(reward: Reward, terms: Collection[str]) -> Reward:
    return reward if callable(reward) else one_of("reward", reward, terms)


def rewards(reward: Reward, steps: Steps) -> np.ndarray:
    if isinstance(reward, str):
        if f"reward_{reward}" not in steps.info:
            raise InputError(f"the user model does not report what the reward {reward!r} is made of")
        return steps.info[f"reward_{reward}"].copy()
    try:
        values = [reward(info) for info in steps.infos()]
    except KeyError as error:
        offered = f"{', '.join(steps.info)}; on a last step also {', '.join(steps.closing)}"
        raise InputError(f"the reward function found no {error}. With this user model, info has {offered}") from error
    for value in values:
        if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
            raise InputError(f"the reward function must return one finite number; got {value!r}")
    return np.array(values, np.float64)
