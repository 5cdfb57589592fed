"""The audit of AFL: the user-simulation task, the paper's two biases, and whether the dialogue matters."""

import numpy as np
import pandas as pd

from recgym.data.interactions import EMPTY
from recgym.experiments.afl import published
from recgym.experiments.afl.liking import liking
from recgym.experiments.afl.simulation import Dialogues, LoopSimulation
from recgym.experiments.afl.variants import Misleading, Mistaken
from recgym.experiments.checks import Check, Examination, Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.policies import Policy
from recgym.policies.afl import FeedbackAgent
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate, mean_of, ratio_of

DEFAULT_USERS = 120
_FULL_DRAWS = 5
_HEAD = 0.2  # the share of the catalogue that counts as popular
_UNVALIDATED = (
    "No log holds dialogues. So nothing here validates how far words sway a user, or the reasons that they give: "
    "those follow assumed rules."
)
CHECKS = {
    "f1_1to1": Check("Tells its later items from unknown ones", "at least", 0.70),
    "f1_1to9": Check("Finds them among nine times as many", "at least", 0.40),
    "gain_over_user_agent": Check("Does so better than its language model alone", "above", 0),
    "position_effect": Check("Ignores the true item's place", "at most", 0.02),
    "popularity_drift": Check("Does not lead later rounds to popular items", "at most", 0.02),
    "rationale_effect": Check("Takes a fitting rationale over a mismatched one", "above", 0),
    "feedback_effect": Check("Gives reasons that change the next proposal", "above", 0),
}


def examine(simulation: LoopSimulation, users: int | None, full: bool) -> Examination:
    asked, draws, agent = simulation.users(users, DEFAULT_USERS), _FULL_DRAWS if full else 1, FeedbackAgent()
    if len(asked) < 2 or simulation.core.shape["rounds"] < 2:
        raise InputError("the audit needs at least 2 users and 2 rounds")
    simulation.fit({"afl": agent})
    aspects = simulation.core.base.aspects
    policies: dict[str, Policy] = {"afl": agent, "mismatched rationales": Misleading(agent, aspects.catalog)}
    visits = simulation.visit(policies, asked, draws=draws)
    mistaken = simulation.changed(user_model=Mistaken(simulation.core.user_model, aspects))
    visits |= mistaken.visit({"mismatched reasons": agent}, asked, draws=draws)
    ends = {"First": 0, "Last": simulation.core.shape["candidates"] - 1}
    placed = {name: simulation.visit({name: agent}, asked, {"position": at}, draws)[name] for name, at in ends.items()}
    parts = [_position(placed | {"Random": visits["afl"]}), _popularity(visits["afl"]), _dialogue(*visits.values())]
    parts.insert(0, liking(simulation, agent, users or DEFAULT_USERS))
    notes = [f"{len(asked):,} users, with {draws} draw(s) of candidates each. The targets are set for LastFM."]
    return Examination(parts, visits, len(asked), [*notes, *published.caution(simulation.dataset), _UNVALIDATED])


def _position(placed: dict[str, Dialogues]) -> Findings:
    hits = {name: visits.per_user["hit_rate"] for name, visits in placed.items()}
    gap = hits["First"] - hits["Last"]
    rows: Rows = {name: {"hit_rate": mean_of(values)} for name, values in hits.items()}
    section = Section("The true item's place among the candidates", rows, "afl, on the same cases.")
    return Findings({"position_effect": mean_of(gap * np.sign(gap.mean()))}, [section])


def _popularity(visits: Dialogues) -> Findings:
    """A proposal's popularity is the share of the catalogue that has fewer public rows."""
    counts, items = visits.dataset.public.item_counts, visits.per_round("item", EMPTY)
    popularity = np.where(items == EMPTY, np.nan, (np.searchsorted(np.sort(counts), counts) / len(counts))[items])
    rows: Rows = {
        str(turn): {
            "popularity": _over_users(visits, values),
            "long tail": _over_users(visits, np.where(np.isnan(values), np.nan, values < 1 - _HEAD)),
            "cases": int(np.isfinite(values).sum()),
        }
        for turn, values in enumerate(popularity.T, 1)
    }
    later = pd.DataFrame(popularity[:, 1:]).mean(axis=1).to_numpy()
    note = f"afl's proposals. The long tail is all but the most popular {_HEAD:.0%} of the catalogue."
    note += " Each round has fewer cases; popularity_drift compares rounds within a case."
    section = Section("Popularity by round", rows, note, "Round", "lines", ("popularity", "long tail"), "Share")
    return Findings({"popularity_drift": _over_users(visits, later - popularity[:, 0])}, [section])


def _dialogue(plain: Dialogues, misleading: Dialogues, mistaken: Dialogues) -> Findings:
    fitting, mismatched = (visits.per_round("accepted", False)[:, 0].astype(float) for visits in (plain, misleading))
    heard, misheard = (
        np.array([e.infos[1]["item"] if e.infos[1:] else EMPTY for e in v.episodes]) for v in (plain, mistaken)
    )
    checks = {
        "rationale_effect": _over_users(plain, fitting - mismatched),
        "feedback_effect": _over_users(plain, np.where(heard == EMPTY, np.nan, heard != misheard)),
    }
    lost = plain.per_user["hit_rate"] - mistaken.per_user["hit_rate"]
    rows: Rows = {
        "First proposals accepted with their own rationale": {"Share": _over_users(plain, fitting)},
        "With one about an item that the user never had": {"Share": _over_users(plain, mismatched)},
        "Second proposals that change with a random candidate's reason": {"Share": checks["feedback_effect"]},
        "Hits that are lost with such reasons": {"Share": mean_of(lost)},
    }
    return Findings(checks, [Section("Whether words matter", rows)])


def _over_users(visits: Dialogues, values: np.ndarray) -> Estimate:
    """The mean of the cases that have a value, with an interval that allows for one user having several."""
    by_user = pd.Series(values).groupby(visits.users)
    return ratio_of(by_user.sum(), by_user.count())
