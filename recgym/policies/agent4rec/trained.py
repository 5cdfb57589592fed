"""A policy trained on Agent4Rec, as a recommender of pages."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from recgym.data import History
from recgym.envs.agent4rec.actions import RANKED_ACTIONS, Actions
from recgym.envs.agent4rec.base_ranker import BaseRanker
from recgym.envs.agent4rec.board import Board
from recgym.envs.core import ONE_LANE
from recgym.policies.trained import TrainedPolicy
from recgym.utils.checks import InputError


class PagePolicy(TrainedPolicy):
    family, base_class = "Agent4Rec", BaseRanker

    def recommend(
        self, history: Iterable[Any] | Mapping[Any, float], visit: Sequence[Mapping[Any, int]] = ()
    ) -> list[Any]:
        """The next page for anyone, in the data's own item ids.

        Args:
            history: The items that they have had, oldest first, or a mapping from those to 1-5 ratings.
            visit: For each page shown so far, a mapping from its items to their stars, with 0 for a skip.
        """
        pages, size = self.shape["pages"], self.shape["page_size"]
        if len(visit) >= pages or any(not isinstance(p, Mapping) or len(p) != size for p in visit):
            shape = f"fewer than {pages} pages, each a dict of {size} items and their stars"
            raise InputError(f"visit must be a list of {shape}")
        actions = self._actions
        actions.board.start(ONE_LANE, [History(*self._indexed("history", history))])
        actions.start(ONE_LANE)
        for page in visit:
            items, stars = self._indexed("a page", page, lowest=0)
            actions.board.record(ONE_LANE, items[None], np.nan_to_num(stars).round()[None])
        items = actions.pages(ONE_LANE, self.act(actions.observe(ONE_LANE)))
        return [self.item_ids[item] for item in items[actions.board.fresh(ONE_LANE, items)]]

    @property
    def _spaces(self) -> tuple[spaces.Dict, spaces.Space]:
        return self._actions.observation_space, self._actions.space

    @cached_property
    def _actions(self) -> Actions:
        return RANKED_ACTIONS[self.action](Board(self.base.facts, 1, **self.shape), self.base)
