"""Means with 95% intervals."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

_RESAMPLES = 200


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float

    def to_json(self) -> dict[str, float | None]:
        return {name: None if np.isnan(value) else value for name, value in self._asdict().items()}


def mean_of(values: np.ndarray) -> Estimate:
    """The mean over users with Student's interval. Users without a value (NaN) are left out."""
    values = np.asarray(values, np.float64)
    values = values[~np.isnan(values)]
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan)
    return _around(values.mean(), values.std(ddof=1) / np.sqrt(len(values)), len(values))


def difference_of(values: np.ndarray, others: np.ndarray) -> Estimate:
    """The difference between the means of two groups of users."""
    first, second = mean_of(values), mean_of(others)
    gap, margin = first.mean - second.mean, float(np.hypot(first.high - first.mean, second.high - second.mean))
    return Estimate(gap, gap - margin, gap + margin)


def ratio_of(numerators: np.ndarray, denominators: np.ndarray) -> Estimate:
    """The ratio of two sums over users."""
    numerators, denominators = np.asarray(numerators), np.asarray(denominators)
    if not denominators.any():
        return Estimate(np.nan, np.nan, np.nan)
    ratio = numerators.sum() / denominators.sum()
    return mean_of(ratio + (numerators - ratio * denominators) / denominators.mean())


def statistic_of(statistic: Callable[[np.ndarray], float], users: int) -> Estimate:
    """A statistic of a whole sample of users, given as indices, with a bootstrap standard error.

    The interval is centred on the sample's own value, because resampling repeats users and so biases statistics
    such as coverage.
    """
    resamples = np.random.default_rng(0).integers(users, size=(_RESAMPLES, users))
    error = float(np.std([statistic(resample) for resample in resamples]))
    return _around(statistic(np.arange(users)), error, users)


def _around(value: float, error: float, users: int) -> Estimate:
    margin = stdtrit(users - 1, 0.975) * error
    return Estimate(float(value), float(value - margin), float(value + margin))
