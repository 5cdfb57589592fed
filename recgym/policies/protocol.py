"""The two kinds of recommender. Either may have a `fit(public)`, which is called once before it is used."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np

from recgym.envs.core import Batch
from recgym.models import Ranker


@runtime_checkable
class InteractivePolicy(Protocol):
    action: str  # the environment's `action` setting that it acts in

    def act(self, observations: Batch, words: Sequence[str]) -> np.ndarray:
        """An action per episode. `words` is what each user last said to the recommender, if anything."""


Policy = Ranker | InteractivePolicy
