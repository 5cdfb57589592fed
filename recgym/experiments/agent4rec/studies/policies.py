"""The policies that studies use."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from recgym.data import History, Interactions
from recgym.models import Ranker
from recgym.policies import Policy, load_policies
from recgym.policies.registry import PolicySpecs
from recgym.utils.checks import InputError


@dataclass(frozen=True)
class Masked:
    """A ranker that puts each user's `hidden` items last. With `rows`, it reads histories from those."""

    ranker: Ranker
    hidden: Interactions
    rows: Interactions | None = None

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        users = [int(history.user or 0) for history in histories]
        histories = histories if self.rows is None else [self.rows.history(user) for user in users]
        hidden = [np.isin(row, self.hidden.history(user).items) for user, row in zip(users, candidates, strict=True)]
        return np.where(hidden, -np.inf, self.ranker.score(histories, candidates))


def one_policy(specs: PolicySpecs) -> dict[str, Policy]:
    if len(policies := load_policies(specs)) > 1:
        raise InputError(f"this study takes one policy; got {', '.join(policies)}")
    return policies
