"""What passes between the environment and a user model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, runtime_checkable

import numpy as np


@dataclass(frozen=True)
class Arrival:
    """A user who starts a visit. Key all chance by `seed`, `episode` and `user`."""

    user: int
    seed: int
    episode: int
    likes: tuple[str, ...] = ()
    dislikes: tuple[str, ...] = ()
    previous: Any = None  # the state of this user's last visit, if the environment remembers


@dataclass(frozen=True)
class Pages:
    """A page for each visit in a batch."""

    items: np.ndarray  # visits x slots
    fresh: np.ndarray  # false for an item that the user has watched or was shown earlier in this visit
    last: np.ndarray  # per visit: whether no page follows


@dataclass(frozen=True)
class Interview:
    satisfaction: int  # 1 to 10
    reasons: dict[str, float]  # the points that each cause added or took away, largest effect first
    left_because: str  # a cause, "tired" or "last page"
    text: str


@dataclass(frozen=True)
class Reactions:
    """Arrays of visits x slots, then values per visit."""

    align_probability: np.ndarray
    aligned: np.ndarray
    watch_probability: np.ndarray
    watched: np.ndarray
    expected_ratings: np.ndarray
    ratings: np.ndarray  # 1 to 5; 0 if not watched
    sasrec: np.ndarray  # `align_probability` by the reward model alone
    feelings: Sequence[tuple[str, ...]]
    deliberations: Sequence[tuple[str, ...]]  # reasons written before deciding; empty text if none were
    mood: np.ndarray
    fatigue: np.ndarray
    leaves: np.ndarray
    interviews: Sequence[Interview | None]  # for each visit that ends


@runtime_checkable
class UserModel(Protocol):
    """Any object with these two methods can be passed as `user_model`."""

    def arrive(self, arrivals: Sequence[Arrival]) -> list[Any]:
        """The state of each new visit. The environment only hands it back, and shows its `str` in transcripts."""

    def react(self, visits: Sequence[Any], pages: Pages) -> Reactions:
        """React to a page per visit, and update the visits' states."""
