"""The simulated users who supply the AgentSociety Challenge's second ground truth."""

from recgym.agents.agentsociety.chooser import LLMChooser
from recgym.agents.agentsociety.protocol import DistilledUser, Question, UserModel
from recgym.agents.agentsociety.reviewer import LLMReviewer

__all__ = ["DistilledUser", "LLMChooser", "LLMReviewer", "Question", "UserModel"]
