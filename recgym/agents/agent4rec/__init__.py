"""Agent4Rec's simulated user (Zhang et al., 2024), who browses pages of recommendations."""

from recgym.agents.agent4rec.distilled import DistilledUser
from recgym.agents.agent4rec.distilling import distil
from recgym.agents.agent4rec.dynamics import Dynamics
from recgym.agents.agent4rec.protocol import Arrival, Pages, Reactions, UserModel
from recgym.agents.agent4rec.readouts import READOUTS, readout_for
from recgym.agents.agent4rec.user import LLMUser

__all__ = [
    "READOUTS",
    "Arrival",
    "DistilledUser",
    "Dynamics",
    "LLMUser",
    "Pages",
    "Reactions",
    "UserModel",
    "distil",
    "readout_for",
]
