"""Agent4Rec's audit."""

from recgym.experiments.agent4rec.auditing.examination import CHECKS, examine

__all__ = ["CHECKS", "examine"]
