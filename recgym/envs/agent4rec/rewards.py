"""What a page is worth to the recommender."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from recgym.envs.core import Info
from recgym.utils.checks import InputError, one_of

Reward = Callable[[Info], float]
LIKED_FROM = 4  # stars

TERMS: dict[str, Reward] = {
    "watched": lambda info: info["watched"].sum(),
    "likes": lambda info: (info["ratings"] >= LIKED_FROM).sum(),
    "rating": lambda info: info["ratings"].sum() / 5,
    "satisfaction": lambda info: info.get("satisfaction", 0),
    "sasrec": lambda info: info["sasrec"][info["fresh"]].sum(),
}


def reward_function(reward: str | Reward) -> Reward:
    """A term by name, or the user's function, checked."""
    if not callable(reward):
        return TERMS[one_of("reward", reward, TERMS)]

    def checked(info: Info) -> float:
        value = reward(info)
        if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
            raise InputError(f"the reward function must return one finite number; got {value!r}")
        return value

    return checked
