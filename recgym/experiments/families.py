"""What `evaluate`, `train`, `audit` and `study` need to know of each family of environments."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from recgym.envs.registration import core_recipe
from recgym.experiments.afl import auditing as afl_auditing
from recgym.experiments.afl.paper import paper as afl_paper
from recgym.experiments.afl.simulation import LoopSimulation
from recgym.experiments.agent4rec import auditing, studies
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agentcf import auditing as agentcf_auditing
from recgym.experiments.agentcf import studies as agentcf_studies
from recgym.experiments.agentcf.propagation import propagation
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.experiments.agentsociety import auditing as challenge_auditing
from recgym.experiments.agentsociety.agreement import correlation, mixture
from recgym.experiments.agentsociety.augmentation import augmentation
from recgym.experiments.agentsociety.simulation import RankSimulation, ReviewSimulation
from recgym.experiments.checks import Check, Examination
from recgym.experiments.outcome import Design
from recgym.experiments.outside import OutsideSimulation
from recgym.experiments.simulation import Simulation
from recgym.policies.registry import (
    AFL_POLICIES,
    AGENT4REC_POLICIES,
    AGENTCF_POLICIES,
    RANK_POLICIES,
    REVIEW_POLICIES,
    BuiltIn,
)
from recgym.utils.checks import InputError


class Family(NamedTuple):
    simulation: type[Simulation]
    policies: BuiltIn
    compared: tuple[str, ...]  # by default
    actions: tuple[str, ...]  # that policies can be trained to take
    smoother_rewards: Mapping[str, str]  # with the same mean and less noise, for learning on the distilled user
    examine: Callable[[Any, int | None, bool], Examination]  # from a simulation, a number of users, and `full`
    checks: Mapping[str, Check]
    studies: Mapping[str, Design]
    baseline: str = "sasrec"  # that a trained policy is set against


_AGREEMENT = {"correlation": Design(correlation, "llm"), "mixture": Design(mixture, "llm")}
_FAMILIES = (
    Family(
        PageSimulation,
        AGENT4REC_POLICIES,
        ("random", "pop", "mf", "sasrec"),
        ("steer", "query", "choice"),
        {"watched": "expected_watched"},
        auditing.examine,
        auditing.CHECKS,
        studies.STUDIES,
    ),
    Family(
        LoopSimulation,
        AFL_POLICIES,
        ("random", "pop", "sasrec", "rec-agent", "afl"),
        ("candidate",),
        {},
        afl_auditing.examine,
        afl_auditing.CHECKS,
        {"paper": Design(afl_paper, "llm")},
    ),
    Family(
        ShelfSimulation,
        AGENTCF_POLICIES,
        ("random", "pop", "sasrec", "llmrank", "agentcf"),
        ("scores",),
        {"liking": "expected_liking"},
        agentcf_auditing.examine,
        agentcf_auditing.CHECKS,
        {
            "paper": Design(agentcf_studies.paper, "llm"),
            "ablation": Design(agentcf_studies.ablation, "llm"),
            "propagation": Design(propagation, "llm"),
        },
    ),
    Family(
        ReviewSimulation,
        REVIEW_POLICIES,
        ("mean", "agent"),
        ("candidate",),
        {},
        challenge_auditing.examine,
        challenge_auditing.REVIEW_CHECKS,
        _AGREEMENT,
        baseline="mean",
    ),
    Family(
        RankSimulation,
        RANK_POLICIES,
        ("pop", "itemknn", "agent"),
        ("candidate",),
        {},
        challenge_auditing.examine,
        challenge_auditing.RANK_CHECKS,
        _AGREEMENT | {"augmentation": Design(augmentation, "distilled")},
    ),
)


def family_of(env_id: str, outside: bool = False) -> Family:
    """An environment from `outside` the package can only be evaluated."""
    name = core_recipe(env_id, {})[0].family
    family = next((family for family in _FAMILIES if family.simulation.family == name), None)
    if family is None and not outside:
        raise InputError(f"{env_id} is not built in, so it has no audit, studies or training; use make_sb3_env")
    return family or Family(OutsideSimulation, {}, (), (), {}, NotImplemented, {}, {})
