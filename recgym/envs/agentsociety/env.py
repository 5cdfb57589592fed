"""The challenge's two tracks as Gymnasium environments, single and vector."""

from copy import deepcopy

import numpy as np

from recgym.data.platform import InteractionTool
from recgym.data.platform.records import Record
from recgym.envs.agentsociety.core import ChallengeCore, RankCore, ReviewCore
from recgym.envs.single import SingleEnv
from recgym.envs.vector import NativeVectorEnv


class _ChallengeEnv(SingleEnv[ChallengeCore]):
    """One step makes a query, or answers. The answer terminates the episode; it is never truncated.

    docs/agentsociety.md describes the spaces, rewards and arguments.
    """

    @property
    def task(self) -> Record:
        """The episode's, in the challenge's form."""
        return deepcopy(self.core.sitting(0).task.given)

    @property
    def interaction_tool(self) -> InteractionTool:
        """The episode's. Its calls count against the budget."""
        return self.core.sitting(0).tool

    def action_masks(self) -> np.ndarray:
        """True for the actions that have not been used."""
        return self.core.action_masks()[0]


class _ChallengeVectorEnv(NativeVectorEnv):
    core: ChallengeCore

    @property
    def tasks(self) -> list[Record]:
        return [deepcopy(self.core.sitting(lane).task.given) for lane in self.core.lanes.tolist()]

    @property
    def interaction_tools(self) -> list[InteractionTool]:
        return [self.core.sitting(lane).tool for lane in self.core.lanes.tolist()]

    def action_masks(self) -> np.ndarray:
        return self.core.action_masks()


class ReviewEnv(_ChallengeEnv):
    core_class = ReviewCore


class RankEnv(_ChallengeEnv):
    core_class = RankCore


class ReviewVectorEnv(_ChallengeVectorEnv):
    core_class = ReviewCore


class RankVectorEnv(_ChallengeVectorEnv):
    core_class = RankCore
