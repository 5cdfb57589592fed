"""Offline accuracy of rankings."""

import numpy as np

from recgym.data import Interactions

CUTOFF = 20


def recall_and_ndcg(rankings: np.ndarray, users: np.ndarray, truth: Interactions) -> tuple[np.ndarray, np.ndarray]:
    """Each user's Recall and NDCG at the rankings' length; NaN for a user with no rows in `truth`."""
    hits = np.array([np.isin(row, truth.history(user).items) for user, row in zip(users, rankings, strict=True)])
    counts = truth.user_counts[users]
    discounts = 1 / np.log2(np.arange(rankings.shape[1]) + 2)
    ideal = np.concatenate([[0], np.cumsum(discounts)])[np.minimum(counts, len(discounts))]
    with np.errstate(invalid="ignore"):
        return hits.sum(axis=1) / counts, hits @ discounts / ideal
