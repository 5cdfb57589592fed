"""The audit of the challenge: how near the simulated ground truth is to the real one."""

import numpy as np

from recgym.data.platform.task_files import CANDIDATES, REVIEW
from recgym.experiments.agentsociety.simulation import ChallengeSimulation
from recgym.experiments.checks import Check, Examination, Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.policies import load_policies
from recgym.policies.registry import RANK_POLICIES, REVIEW_POLICIES
from recgym.utils.checks import InputError
from recgym.utils.estimates import mean_of

_TASKS = 100
REVIEW_CHECKS = {
    "stars_gap": Check("Gives as many stars as real users do, on average", "at most", 0.25),
    "own_review": Check("Writes more like the real review than like another task's", "above", 0),
}
RANK_CHECKS = {"agreement": Check("Takes the real item more often than chance would", "above", 1 / CANDIDATES)}


def examine(simulation: ChallengeSimulation, users: int | None, full: bool) -> Examination:
    asked, reviewing = simulation.users(users, None if full else _TASKS), simulation.kind == REVIEW
    if len(asked) < 2 or simulation.core.user_model is None:
        raise InputError("the audit needs at least 2 tasks and a user model")
    simulation.fit(policies := load_policies("random", REVIEW_POLICIES if reviewing else RANK_POLICIES))
    visits = simulation.visit(policies, asked)
    real, simulated = ([e.infos[-1][key] for e in visits["random"].episodes] for key in ("truth", "simulated_truth"))
    if reviewing:
        gaps = np.array([ours["stars"] - theirs["stars"] for ours, theirs in zip(simulated, real, strict=True)])
        own, other = (simulation.core.track.scores(simulated, truths)[:, 1] for truths in (real, real[1:] + real[:1]))
        checks = {"stars_gap": mean_of(gaps * np.sign(gaps.mean())), "own_review": mean_of(own - other)}
    else:
        checks = {"agreement": mean_of(np.equal(simulated, real))}
    table: Rows = {name: {"Measured": estimate} for name, estimate in checks.items()}
    section = Section("The simulated answer against the real one", table, chart="points")
    return Examination([Findings(checks, [section])], visits, len(asked), [])
