"""What AgentCF's experiments record: episodes of the environment, and rankings of held-out items."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from recgym.data import Catalog
from recgym.envs.core import Info
from recgym.experiments.visits import Episode, Visits
from recgym.utils.text import paragraph

CUTOFFS = {"ndcg@1": 1, "ndcg@5": 5, "ndcg@10": 10}


class ShelfVisits(Visits):
    """An episode counts for its first visitor."""

    headline, steps_are, item_keys = "ndcg@10", "choices", ("items", "item")
    plotted = (*CUTOFFS, "return")

    def _measure(self, episode: Episode) -> dict[str, float]:
        return {"liking": float(np.mean([info["reward_liking"] for info in episode.infos]))}

    def _describe(self, episode: Episode) -> dict[str, Any]:
        return {"candidates": self.dataset.item_ids[episode.arrival["candidates"]]}


class Rankings(Visits):
    """An episode is one ranking of ten candidates. Its reward is the true item's discounted gain."""

    headline, steps_are, item_keys = "ndcg@10", "rankings", ("ranking", "target")
    plotted = tuple(CUTOFFS)

    @property
    def scores(self) -> np.ndarray:
        """Each user's `ndcg@10`."""
        return self.per_user[self.headline].to_numpy()

    def _measure(self, episode: Episode) -> dict[str, float]:
        return {name: episode.rewards[0] * (episode.infos[0]["rank"] <= cutoff) for name, cutoff in CUTOFFS.items()}

    def _describe(self, episode: Episode) -> dict[str, Any]:
        return {"rank": episode.infos[0]["rank"]}


def ranking_transcript(catalog: Catalog, infos: Sequence[Info]) -> str:
    case, result = infos
    had, ranked = ("; ".join(catalog.titles[i] for i in items) for items in (case["history"], result["ranking"]))
    outcome = f"The true next {catalog.noun}, {catalog.titles[result['target']]}, is in place {result['rank']}."
    return "\n\n".join(map(paragraph, (f"User {case['user']} had: {had}", f"Ranking: {ranked}", outcome))) + "\n"
