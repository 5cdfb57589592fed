"""Measures of a ranker's accuracy, and of what pages showed."""

from collections.abc import Callable

import numpy as np

from recgym.data import Dataset
from recgym.models import Ranker, top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg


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
