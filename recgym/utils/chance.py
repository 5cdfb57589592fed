"""Random numbers that depend on what they are for, never on the order in which they are drawn."""

import zlib

import numpy as np
from numpy.typing import ArrayLike


def uniform(*keys: ArrayLike) -> np.ndarray:
    """One number in [0, 1) for each combination of keys: strings, or integers whose arrays broadcast."""
    state = np.zeros((), np.uint64)
    with np.errstate(over="ignore"):
        for key in keys:
            number = zlib.crc32(key.encode()) if isinstance(key, str) else key
            state = _splitmix(state ^ np.asarray(number).astype(np.uint64))
    return (state >> np.uint64(11)) * 2.0**-53


def shuffled(values: np.ndarray, *keys: ArrayLike) -> np.ndarray:
    """Integer `values` in an order that depends only on themselves and the keys."""
    return values[np.argsort(uniform(*keys, values))]


def _splitmix(state: np.ndarray) -> np.ndarray:
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
