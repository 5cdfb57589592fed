"""What a page is worth to the recommender."""

from collections.abc import Callable
from numbers import Real

import numpy as np

from recgym.data.interactions import LIKED_FROM
from recgym.envs.core import Batch, Info, Steps
from recgym.utils.checks import InputError, one_of

Reward = str | Callable[[Info], float]
TERMS = ("watched", "expected_watched", "likes", "rating", "satisfaction", "sasrec")


def checked_reward(reward: Reward) -> Reward:
    return reward if callable(reward) else one_of("reward", reward, TERMS)


def reward_terms(info: Batch, closing: Batch, terminated: np.ndarray) -> Batch:
    """Every term that the user model's reactions allow, named as in `info`."""
    terms = {
        "watched": info["watched"].sum(axis=1),
        "likes": (info["ratings"] >= LIKED_FROM).sum(axis=1),
        "rating": info["ratings"].sum(axis=1) / 5,
    }
    if "watch_probability" in info:
        terms["expected_watched"] = info["watch_probability"].sum(axis=1)
    if "satisfaction" in closing:
        terms["satisfaction"] = closing["satisfaction"] * terminated
    if "sasrec" in info:
        terms["sasrec"] = (info["sasrec"] * info["fresh"]).sum(axis=1)
    return {f"reward_{name}": values.astype(np.float64) for name, values in terms.items()}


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
