"""What passes between the environment and a user model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
    earlier_items: np.ndarray  # visits x pages x slots; -1 on pages not yet shown
    earlier_ratings: np.ndarray
    adverts: np.ndarray | None = None  # per slot, if any page has adverts: the text, or ""


@dataclass(frozen=True)
class Reactions:
    """The first axis of every array runs over the visits."""

    ratings: np.ndarray  # per slot: 1 to 5, or 0 if not watched
    leaves: np.ndarray
    details: dict[str, np.ndarray] = field(default_factory=dict)  # for the step's info
    closing: dict[str, np.ndarray] = field(default_factory=dict)  # for the info of a visit's last step only


@runtime_checkable
class UserModel(Protocol):
    """Any object with these two methods can be passed as `user_model`."""

    def arrive(self, arrivals: Sequence[Arrival]) -> list[Any]:
        """The state of each new visit. The environment only hands it back, and shows its `str` in transcripts."""

    def react(self, visits: Sequence[Any], pages: Pages) -> Reactions:
        """React to a page per visit, and update the visits' states."""
