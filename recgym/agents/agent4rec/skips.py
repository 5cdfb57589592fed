"""Why a film was skipped."""

import numpy as np

from recgym.agents.agent4rec.dynamics import Cause, Dynamics
from recgym.agents.agent4rec.protocol import Pages
from recgym.agents.grounding import Grounding

SKIPS = (Cause.REPETITIVE, Cause.ONE_GENRE, Cause.LOW_RATED, Cause.UNINVITING, Cause.OFF_TASTE)  # the first that holds
_FEWEST_FOR_ONE_GENRE = 4  # films shown
_NEARLY_ALL = 0.85


def skip_causes(
    grounding: Grounding, dynamics: Dynamics, users: np.ndarray, pages: Pages, aligned: np.ndarray, sated: np.ndarray
) -> np.ndarray:
    """Visits x slots: the place in `SKIPS` of what the user would hold against each film, were it skipped."""
    public, personas = grounding.dataset.public, grounding.personas
    genres = public.catalog.genres
    shown = np.hstack([pages.earlier_items.reshape(len(users), -1), pages.items])
    counts = (shown >= 0).sum(axis=1, keepdims=True)
    shares = ((shown >= 0)[:, None].astype(np.float32) @ genres[shown])[:, 0] / counts
    tolerance = np.take(dynamics.genre_tolerance, personas.diversity[users, None])
    everywhere = (shares >= _NEARLY_ALL) & (counts >= _FEWEST_FOR_ONE_GENRE)
    overdone = everywhere & (shares - personas.genre_shares(users) > tolerance)
    one_genre = (genres[pages.items] & overdone[:, None]).any(axis=2)
    poor = public.item_means[pages.items] < dynamics.poor_rating
    return np.select([~pages.fresh | sated, one_genre, poor, aligned], range(4), 4)
