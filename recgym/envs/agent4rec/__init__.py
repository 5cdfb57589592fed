"""Agent4Rec: show a user pages of recommendations until they leave."""

from recgym.envs.agent4rec.core import Agent4RecCore
from recgym.envs.agent4rec.env import Agent4RecEnv, Agent4RecVectorEnv

__all__ = ["Agent4RecCore", "Agent4RecEnv", "Agent4RecVectorEnv"]
