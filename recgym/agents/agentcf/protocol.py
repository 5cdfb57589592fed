"""What passes between the environment and a user model. The memories are the environment's to keep and rewrite."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from recgym.memory.society import Description, Profile, Society


@dataclass(frozen=True)
class Offers:
    """Some items for each user in a batch. The first axis runs over the users."""

    users: np.ndarray
    histories: np.ndarray  # item indices, oldest first, then -1
    items: np.ndarray  # item indices
    profiles: Sequence[Profile]  # the users' memories now
    descriptions: Sequence[Sequence[Description]]  # and the items'
    luck: np.ndarray  # a uniform number per item, which does not depend on its place

    @classmethod
    def among(
        cls, societies: Sequence[Society], users: np.ndarray, histories: np.ndarray, items: np.ndarray, luck: np.ndarray
    ) -> "Offers":
        """With the memories that each user's society has."""
        profiles = [society.users[user].memory for society, user in zip(societies, users.tolist(), strict=True)]
        descriptions = [society.descriptions(row) for society, row in zip(societies, items.tolist(), strict=True)]
        return cls(users, histories, items, profiles, descriptions, luck)


@dataclass(frozen=True)
class Choices:
    chosen: np.ndarray  # the place of one offered item per user
    likings: np.ndarray  # from 0 to 1, per offered item
    details: dict[str, np.ndarray] = field(default_factory=dict)  # for the step's info


@runtime_checkable
class UserModel(Protocol):
    """Any object with this method can be passed as `user_model`."""

    def choose(self, offers: Offers) -> Choices: ...
