"""The AgentSociety Challenge: query a review platform, then write a user's review or rank its candidates."""

from recgym.envs.agentsociety.core import Answer, ChallengeCore
from recgym.envs.agentsociety.env import RankEnv, RankVectorEnv, ReviewEnv, ReviewVectorEnv

__all__ = ["Answer", "ChallengeCore", "RankEnv", "RankVectorEnv", "ReviewEnv", "ReviewVectorEnv"]
