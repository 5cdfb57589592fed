"""Agents for the AgentSociety Challenge, and the classes that one written for it imports."""

from recgym.policies.agentsociety.challenge import (
    LLMBase,
    MemoryDILU,
    PlanningBase,
    ReasoningBase,
    RecommendationAgent,
    SimulationAgent,
)

__all__ = ["LLMBase", "MemoryDILU", "PlanningBase", "ReasoningBase", "RecommendationAgent", "SimulationAgent"]
