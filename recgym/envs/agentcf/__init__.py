"""AgentCF: offer items to users who choose, after which the memories of both user and item change."""

from recgym.envs.agentcf.core import AgentCFCore
from recgym.envs.agentcf.env import AgentCFEnv, AgentCFVectorEnv

__all__ = ["AgentCFCore", "AgentCFEnv", "AgentCFVectorEnv"]
