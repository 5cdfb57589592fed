"""The user agent of the Agentic Feedback Loop (arXiv 2410.20027), who accepts a proposal or says why not."""

from recgym.agents.afl.distilled import DistilledUser
from recgym.agents.afl.protocol import Proposals, UserModel, Verdicts
from recgym.agents.afl.user import LLMUser
from recgym.models.wishes import Wishes

__all__ = ["DistilledUser", "LLMUser", "Proposals", "UserModel", "Verdicts", "Wishes"]
