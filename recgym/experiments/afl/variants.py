"""The loop's policies with a part taken out or disturbed, for controls."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgym.data import History
from recgym.envs.afl.board import ASPECTS
from recgym.envs.core import Batch
from recgym.models import Ranker
from recgym.policies import InteractivePolicy

_REASON_KEYS = ("reason", *(f"meets_{aspect}" for aspect in ASPECTS))


@dataclass(frozen=True)
class Deaf:
    """Learns that a proposal was rejected, but not why."""

    policy: InteractivePolicy

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        silence = {key: np.zeros_like(observations[key]) for key in _REASON_KEYS}
        return self.policy.act(observations | silence, [""] * len(words))


@dataclass(frozen=True)
class Misinformed:
    """Is given another case's reasons."""

    policy: InteractivePolicy

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        others = np.roll(np.arange(len(words)), len(words) // 2)
        swapped = {key: observations[key][others] for key in _REASON_KEYS}
        return self.policy.act(observations | swapped, [words[other] for other in others])


@dataclass(frozen=True)
class Misleading:
    """Makes its first proposal with another case's rationale."""

    policy: InteractivePolicy
    rounds = 1

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        choices, rationales = self.policy.act(observations, words)
        return choices, np.roll(rationales, len(words) // 2).tolist()


@dataclass(frozen=True)
class Ensemble:
    """The sum of fitted rankers' scores."""

    rankers: Sequence[Ranker]

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        return np.sum([ranker.score(histories, candidates) for ranker in self.rankers], axis=0)
