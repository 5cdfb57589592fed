"""The audit: how far a simulated user can be trusted, measured against real test rows."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgym.experiments.checks import NOT_MEASURED, Check
from recgym.experiments.families import family_of
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import Folder
from recgym.experiments.output.sections import Rows, Section, rows_to_json
from recgym.experiments.output.storing import stored
from recgym.utils.checks import InputError, flag
from recgym.utils.estimates import Estimate


@dataclass(repr=False, eq=False, kw_only=True)
class Audit(Result):
    """`seconds` leave out loading and fitting the user that is audited."""

    checks: dict[str, Estimate]  # those with a target, and the simulated user's other metrics
    evidence: list[Section]
    targets: Mapping[str, Check]
    users: int
    known_share: float  # of each history, to the simulated user

    @property
    def verdicts(self) -> dict[str, str]:
        """`"pass"` or `"fail"`, with `", within noise"` if the interval spans the target; or `"not measured"`."""
        return {name: check.verdict(self.checks.get(name)) for name, check in self.targets.items()}

    @property
    def failed(self) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if verdict.startswith("fail")]

    @property
    def title(self) -> str:
        return f"Audit of {self.env_id}"

    def sections(self) -> list[Section]:
        rows: Rows = {
            name: {
                "The user": self.targets[name].question,
                "Measured": self.checks.get(name, np.nan),
                "Target": f"{self.targets[name].relation} {self.targets[name].target:g}",
                "Verdict": verdict,
            }
            for name, verdict in self.verdicts.items()
        }
        counts = Counter(verdict.partition(",")[0] for verdict in self.verdicts.values())
        note = f"{counts['pass']} pass and {counts['fail']} fail."
        if unsure := sum("noise" in verdict for verdict in self.verdicts.values()):
            note += f" Of the verdicts, {unsure} could go the other way with more users."
        if counts[NOT_MEASURED]:
            note += f" {counts[NOT_MEASURED]} cannot be measured with this user model or this log."
        return [*self.evidence, Section("Verdicts", rows, note)]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "users": self.users,
            "known_share": self.known_share,
            "checks": {name: estimate.to_json() for name, estimate in self.checks.items()},
            "verdicts": self.verdicts,
            "tables": {section.title: rows_to_json(section.rows) for section in self.evidence},
        }


@stored()
def audit(
    env_id: str,
    *,
    full: bool = False,
    users: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    ray_address: str | None = None,
    out: Folder | None = None,
    **settings: Any,
) -> Audit:
    """Score the simulated user against evaluation users' real test rows, beside controls.

    Args:
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        full: For Agent4Rec, add the slow checks, which fit every built-in ranker and two more reward models. For AFL,
            draw five sets of candidates per user. For AgentCF, set nine items against each test item instead of three.
        users: How many users are asked: by default 300 for Agent4Rec, 120 for AFL and 200 for AgentCF.
        seed: Of the items asked about, and of the users' luck.
        workers, ray_address, out: As for `evaluate`.
        settings: The environment's arguments, as for `gym.make`.
    """
    if settings.keys() & {"adverts", "reward"}:
        raise InputError("the audit asks plain questions and pays no reward; leave out adverts and reward")
    family, full = family_of(env_id), flag("full", full)
    simulation = family.simulation(env_id, settings, seed)
    simulation.users(users, None)
    dataset = simulation.dataset

    started = time.perf_counter()
    found = family.examine(simulation, users, full)
    about = simulation.about()
    about["notes"] += found.notes
    return Audit(
        **about,
        seconds=time.perf_counter() - started,
        visits=found.visits,
        checks={name: estimate for part in found.parts for name, estimate in part.checks.items()},
        targets={name: check for name, check in family.checks.items() if full or not check.full},
        evidence=[section for part in found.parts for section in part.sections],
        users=found.users,
        known_share=len(dataset.known) / len(dataset.rows),
    )
