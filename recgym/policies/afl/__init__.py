"""Policies for AFL alone."""

from recgym.policies.afl.llm_agents import FeedbackAgent, RecAgent
from recgym.policies.afl.next_best import NextBest

__all__ = ["FeedbackAgent", "NextBest", "RecAgent"]
