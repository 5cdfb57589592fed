"""A trained policy, and the folder that holds all it needs."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from gymnasium import spaces
from safetensors.numpy import save

from recgym.envs.core import Batch
from recgym.models.weights import load_weights, own_random_state, prefixed
from recgym.policies.algorithms import ALGORITHMS, POLICY
from recgym.utils.cache import Arrays
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole

FORMAT = 1
MANIFEST, WEIGHTS = "policy.json", "weights.safetensors"


@dataclass(eq=False, repr=False)
class TrainedPolicy(ABC):
    """An `InteractivePolicy`. Most families' also have a `recommend`, for use outside the simulator."""

    family: ClassVar[str]
    base_class: ClassVar[Any]
    spent: ClassVar[str] = "rejected"  # the observation that marks the actions to mask

    algorithm: str
    network: dict[str, Any]  # SB3's `policy_kwargs`
    weights: Arrays
    action: str
    shape: dict[str, int]  # the environment's arguments that set the size of its spaces
    base: Any  # the environment's
    item_ids: list[Any]
    training: dict[str, Any]  # how it was trained; "simulator" is the LLM user's fingerprint

    def act(self, observations: Batch, words: Sequence[str] = ()) -> np.ndarray:
        own = {name: observations[name] for name in self._policy.observation_space.spaces}
        masks = {"action_masks": observations[self.spent] == 0} if ALGORITHMS[self.algorithm].masked else {}
        return self._policy.predict(own, deterministic=True, **masks)[0]

    def save(self, folder: Path) -> None:
        catalog, (base_settings, base_arrays) = self.base.catalog, self.base.export()
        items = {"years": catalog.years, "genres": catalog.genres}
        arrays = prefixed({"policy": self.weights, "base": base_arrays, "catalog": items})
        plain = ("family", "algorithm", "network", "action", "shape", "training", "item_ids")
        manifest = {"format": FORMAT, "base": base_settings} | {name: getattr(self, name) for name in plain}
        manifest["catalog"] = {name: getattr(catalog, name) for name in ("titles", "genre_names", "noun")}
        write_whole(folder / WEIGHTS, save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
        write_whole(folder / MANIFEST, json.dumps(manifest, indent=1).encode())

    def __repr__(self) -> str:
        return f"TrainedPolicy({self.family}, {self.algorithm}, action={self.action!r}, {len(self.item_ids):,} items)"

    @property
    @abstractmethod
    def _spaces(self) -> tuple[spaces.Dict, spaces.Space]:
        """Of observations and actions."""

    def _indexed(
        self, name: str, given: Iterable[Any] | Mapping[Any, float], lowest: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        """The indices and ratings of items given by the data's own ids, with or without ratings."""
        # A pandas Series may hold ids, or ratings by id, and either would pass for the other.
        if isinstance(given, str | pd.Series | pd.DataFrame) or not isinstance(given, Iterable):
            found = type(given).__name__
            raise InputError(f"{name} must be a list of item ids, or a dict of ratings by id; got a {found}")
        rated = given if isinstance(given, Mapping) else dict.fromkeys(given, np.nan)
        for item, stars in rated.items():
            if str(item) not in self._indices:
                raise InputError(f"the policy does not know the item {item!r}; its ids are like {self.item_ids[0]!r}")
            if not isinstance(stars, int | float | np.number) or stars < lowest or stars > 5:
                raise InputError(f"the rating of item {item!r} must be from {lowest} to 5; got {stars!r}")
        items = np.array([self._indices[str(item)] for item in rated], np.int64)
        return items, np.array(list(rated.values()), np.float32)

    @cached_property
    def _indices(self) -> dict[str, int]:
        return {str(item): index for index, item in enumerate(self.item_ids)}

    @cached_property
    def _policy(self) -> Any:
        kind: Any = ALGORITHMS[self.algorithm].kind.policy_aliases[POLICY]
        with own_random_state(0):
            policy = kind(*self._spaces, lambda _: 0.0, **self.network)
        load_weights(policy, self.weights)
        return policy
