"""A policy trained on AgentCF, as a ranker of ten candidates."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from recgym.data.cases import padded
from recgym.data.samples import SHELF
from recgym.envs.agentcf.board import Board
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import ONE_LANE
from recgym.policies.trained import TrainedPolicy
from recgym.utils.checks import InputError


class ShelfPolicy(TrainedPolicy):
    family, base_class = "AgentCF", BaseRecommender

    def recommend(self, history: Iterable[Any], candidates: Iterable[Any]) -> list[Any]:
        """Ten distinct candidates, best first, for anyone's history, oldest first. All are the data's own ids."""
        had, shelf = self._indexed("history", history)[0], self._indexed("candidates", candidates)[0]
        if not len(had) or len(shelf) != SHELF:
            raise InputError(f"give some history and {SHELF} distinct candidates; got {len(had)} and {len(shelf)}")
        board = self._board
        board.start(ONE_LANE, shelf, np.array(0), padded(had))
        return [self.item_ids[item] for item in board.best(ONE_LANE, self.act(board.observe(ONE_LANE)))[0]]

    @property
    def _spaces(self) -> tuple[spaces.Dict, spaces.Space]:
        return self._board.observation_space, self._board.action_space

    @cached_property
    def _board(self) -> Board:
        return Board(self.base, 1, self.shape["visitors"])
