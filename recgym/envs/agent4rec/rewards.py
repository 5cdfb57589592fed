"""What a page is worth to the recommender."""

import numpy as np

from recgym.data.interactions import LIKED_FROM
from recgym.envs.core import Batch

TERMS = ("watched", "expected_watched", "likes", "rating", "satisfaction", "sasrec")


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
