"""The audit's parts in order, and its verdicts."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from recgym.experiments.auditing import pages, stars, taste, traits
from recgym.experiments.auditing.alignment import opinions
from recgym.experiments.auditing.checks import CHECKS, NOT_MEASURED
from recgym.experiments.auditing.questions import draw_samples
from recgym.experiments.auditing.ranking import Contest
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import Folder
from recgym.experiments.output.sections import Rows, Section, rows_to_json
from recgym.experiments.output.storing import stored
from recgym.experiments.simulation import Simulation
from recgym.policies import load_policies
from recgym.utils.checks import InputError, flag
from recgym.utils.estimates import Estimate

DEFAULT_USERS = 300
_EXAMPLE_VISITS = 8
_UNVALIDATED = (
    "A rating log has no impressions, exits or satisfaction. So nothing here validates how much a user watches, when "
    "they leave, their satisfaction and complaints, or their response to adverts: those follow assumed rules."
)


@dataclass(repr=False, eq=False, kw_only=True)
class Audit(Result):
    """`seconds` leave out loading and fitting the user that is audited."""

    checks: dict[str, Estimate]  # those with a target, and the simulated user's other metrics
    evidence: list[Section]
    full: bool
    users: int
    known_share: float  # of each history, to the simulated user

    @property
    def verdicts(self) -> dict[str, str]:
        """`"pass"` or `"fail"`, with `", within noise"` if the interval spans the target; or `"not measured"`."""
        return {name: c.verdict(self.checks.get(name)) for name, c in CHECKS.items() if self.full or not c.full}

    @property
    def failed(self) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if verdict.startswith("fail")]

    @property
    def title(self) -> str:
        return f"Audit of {self.env_id}"

    def sections(self) -> list[Section]:
        rows: Rows = {
            name: {
                "The user": CHECKS[name].question,
                "Measured": self.checks.get(name, np.nan),
                "Target": f"{CHECKS[name].relation} {CHECKS[name].target:g}",
                "Verdict": verdict,
            }
            for name, verdict in self.verdicts.items()
        }
        counts = Counter(verdict.partition(",")[0] for verdict in self.verdicts.values())
        note = f"{counts['pass']} pass and {counts['fail']} fail. The targets are set for MovieLens-1M."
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
    out: Folder | None = None,
    **settings: Any,
) -> Audit:
    """Score the simulated user against evaluation users' real test rows, beside controls.

    Args:
        env_id: A registered id, such as `"Agent4Rec-ML1M-v0"`.
        full: Add the slow checks, which fit every built-in ranker and two more reward models.
        users: How many users are asked: 300 by default. The slow checks take two thirds or a third of them.
        seed: Of the items asked about, and of the users' luck.
        out: A new or empty folder to store the run in.
        settings: The environment's arguments, as for `gym.make`.
    """
    if settings.keys() & {"adverts", "reward"}:
        raise InputError("the audit asks about plain pages and counts items watched; leave out adverts and reward")
    full, simulation = flag("full", full), Simulation(env_id, settings, seed)
    asked = simulation.users(users, DEFAULT_USERS)
    samples = draw_samples(simulation.dataset, asked, simulation.seed)
    if len(samples) < 2:
        raise InputError(f"the audit needs at least 2 users with test rows, and found {len(samples)}")

    started = time.perf_counter()
    judged = opinions(simulation, samples)
    parts = [taste.alignment(judged), stars.ratings(simulation, asked)]
    parts += [pages.position(simulation, samples), pages.picks(simulation, samples)]
    if full:
        third = max(len(samples) // 3, 2)
        contest = Contest(simulation, asked[: 2 * third])
        visits = contest.visits
        parts += [taste.calibration(judged), contest.order(), traits.by_tier(simulation.dataset, visits.values())]
        parts += [contest.reward_swap(), contest.robustness(third)]
        parts += [taste.hidden_titles(simulation, samples, judged, third), taste.time_split(simulation, asked[:third])]
    else:
        simulation.fit(examples := load_policies("pop"))
        visits = simulation.visit(examples, asked[:_EXAMPLE_VISITS])

    about, known_share = simulation.about(), len(simulation.dataset.known) / len(simulation.dataset.rows)
    about["notes"] += [f"{len(samples):,} users, who know {known_share:.0%} of their history.", _UNVALIDATED]
    return Audit(
        **about,
        seconds=time.perf_counter() - started,
        visits=visits,
        checks={name: estimate for part in parts for name, estimate in part.checks.items()},
        evidence=[section for part in parts for section in part.sections],
        full=full,
        users=len(samples),
        known_share=known_share,
    )
