"""The Agentic Feedback Loop: propose candidates to a user, who accepts one or says why not."""

from recgym.envs.afl.core import AFLCore
from recgym.envs.afl.env import AFLEnv, AFLVectorEnv

__all__ = ["AFLCore", "AFLEnv", "AFLVectorEnv"]
