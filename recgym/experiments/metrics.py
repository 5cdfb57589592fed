"""What is measured of a policy's Agent4Rec visits."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recgym.data import Catalog
from recgym.data.interactions import LIKED_FROM
from recgym.envs.core import Info


@dataclass(frozen=True)
class Episode:
    infos: list[Info]  # one per step
    total_reward: float

    def per_slot(self, name: str) -> np.ndarray:
        return np.concatenate([info[name] for info in self.infos])


def visit_metrics(episode: Episode, catalog: Catalog) -> dict[str, float]:
    ratings = episode.per_slot("ratings")
    return {
        "return": episode.total_reward,
        "watch_rate": np.mean(ratings > 0),
        "likes": np.sum(ratings >= LIKED_FROM),
        "like_rate": np.mean(ratings >= LIKED_FROM),
        "exit_page": len(episode.infos),
        "satisfaction": episode.infos[-1].get("satisfaction", np.nan),
        "rating": ratings[ratings > 0].mean() if ratings.any() else np.nan,
        "diversity": genre_distance(catalog.genres[episode.per_slot("items")]),
    }


def genre_distance(genres: np.ndarray) -> float:
    """The mean Jaccard distance between the genres of two items."""
    first, second = (genres[side] for side in np.triu_indices(len(genres), 1))
    either = (first | second).sum(axis=1)
    distances = (first ^ second).sum(axis=1)[either > 0] / either[either > 0]
    return float(distances.mean()) if len(distances) else np.nan


def gini(exposure: np.ndarray) -> float:
    """0 if all items are shown equally often, near 1 if a few get all the exposure."""
    weights = 2 * np.arange(len(exposure)) + 1 - len(exposure)
    return float(weights @ np.sort(exposure) / (len(exposure) * exposure.sum()))


# Functions of how often each item of the catalogue was shown, over all users.
EXPOSURE_METRICS: dict[str, Callable[[np.ndarray], float]] = {
    "coverage": lambda exposure: float(np.mean(exposure > 0)),
    "exposure_gini": gini,
}
