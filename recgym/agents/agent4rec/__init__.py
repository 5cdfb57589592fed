"""Agent4Rec's simulated user (Zhang et al., 2024), who browses pages of recommendations."""

from recgym.agents.agent4rec.dynamics import Dynamics
from recgym.agents.agent4rec.protocol import Arrival, Interview, Pages, Reactions, UserModel
from recgym.agents.agent4rec.readouts import READOUTS
from recgym.agents.agent4rec.user import LLMUser

__all__ = ["READOUTS", "Arrival", "Dynamics", "Interview", "LLMUser", "Pages", "Reactions", "UserModel"]
