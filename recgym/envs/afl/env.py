"""AFL as a Gymnasium environment, single and vector."""

import numpy as np

from recgym.envs.afl.core import AFLCore
from recgym.envs.single import SingleEnv
from recgym.envs.vector import NativeVectorEnv


class AFLEnv(SingleEnv[AFLCore]):
    """One step proposes a candidate, as its place or as `(place, rationale)`. The user accepts, or says why not.

    An episode terminates on acceptance or after the last round; it is never truncated.
    docs/afl.md describes the spaces, rewards and arguments.
    """

    core_class = AFLCore

    def action_masks(self) -> np.ndarray:
        """True for the candidates that have not been rejected."""
        return self.core.action_masks()[0]


class AFLVectorEnv(NativeVectorEnv):
    core_class = AFLCore
    core: AFLCore

    def action_masks(self) -> np.ndarray:
        return self.core.action_masks()
