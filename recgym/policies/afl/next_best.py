"""Any ranker as a policy of the loop."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgym.data.cases import as_histories
from recgym.envs.core import Batch
from recgym.models import Ranker
from recgym.models.base import checked_scores
from recgym.models.choice import best_open


@dataclass(frozen=True)
class NextBest:
    """Proposes the ranker's best candidate that has not been rejected, without a word."""

    ranker: Ranker

    def act(self, observations: Batch, words: Sequence[str]) -> np.ndarray:
        candidates = observations["candidates"]
        scores = checked_scores(self.ranker, as_histories(observations["history"]), candidates.copy())
        return best_open(scores, candidates, observations["rejected"] == 0)
