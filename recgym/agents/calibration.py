"""Small fitted maps from raw signals to the probabilities of real behaviour. Weights are plain arrays."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

# Stars: weights of the three rating terms, the lowest cut, three log gaps between cuts, and the weight of the
# user's deviation on the spread. Fitting starts from these, and a log without ratings keeps them.
_USUAL_STARS = np.array([2.0, 2.0, 2.0, -3.0, 0.3, 0.5, 0.7, 0.5])
STARS = np.arange(1, 6)
TRUST_IN_LOG = 30.0  # the log's odds rest on far more examples than the correction to them, so that is held small


def fit_logistic(
    features: np.ndarray, labels: np.ndarray, offset: np.ndarray | float = 0.0, l2: float = 1.0
) -> np.ndarray:
    """The intercept and weights that `log_odds` takes, as a correction to `offset`. `l2` is in standard units."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    spread[spread < 1e-6] = np.inf  # a constant feature gets no weight
    design = np.column_stack([np.ones(len(features)), (features - mean) / spread])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = design @ weights + offset
        value = (np.logaddexp(0, logits) - labels * logits).sum() + l2 * weights @ weights / 2
        return value, design.T @ (expit(logits) - labels) + l2 * weights

    weights = minimize(loss, np.zeros(design.shape[1]), jac=True, method="BFGS").x
    slopes = weights[1:] / spread
    return np.concatenate([[weights[0] - slopes @ mean], slopes])


def log_odds(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    return weights[0] + features @ weights[1:]


def with_products(features: np.ndarray) -> np.ndarray:
    """The features, their squares and their pairwise products."""
    left, right = np.triu_indices(features.shape[1])
    return np.hstack([features, features[:, left] * features[:, right]])


def whole_stars(ratings: np.ndarray) -> np.ndarray:
    """Half stars round up."""
    return np.floor(ratings + 0.5).astype(int)


def fit_stars(terms: np.ndarray, deviations: np.ndarray, ratings: np.ndarray) -> np.ndarray:
    """The weights of an ordered logit that `star_probabilities` takes."""
    given = (np.arange(len(ratings)), whole_stars(ratings) - 1)

    def loss(weights: np.ndarray) -> float:
        likelihood = np.log(star_probabilities(weights, terms, deviations)[given] + 1e-12).sum()
        return (np.square(weights - _USUAL_STARS).sum() - likelihood) / (len(ratings) + 1)

    return minimize(loss, _USUAL_STARS, method="L-BFGS-B").x


def star_probabilities(weights: np.ndarray, terms: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """The chance of 1 to 5 stars, from `RatingModel.terms`. It spreads wider for users who deviate from the crowd."""
    location = (terms - [3, 0, 0]) @ weights[:3]
    cuts = weights[3] + np.concatenate([[0], np.cumsum(np.exp(weights[4:7]))])
    at_most = expit((cuts - location[:, None]) / deviations[:, None] ** weights[7])
    return np.diff(at_most, axis=1, prepend=0, append=1)


def draw_stars(chances: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """1 to 5 stars for each uniform number in `luck`, from chances along the last axis."""
    return 1 + (luck[..., None] >= chances.cumsum(axis=-1)[..., :-1]).sum(axis=-1)
