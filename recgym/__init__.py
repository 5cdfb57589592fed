"""Gymnasium environments in which LLM-simulated users react to a recommender."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import gymnasium

if TYPE_CHECKING:
    from recgym.agents.agent4rec import Dynamics
    from recgym.data import Dataset, load_dataset
    from recgym.data.platform import InteractionTool
    from recgym.envs.agent4rec.wrappers import Sponsored
    from recgym.envs.core import Core
    from recgym.envs.registration import register
    from recgym.envs.sb3 import make_sb3_env
    from recgym.experiments.audit import audit
    from recgym.experiments.describing import describe
    from recgym.experiments.evaluation import evaluate
    from recgym.experiments.output.report import report
    from recgym.experiments.output.runs import load_run
    from recgym.experiments.rerun import run
    from recgym.experiments.study import study
    from recgym.experiments.training import train
    from recgym.memory.society import Society
    from recgym.policies.afl import FeedbackAgent, RecAgent
    from recgym.policies.agentcf import AgentCF
    from recgym.policies.agentsociety import RecommendationAgent, SimulationAgent
    from recgym.policies.loading import load_policy
    from recgym.utils.checks import InputError

__all__ = [
    "AgentCF",
    "Core",
    "Dataset",
    "Dynamics",
    "FeedbackAgent",
    "InputError",
    "InteractionTool",
    "RecAgent",
    "RecommendationAgent",
    "SimulationAgent",
    "Society",
    "Sponsored",
    "audit",
    "describe",
    "evaluate",
    "load_dataset",
    "load_policy",
    "load_run",
    "make_sb3_env",
    "register",
    "report",
    "run",
    "study",
    "train",
]

# Public names load on first use, which keeps `import recgym` light.
_HOMES = {
    "AgentCF": "policies.agentcf",
    "Core": "envs.core",
    "Dataset": "data",
    "Dynamics": "agents.agent4rec",
    "FeedbackAgent": "policies.afl",
    "InputError": "utils.checks",
    "InteractionTool": "data.platform",
    "RecAgent": "policies.afl",
    "RecommendationAgent": "policies.agentsociety",
    "SimulationAgent": "policies.agentsociety",
    "Society": "memory.society",
    "Sponsored": "envs.agent4rec.wrappers",
    "audit": "experiments.audit",
    "describe": "experiments.describing",
    "load_dataset": "data",
    "evaluate": "experiments.evaluation",
    "load_policy": "policies.loading",
    "load_run": "experiments.output.runs",
    "make_sb3_env": "envs.sb3",
    "register": "envs.registration",
    "report": "experiments.output.report",
    "run": "experiments.rerun",
    "study": "experiments.study",
    "train": "experiments.training",
}

ENVIRONMENTS: dict[str, dict[str, Any]] = {
    "Agent4Rec-ML1M-v0": {"data": "ml-1m"},
    "Agent4Rec-ML100K-v0": {"data": "ml-100k"},
    "Agent4Rec-Demo-v0": {"data": "demo"},
    "Agent4Rec-v0": {},
    "AFL-LastFM-v0": {"data": "lastfm"},
    "AFL-ML1M-v0": {"data": "ml-1m"},
    "AFL-ML100K-v0": {"data": "ml-100k"},
    "AFL-Demo-v0": {"data": "demo"},
    "AFL-v0": {},
    "AgentCF-CDs-v0": {"data": "cds"},
    "AgentCF-ML1M-v0": {"data": "ml-1m", "size": 500},
    "AgentCF-Demo-v0": {"data": "demo", "size": 50},
    "AgentCF-v0": {},
    "AgentSociety-Review-v0": {"data": "demo"},
    "AgentSociety-Rank-v0": {"data": "demo"},
}
for _id, _kwargs in ENVIRONMENTS.items():
    _family, _variant, *_ = _id.split("-")
    _classes = f"recgym.envs.{_family.lower()}:{_variant if _family == 'AgentSociety' else _family}"
    gymnasium.register(_id, f"{_classes}Env", vector_entry_point=f"{_classes}VectorEnv", kwargs=_kwargs)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recgym' has no attribute {name!r}")
    return getattr(import_module(f"recgym.{_HOMES[name]}"), name)
