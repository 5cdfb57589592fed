"""The audit: how far a simulated user can be trusted, measured against real test rows."""

from recgym.experiments.auditing.audit import Audit, audit

__all__ = ["Audit", "audit"]
