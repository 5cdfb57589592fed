"""Gymnasium environments in which LLM-simulated users react to a recommender."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from recgym.agents.agent4rec import Dynamics
    from recgym.data import Dataset
    from recgym.experiments.evaluation import evaluate

__all__ = ["Dataset", "Dynamics", "evaluate"]

# Public names load on first use, which keeps `import recgym` light.
_HOMES = {"Dataset": "data", "Dynamics": "agents.agent4rec", "evaluate": "experiments.evaluation"}

ENVIRONMENTS = {
    "Agent4Rec-ML1M-v0": {"data": "ml-1m"},
    "Agent4Rec-ML100K-v0": {"data": "ml-100k"},
    "Agent4Rec-Demo-v0": {"data": "demo"},
    "Agent4Rec-v0": {},
}
for _id, _kwargs in ENVIRONMENTS.items():
    gymnasium.register(_id, entry_point="recgym.envs.agent4rec:Agent4RecEnv", kwargs=_kwargs)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recgym' has no attribute {name!r}")
    return getattr(import_module(f"recgym.{_HOMES[name]}"), name)
