"""What passes between the environment and a user model. The true next item never does."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from recgym.data.cases import Cases
from recgym.data.interactions import EMPTY
from recgym.models.choice import still_open
from recgym.models.wishes import Wishes


@dataclass(frozen=True)
class Proposals:
    """A round of each case in a batch, with the log of its earlier rounds. The first axis runs over the cases."""

    users: np.ndarray
    histories: np.ndarray  # item indices, oldest first, then -1
    candidates: np.ndarray  # item indices
    choices: np.ndarray  # the proposal's place among the candidates
    rationales: Sequence[str]  # "" where there is none
    rejected: np.ndarray  # per round: the place that was proposed and rejected, or -1
    reasons: np.ndarray  # per round: what the user said then, or ""
    wishes: Wishes  # of the last rejection

    @classmethod
    def opening(cls, cases: Cases, candidates: np.ndarray, choices: np.ndarray) -> "Proposals":
        """A first round without rationales."""
        count = len(choices)
        log = np.full((count, 1), EMPTY), np.full((count, 1), ""), Wishes.none(count)
        return cls(cases.users, cases.histories, candidates, choices, [""] * count, *log)

    @property
    def items(self) -> np.ndarray:
        return self.candidates[np.arange(len(self.choices)), self.choices]

    @property
    def is_open(self) -> np.ndarray:
        """Whether each candidate has not been rejected."""
        return still_open(self.rejected, self.candidates.shape[1])


@dataclass(frozen=True)
class Verdicts:
    accepted: np.ndarray
    reasons: Sequence[str] | None = None  # said to the recommender
    wishes: Wishes | None = None  # a rejection's reason as numbers
    details: dict[str, np.ndarray] = field(default_factory=dict)  # for the step's info


@runtime_checkable
class UserModel(Protocol):
    """Any object with this method can be passed as `user_model`."""

    def judge(self, proposals: Proposals) -> Verdicts: ...
