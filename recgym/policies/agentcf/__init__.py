"""The recommenders of AgentCF's main table that read text."""

from recgym.policies.agentcf.rankers import AgentCF, LLMRank

__all__ = ["AgentCF", "LLMRank"]
