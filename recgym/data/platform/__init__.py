"""The AgentSociety Challenge's platform: records of users, items and reviews in a database, and tasks about them."""

from recgym.data.platform.store import Platform
from recgym.data.platform.tool import BudgetError, InteractionTool

__all__ = ["BudgetError", "InteractionTool", "Platform"]
