"""Whatever acts in an environment. Policies see public rows and observations, never `info` or the user's insides."""

from recgym.policies.protocol import InteractivePolicy, Policy
from recgym.policies.registry import RANKERS, load_policies

__all__ = ["RANKERS", "InteractivePolicy", "Policy", "load_policies"]
