"""Policies by name."""

import os
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, cast

from recgym.models import (
    BM25,
    GMF,
    MF,
    MLP,
    NCF,
    Caser,
    ContentBased,
    GRU4Rec,
    ItemKNN,
    LightGCN,
    MultVAE,
    Popularity,
    RandomScores,
    Ranker,
    SASRec,
    TopRated,
)
from recgym.policies.afl import FeedbackAgent, RecAgent
from recgym.policies.agent4rec.online import OnlineSASRec
from recgym.policies.agentcf import AgentCF, LLMRank
from recgym.policies.agentsociety.challenge import Agent
from recgym.policies.agentsociety.contestant import Contestant
from recgym.policies.agentsociety.heuristics import HEURISTICS
from recgym.policies.agentsociety.winners import RankAgent, ReviewAgent
from recgym.policies.protocol import InteractivePolicy, Policy
from recgym.utils.checks import InputError, one_of

RANKERS: dict[str, Callable[[], Ranker]] = {
    "random": RandomScores,
    "pop": Popularity,
    "toprated": TopRated,
    "content": ContentBased,
    "itemknn": ItemKNN,
    "mf": MF,
    "lightgcn": LightGCN,
    "multvae": MultVAE,
    "sasrec": SASRec,
}
BuiltIn = Mapping[str, Callable[..., Any]]
AGENT4REC_POLICIES: BuiltIn = {**RANKERS, "gru4rec": GRU4Rec, "caser": Caser, "sasrec-online": OnlineSASRec}
_AGENTS: BuiltIn = {"rec-agent": RecAgent, "afl": FeedbackAgent}  # `afl+caser` gives one another base
_NEXT_ITEM: BuiltIn = {**RANKERS, **{kind.__name__.lower(): kind.for_cases for kind in (SASRec, GRU4Rec, Caser)}}
AFL_POLICIES: BuiltIn = {**_NEXT_ITEM, **_AGENTS}
AGENTCF_POLICIES: BuiltIn = {
    **_NEXT_ITEM,
    "bm25": BM25,
    "llmrank": LLMRank,
    "agentcf": AgentCF,
    "agentcf-r": partial(AgentCF, recall=True),
    "agentcf-h": partial(AgentCF, history=True),
}
REVIEW_POLICIES: BuiltIn = {**HEURISTICS, "agent": ReviewAgent}
RANK_POLICIES: BuiltIn = {**_NEXT_ITEM, "bm25": BM25, "gmf": GMF, "mlp": MLP, "ncf": NCF, "agent": RankAgent}
PolicySpec = str | os.PathLike[str] | Policy | Callable[[], Policy] | type[Agent]
PolicySpecs = PolicySpec | Sequence[PolicySpec] | Mapping[str, PolicySpec]


def load_policies(specs: PolicySpecs, built_in: BuiltIn = AGENT4REC_POLICIES) -> dict[str, Policy]:
    """Named policies from built-in names, folders, `module:name` paths, classes or objects, or a mapping to those."""
    if not isinstance(specs, Mapping):
        listed: list[Any] = list(specs) if isinstance(specs, list | tuple) else [specs]
        names = [str(spec) if isinstance(spec, str | os.PathLike) else _name(spec) for spec in listed]
        if len(set(names)) < len(names):
            raise InputError(f"two policies have the same name in {names}; list each once, or name them in a dict")
        specs = dict(zip(names, listed, strict=True))
    if not specs:
        raise InputError("give at least one policy")
    return {name: _load(name, spec, built_in) for name, spec in specs.items()}


def _is_path(spec: str) -> bool:
    return Path(spec).exists() or len(Path(spec).parts) > 1


def _name(thing: object) -> str:
    return getattr(thing, "__name__", type(thing).__name__)


def _load(name: str, spec: object, built_in: BuiltIn) -> Policy:
    agent, _, base = spec.partition("+") if isinstance(spec, str) else ("", "", "")
    if base and agent in built_in.keys() & _AGENTS.keys():
        return built_in[agent](None if base == "none" else _load(name, base, built_in))
    if isinstance(spec, os.PathLike) or (isinstance(spec, str) and spec not in built_in and _is_path(spec)):
        from recgym.policies.loading import load_policy  # Stable-Baselines3 is slow to import

        return load_policy(spec)
    if isinstance(spec, str) and ":" in spec:
        try:
            spec = pkgutil.resolve_name(spec)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"could not load the policy {spec!r}: {error}") from error
    elif isinstance(spec, str):
        if not built_in:
            raise InputError(f"this environment has no built-in policies; give your own, or module:name, for {spec!r}")
        spec = built_in[one_of("a policy that is no folder or module:name", spec, built_in)]
    if isinstance(spec, Agent):
        raise InputError(f"give the class {type(spec).__name__} itself: a new agent is made for each task")
    if isinstance(spec, type) and issubclass(spec, Agent):
        if "agent" not in built_in:
            raise InputError(f"{name} is an agent for the AgentSociety environments")
        return cast(Policy, Contestant(spec))  # only their simulation meets one
    if isinstance(spec, type) or (callable(spec) and not isinstance(spec, Ranker | InteractivePolicy)):
        try:
            spec = spec()
        except TypeError as error:
            raise InputError(f"the policy {name} could not be made without arguments: {error}") from error
    if not isinstance(spec, Ranker | InteractivePolicy):
        raise InputError(f"the policy {name} needs a method score(histories, candidates) or act(observations, words)")
    return spec
