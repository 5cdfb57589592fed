"""The loop's agents with a part taken out or disturbed, for controls. A case's fate depends on that case alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recgym.agents.afl import Proposals, UserModel, Verdicts, wording
from recgym.data import Catalog
from recgym.envs.core import Batch
from recgym.models.choice import best_open
from recgym.models.wishes import ASPECTS, Aspects
from recgym.policies import InteractivePolicy
from recgym.policies.afl.wording import rationale

_REASON_KEYS = ("reason", *(f"meets_{aspect}" for aspect in ASPECTS))


@dataclass(frozen=True)
class Deaf:
    """A policy that learns that a proposal was rejected, but not why."""

    policy: InteractivePolicy

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        silence = {key: np.zeros_like(observations[key]) for key in _REASON_KEYS}
        return self.policy.act(observations | silence, [""] * len(words))


@dataclass(frozen=True)
class Misleading:
    """A policy whose one proposal has a rationale about an item that the user never had."""

    policy: InteractivePolicy
    catalog: Catalog
    rounds = 1

    def act(self, observations: Batch, words: Sequence[str]) -> Any:
        (choices, _), candidates = self.policy.act(observations, words), observations["candidates"]
        others = candidates[np.arange(len(choices)), _any_other(candidates, choices, observations["rejected"] == 0)]
        return choices, [rationale(self.catalog.titles[item], asked_for=False) for item in others]


@dataclass(frozen=True)
class Mistaken:
    """A user with the same verdicts, whose reasons speak for a random candidate rather than its favourite."""

    user: UserModel
    aspects: Aspects

    def judge(self, proposals: Proposals) -> Verdicts:
        verdicts, histories, candidates = self.user.judge(proposals), proposals.histories, proposals.candidates
        accepted, wanted = np.asarray(verdicts.accepted), _any_other(candidates, proposals.choices, proposals.is_open)
        wishes = self.aspects.wishes(histories, candidates, proposals.choices, wanted).unless(accepted)
        kinds = np.where(accepted, wording.ACCEPTED, wording.FAR)
        return replace(verdicts, reasons=wording.reasons(self.aspects.catalog, histories, kinds, wishes), wishes=wishes)


def _any_other(candidates: np.ndarray, choices: np.ndarray, is_open: np.ndarray) -> np.ndarray:
    others = is_open & (np.arange(candidates.shape[1]) != choices[:, None])
    return best_open(np.zeros(candidates.shape), candidates, others)
