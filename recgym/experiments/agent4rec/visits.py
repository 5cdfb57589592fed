"""One policy's Agent4Rec visits."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from recgym.data.interactions import LIKED_FROM
from recgym.experiments.agent4rec.metrics import EXPOSURE_METRICS, genre_distance
from recgym.experiments.visits import Episode, Visits


class PageVisits(Visits):
    headline, steps_are, item_keys = "return", "pages", ("items",)
    plotted = ("return", "watch_rate", "exit_page", "satisfaction")

    @property
    def complaints(self) -> dict[str, float]:
        shares = pd.Series(map(_complaint, self.episodes)).value_counts(normalize=True)
        return shares.drop("", errors="ignore").to_dict()

    @property
    def statistics(self) -> dict[str, Callable[[np.ndarray], float]]:
        def of_users(measure: Callable[[np.ndarray], float], times: np.ndarray) -> float:
            return measure(times @ self.exposure)

        return {name: partial(of_users, measure) for name, measure in EXPOSURE_METRICS.items()}

    @cached_property
    def exposure(self) -> sparse.csr_array:
        """Users x items: how often each was shown."""
        slots, (places, users) = self.slots(), pd.factorize(self.users)
        shape = (len(users), len(self.dataset.item_ids))
        return sparse.csr_array((np.ones(len(slots)), (places[slots["visit"]], slots["items"])), shape)

    def slots(self, *more: str) -> pd.DataFrame:
        """A row per item shown: the `visit` and `user` indices, `items`, `ratings`, and what the info has of `more`."""
        names = [name for name in ("items", "ratings", *more) if name in self.episodes[0].infos[0]]
        columns = {name: [episode.per_slot(name) for episode in self.episodes] for name in names}
        visit = np.repeat(np.arange(len(self.users)), list(map(len, columns["items"])))
        joined = {name: np.concatenate(parts) for name, parts in columns.items()}
        return pd.DataFrame({"visit": visit, "user": self.users[visit]} | joined)

    def _measure(self, episode: Episode) -> dict[str, float]:
        ratings = episode.per_slot("ratings")
        return {
            "watch_rate": np.mean(ratings > 0),
            "likes": np.sum(ratings >= LIKED_FROM),
            "like_rate": np.mean(ratings >= LIKED_FROM),
            "exit_page": len(episode.infos),
            "satisfaction": episode.infos[-1].get("satisfaction", np.nan),
            "rating": ratings[ratings > 0].mean() if ratings.any() else np.nan,
            "diversity": genre_distance(self.dataset.catalog.genres[episode.per_slot("items")]),
        }

    def _describe(self, episode: Episode) -> dict[str, Any]:
        words = {name: episode.infos[-1].get(name, "") for name in ("left_because", "interview")}
        return {"complaint": _complaint(episode)} | words


def _complaint(episode: Episode) -> str:
    """The cause that cost the most satisfaction; empty if none cost any."""
    costs = {cause: points for cause, points in episode.infos[-1].get("reasons", {}).items() if points < 0}
    return min(costs, key=costs.__getitem__, default="")
