"""What is measured of a policy's Agent4Rec visits."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from recgym.data import Catalog, Dataset
from recgym.data.interactions import LIKED_FROM
from recgym.envs.core import Info
from recgym.models import Ranker, top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg
from recgym.utils.estimates import mean_of


@dataclass(frozen=True)
class Episode:
    arrival: Info  # the reset's
    infos: list[Info] = field(default_factory=list)  # one per step
    rewards: list[float] = field(default_factory=list)

    def per_slot(self, name: str) -> np.ndarray:
        return np.concatenate([info[name] for info in self.infos])


def visit_metrics(episode: Episode, catalog: Catalog) -> dict[str, float]:
    ratings = episode.per_slot("ratings")
    return {
        "return": sum(episode.rewards),
        "watch_rate": np.mean(ratings > 0),
        "likes": np.sum(ratings >= LIKED_FROM),
        "like_rate": np.mean(ratings >= LIKED_FROM),
        "exit_page": len(episode.infos),
        "satisfaction": episode.infos[-1].get("satisfaction", np.nan),
        "rating": ratings[ratings > 0].mean() if ratings.any() else np.nan,
        "diversity": genre_distance(catalog.genres[episode.per_slot("items")]),
    }


def means(table: pd.DataFrame) -> dict[str, Any]:
    """Each column's `Estimate`, from a table with a row per user."""
    return {column: mean_of(table[column]) for column in table}


def complaint(episode: Episode) -> str:
    """The cause that cost the most satisfaction; empty if none cost any."""
    costs = {cause: points for cause, points in episode.infos[-1].get("reasons", {}).items() if points < 0}
    return min(costs, key=costs.__getitem__, default="")


def offline_accuracy(ranker: Ranker, dataset: Dataset, users: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each user's Recall and NDCG on their real test rows, with known rows left out of the ranking."""
    return recall_and_ndcg(top_items(ranker, dataset.public, users, CUTOFF, skip=dataset.known), users, dataset.test)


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
