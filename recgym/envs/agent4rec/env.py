"""Agent4Rec as a Gymnasium environment, single and vector."""

from typing import Any

from recgym.agents.agent4rec import LLMUser
from recgym.envs.agent4rec.core import Agent4RecCore
from recgym.envs.single import SingleEnv
from recgym.envs.vector import NativeVectorEnv
from recgym.utils.checks import InputError, text

_MAX_QUESTION_CHARACTERS = 2000


class Agent4RecEnv(SingleEnv[Agent4RecCore]):
    """One step shows a page. The user judges each item, watches and rates some, and stays or leaves.

    An episode terminates when the user leaves or has seen the last page; it is never truncated.
    docs/agent4rec.md describes the spaces, rewards and arguments.
    """

    core_class = Agent4RecCore

    def feelings(self) -> list[str]:
        """The user's feelings about the last page, worded by the language model."""
        user, visit = self._speaker()
        return user.voice.feelings(visit) if visit.pages else []

    def ask(self, question: str) -> str:
        """Put a free question to the user, during or after a visit."""
        user, visit = self._speaker()
        return user.voice.answer(visit, text("the question", question, _MAX_QUESTION_CHARACTERS))

    def _speaker(self) -> tuple[LLMUser, Any]:
        if not isinstance(self.core.user_model, LLMUser):
            raise InputError('only the user models "llm" and "reasoning" can be asked')
        if self.core.visits[0] is None:
            raise InputError("there is nobody to ask yet; call reset() first")
        return self.core.user_model, self.core.visits[0]


class Agent4RecVectorEnv(NativeVectorEnv):
    core_class = Agent4RecCore
