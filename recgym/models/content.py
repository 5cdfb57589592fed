"""How well an item's genres and era match a history. It needs no interactions with the item."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from recgym.data import Catalog, History, Interactions
from recgym.models.base import Scorer

_ERA_YEARS = 5.0  # the width within which years count as alike
_ERA_SAMPLE = 256
_FLOOR = 0.02  # added to shares, so that rare genres and years do not dominate


class ContentMatch:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._usual_genres = catalog.genres.mean(axis=0)
        self._usual_era = _closeness(catalog.years, catalog.years)

    def __call__(self, history: np.ndarray, genre_shares: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Items x 2: how much commoner its genres, and its era, are in the history than in the catalogue, in logs."""
        genres, years = self._catalog.genres[items], self._catalog.years
        genre = genres @ np.log((genre_shares + _FLOOR) / (self._usual_genres + _FLOOR))
        era = np.log(_closeness(years[items], years[history]) / self._usual_era[items])
        return np.column_stack([genre / np.maximum(genres.sum(axis=1), 1), np.nan_to_num(era)])


class ContentBased(Scorer):
    """The match in genres and era alone."""

    def fit(self, rows: Interactions) -> Self:
        self._catalog, self._match = rows.catalog, ContentMatch(rows.catalog)
        return self

    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        items, shares = np.arange(len(self._catalog)), self._catalog.genre_shares
        return np.array([self._match(h.items, shares(h.items), items).sum(axis=1) for h in histories])


def _closeness(years: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Roughly, the share of the known `others` that lie near each year."""
    known = np.sort(others[~np.isnan(others)])
    sample = known[:: len(known) // _ERA_SAMPLE + 1]
    distinct, places = np.unique(years, return_inverse=True)
    return np.exp(-np.abs(distinct[:, None] - sample) / _ERA_YEARS).sum(axis=1)[places] / max(len(sample), 1) + _FLOOR
