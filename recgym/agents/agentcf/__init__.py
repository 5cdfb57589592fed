"""AgentCF's simulated user: an agent of the society, grounded by the reward model."""

from recgym.agents.agentcf.protocol import Choices, Offers, UserModel
from recgym.agents.agentcf.user import DistilledUser, LLMUser

__all__ = ["Choices", "DistilledUser", "LLMUser", "Offers", "UserModel"]
