"""Who a simulated user is, worked out from the rows that it knows."""

from dataclasses import dataclass

import numpy as np

from recgym.data import Dataset, Interactions
from recgym.data.interactions import LIKED_FROM
from recgym.utils import chance

FAVOURITES = 5
_GENRE_PRIOR = 5  # a user's genre shares start from this many average items
# The percentiles between tiers, from Agent4Rec.
_ACTIVITY_CUTS, _DEVIATION_CUTS, _DIVERSITY_CUTS = (60, 90), (25, 80), (33, 66)


@dataclass(frozen=True)
class Persona:
    user: int
    demographics: dict[str, str]
    genres: tuple[str, ...]  # watched more than by others, most so first
    favourites: tuple[int, ...]  # public items only: to the user, private ones are not yet watched
    rates: bool  # if not, `mean_rating` is everyone's
    mean_rating: float
    history_size: float  # the whole history's, estimated from the known share
    deviation: float  # mean squared distance of the user's ratings from the items' means
    activity: int  # tiers from 0, low, to 2, high
    conformity: int
    diversity: int
    likes: tuple[str, ...] = ()
    dislikes: tuple[str, ...] = ()


class Personas:
    """Every user's persona. Traits are ranked across all users; the rest is worked out when asked for."""

    def __init__(self, dataset: Dataset, rows: Interactions) -> None:
        self._dataset, self._rows = dataset, rows
        self._genre_counts = rows.matrix() @ rows.catalog.genres.astype(np.float32)
        self._usual_shares = (self._genre_counts.sum(axis=0) + 1) / (len(rows) + 1)

        rated = rows.rated
        errors = np.bincount(rated.users, (rated.ratings - rows.item_means[rated.items]) ** 2, rows.n_users)
        self.deviations = (errors + 1) / (rated.user_counts + 1)  # one prior rating, a star off

        self.activity = _tiers(rows.user_counts, _ACTIVITY_CUTS)
        self._conformity = 2 - _tiers(self.deviations, _DEVIATION_CUTS)
        self.diversity = _tiers(_main_genre_counts(self._genre_counts), _DIVERSITY_CUTS)

    def __getitem__(self, user: int) -> Persona:
        history, public = self._rows.history(user), self._dataset.public.history(user)
        ratings = history.ratings[~np.isnan(history.ratings)]
        excess = (self.genre_shares(user) - self._usual_shares) / np.sqrt(self._usual_shares)
        # A keyed sample of the liked items, topped up with others if they are too few.
        priority = chance.uniform("favourites", user, public.items) + (public.ratings < LIKED_FROM)
        favourites = public.items[np.argsort(priority)]
        return Persona(
            user=int(user),
            demographics=self._dataset.attributes(user),
            genres=tuple(self._rows.catalog.genre_names[g] for g in np.argsort(-excess)[:2] if excess[g] > 0),
            favourites=tuple(favourites[np.isin(favourites, history.items)][:FAVOURITES].tolist()),
            rates=bool(len(ratings)),
            mean_rating=float(ratings.mean()) if len(ratings) else self._rows.mean_rating,
            history_size=len(history.items) / sum(self._dataset.shares[:2]),
            deviation=float(self.deviations[user]),
            activity=int(self.activity[user]),
            conformity=int(self._conformity[user]),
            diversity=int(self.diversity[user]),
        )

    def genre_shares(self, user: int | np.ndarray) -> np.ndarray:
        counts = self._genre_counts[user] + _GENRE_PRIOR * self._usual_shares
        return counts / (self._rows.user_counts[user, None] + _GENRE_PRIOR)


def _tiers(values: np.ndarray, percentiles: tuple[int, int]) -> np.ndarray:
    return np.searchsorted(np.percentile(values, percentiles), values)


def _main_genre_counts(genre_counts: np.ndarray) -> np.ndarray:
    """How many of each user's commonest genres fit within 80% of all their genre labels."""
    cumulative = np.cumsum(-np.sort(-genre_counts, axis=1), axis=1)
    return (cumulative <= 0.8 * genre_counts.sum(axis=1, keepdims=True)).sum(axis=1)
