"""A policy trained on AFL, as a chooser among candidates."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from recgym.data.cases import padded
from recgym.envs.afl.board import Board
from recgym.envs.base_recommender import BaseRecommender
from recgym.envs.core import ONE_LANE
from recgym.models.wishes import Wishes
from recgym.policies.trained import TrainedPolicy
from recgym.utils.checks import InputError


class ProposalPolicy(TrainedPolicy):
    family, base_class = "AFL", BaseRecommender

    def recommend(self, history: Iterable[Any], candidates: Iterable[Any], rejected: Iterable[Any] = ()) -> Any:
        """The next proposal for anyone. All items are the data's own ids.

        Args:
            history: The items that they have had, oldest first.
            candidates: As many distinct items as it was trained on: 20 by default.
            rejected: The candidates that they have turned down. The policy takes it that they gave no reason.
        """
        had, offered, refused = (
            self._indexed(*given)[0]
            for given in (("history", history), ("candidates", candidates), ("rejected", rejected))
        )
        if not len(had) or len(offered) != self.shape["candidates"]:
            found = f"got {len(had)} and {len(offered)}"
            raise InputError(f"give some history and {self.shape['candidates']} distinct candidates; {found}")
        if len(strangers := np.setdiff1d(refused, offered)):
            raise InputError(f"the rejected item {self.item_ids[strangers[0]]!r} is not among the candidates")
        if len(refused) >= self.shape["rounds"]:
            raise InputError(f"the policy plays {self.shape['rounds']} rounds, and {len(refused)} items were rejected")
        board = self._board
        board.start(ONE_LANE, padded(had)[None], offered[None])
        for item in refused:
            board.record(ONE_LANE, np.flatnonzero(offered == item), np.array([False]), np.array([""]), Wishes.none(1))
        return self.item_ids[offered[self.act(board.observe(ONE_LANE))[0]]]

    @property
    def _spaces(self) -> tuple[spaces.Dict, spaces.Space]:
        return self._board.observation_space, spaces.Discrete(self.shape["candidates"])

    @cached_property
    def _board(self) -> Board:
        return Board(self.base, 1, self.shape["rounds"], self.shape["candidates"])
