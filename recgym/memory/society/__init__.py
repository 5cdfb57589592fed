"""AgentCF's user and item agents, whose memories both its simulated user and its recommenders read."""

from recgym.memory.society.agents import ItemAgent, Pair, UserAgent
from recgym.memory.society.society import Society
from recgym.memory.society.training import Recipe, Trainer
from recgym.memory.society.wording import Description, Profile

__all__ = ["Description", "ItemAgent", "Pair", "Profile", "Recipe", "Society", "Trainer", "UserAgent"]
