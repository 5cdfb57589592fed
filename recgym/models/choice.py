"""Choosing among a case's candidates: a conditional logit, and the best of those still open."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from recgym.utils import chance


def fit_choice(features: np.ndarray, offset: np.ndarray | float = 0.0, l2: float = 3.0) -> np.ndarray:
    """Weights that make the first candidate likeliest, as a correction to `offset`.

    `features` is cases x candidates x features, and `l2` is in standard units.
    """
    centred = features - features.mean(axis=1, keepdims=True)
    spread = centred.std(axis=(0, 1))
    spread[spread < 1e-6] = np.inf  # a constant feature gets no weight
    design = centred / spread

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        log_shares = log_softmax(design @ weights + offset, axis=1)
        gradient = np.einsum("ij,ijk->k", np.exp(log_shares), design) - design[:, 0].sum(axis=0)
        return l2 * weights @ weights / 2 - log_shares[:, 0].sum(), gradient + l2 * weights

    return minimize(loss, np.zeros(len(spread)), jac=True, method="BFGS").x / spread


def still_open(rejected: np.ndarray, candidates: int) -> np.ndarray:
    """Cases x candidates: whether each place is missing from its row of `rejected` places."""
    return (rejected[:, :, None] != np.arange(candidates)).all(axis=1)


def best_first(scores: np.ndarray, candidates: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    """Each row's places: the open ones from the best down, then the others. Ties fall by lot, never by place or id."""
    lots = chance.uniform("ties", candidates.sum(axis=1, keepdims=True), candidates)
    return np.lexsort((lots, scores, is_open))[:, ::-1]


def best_open(scores: np.ndarray, candidates: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    return best_first(scores, candidates, is_open)[:, 0]
