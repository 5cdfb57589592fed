"""AgentCF as a Gymnasium environment, single and vector."""

from recgym.envs.agentcf.core import AgentCFCore
from recgym.envs.single import SingleEnv
from recgym.envs.vector import NativeVectorEnv
from recgym.memory.society import Society


class AgentCFEnv(SingleEnv[AgentCFCore]):
    """One step scores a shelf of items for a visitor, who takes one of the best. Then user and item agent reflect.

    An episode terminates after the last visitor; it is never truncated.
    docs/agentcf.md describes the spaces, rewards and arguments.
    """

    core_class = AgentCFCore

    @property
    def society(self) -> Society:
        """A copy of the society as it is now, with this episode's changes."""
        return self.core.societies[0].fork()


class AgentCFVectorEnv(NativeVectorEnv):
    core_class = AgentCFCore
    core: AgentCFCore

    @property
    def societies(self) -> list[Society]:
        return [society.fork() for society in self.core.societies]
