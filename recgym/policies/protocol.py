"""The two kinds of recommender. Either may have a `fit(public)`, which is called once before it is used."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from recgym.envs.core import Batch
from recgym.models import Ranker


@runtime_checkable
class InteractivePolicy(Protocol):
    """In Agent4Rec it has an attribute `action`, the setting that it acts in. In AFL it may have its own `rounds`."""

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        """An action per episode, or `(actions, words)`. `words` is what each user last said, if anything."""


Policy = Ranker | InteractivePolicy
