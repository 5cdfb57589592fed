"""A trained policy as a recommender, and the folder that holds all it needs. Loading one runs no code from it."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError
from safetensors.numpy import load, save

from recgym.data import Catalog, History
from recgym.envs.agent4rec.actions import RANKED_ACTIONS, Actions
from recgym.envs.agent4rec.base_ranker import BaseRanker
from recgym.envs.agent4rec.board import Board
from recgym.envs.core import Batch
from recgym.models.weights import load_weights, own_random_state, part, prefixed
from recgym.policies.algorithms import ALGORITHMS, POLICY
from recgym.utils.cache import Arrays
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole

FORMAT = 1
MANIFEST, _WEIGHTS = "policy.json", "weights.safetensors"
_LANE = np.array([0])


@dataclass(eq=False, repr=False)
class TrainedPolicy:
    """An `InteractivePolicy` that also recommends outside the simulator."""

    algorithm: str
    network: dict[str, Any]  # SB3's `policy_kwargs`
    weights: Arrays
    action: str
    pages: int
    page_size: int
    base: BaseRanker
    item_ids: list[Any]
    training: dict[str, Any]  # how it was trained; "simulator" is the LLM user's fingerprint

    def act(self, observations: Batch, words: Sequence[str] = ()) -> np.ndarray:
        return self._policy.predict(observations, deterministic=True)[0]

    def recommend(
        self, history: Iterable[Any] | Mapping[Any, float], visit: Sequence[Mapping[Any, int]] = ()
    ) -> list[Any]:
        """The next page for anyone, in the data's own item ids.

        Args:
            history: The items that they have had, oldest first, or a mapping from those to 1-5 ratings.
            visit: For each page shown so far, a mapping from its items to their stars, with 0 for a skip.
        """
        # A pandas Series may hold ids, or ratings by id, and either would pass for the other.
        if isinstance(history, str | pd.Series | pd.DataFrame) or not isinstance(history, Iterable):
            found = type(history).__name__
            raise InputError(f"history must be a list of item ids, or a dict of ratings by id; got a {found}")
        if len(visit) >= self.pages or any(not isinstance(p, Mapping) or len(p) != self.page_size for p in visit):
            shape = f"fewer than {self.pages} pages, each a dict of {self.page_size} items and their stars"
            raise InputError(f"visit must be a list of {shape}")
        rated = history if isinstance(history, Mapping) else dict.fromkeys(history, np.nan)
        actions = self._actions
        actions.board.start(_LANE, [History(*self._indexed(rated, lowest=1))])
        actions.start(_LANE)
        for page in visit:
            items, stars = self._indexed(page, lowest=0)
            actions.board.record(_LANE, items[None], np.nan_to_num(stars).round()[None])
        items = actions.pages(_LANE, self.act(actions.observe(_LANE)))
        return [self.item_ids[item] for item in items[actions.board.fresh(_LANE, items)]]

    def save(self, folder: Path) -> None:
        catalog, (base_settings, base_arrays) = self.base.facts.catalog, self.base.export()
        items = {"years": catalog.years, "genres": catalog.genres}
        arrays = prefixed({"policy": self.weights, "base": base_arrays, "catalog": items})
        plain = ("algorithm", "network", "action", "pages", "page_size", "training", "item_ids")
        manifest = {"format": FORMAT, "base": base_settings} | {name: getattr(self, name) for name in plain}
        manifest |= {"titles": catalog.titles, "genre_names": catalog.genre_names}
        write_whole(folder / _WEIGHTS, save({name: np.ascontiguousarray(array) for name, array in arrays.items()}))
        write_whole(folder / MANIFEST, json.dumps(manifest, indent=1).encode())

    def __repr__(self) -> str:
        return f"TrainedPolicy({self.algorithm}, action={self.action!r}, {len(self.item_ids):,} items)"

    def _indexed(self, rated: Mapping[Any, float], lowest: int) -> tuple[np.ndarray, np.ndarray]:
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
    def _actions(self) -> Actions:
        return RANKED_ACTIONS[self.action](Board(self.base.facts, 1, self.pages, self.page_size), self.base)

    @cached_property
    def _policy(self) -> Any:
        kind: Any = ALGORITHMS[self.algorithm].kind.policy_aliases[POLICY]
        with own_random_state(0):
            policy = kind(self._actions.observation_space, self._actions.space, lambda _: 0.0, **self.network)
        load_weights(policy, self.weights)
        return policy


def load_policy(folder: str | os.PathLike[str]) -> TrainedPolicy:
    """Open a folder that `recgym.train` wrote. It needs neither the data, the cache nor a language model."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; a trained policy is the folder that recgym train wrote")
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no trained policy: it has no {MANIFEST}. If training stopped early, resume it"
        )
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if (found := manifest.pop("format")) != FORMAT:
            raise InputError(f"{folder} is in policy format {found}, and this recgym reads {FORMAT}; upgrade recgym")
        arrays = load((folder / _WEIGHTS).read_bytes())
        catalog = Catalog(manifest.pop("titles"), genre_names=manifest.pop("genre_names"), **part(arrays, "catalog"))
        base = BaseRanker.restore(catalog, manifest.pop("base"), part(arrays, "base"))
        return TrainedPolicy(**manifest, weights=part(arrays, "policy"), base=base)
    except (OSError, KeyError, TypeError, json.JSONDecodeError, SafetensorError) as error:
        raise InputError(f"the policy in {folder} is damaged ({type(error).__name__}: {error})") from error
