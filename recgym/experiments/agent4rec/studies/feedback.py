"""Recommenders retrained on simulated feedback: augmentation, and the filter bubble."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from recgym.data import Interactions
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.studies.policies import Masked, one_policy
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.models import Ranker, top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg
from recgym.models.training import NeuralScorer
from recgym.policies import Policy, load_policies
from recgym.policies.registry import PolicySpecs
from recgym.utils.checks import InputError, whole_number
from recgym.utils.estimates import mean_of

_SCORED_USERS = 1000  # at most, of the evaluation users
_LIST_LENGTH = 50
_PAIRED = "Paired by user; * excludes zero. The intervals leave out how much one training differs from the next."
_BEFORE, _PLACEBO = "nothing", "another seed"


def augmentation(
    simulation: PageSimulation, policies: PolicySpecs = ("mf", "multvae", "lightgcn"), users: int | None = None
) -> Outcome:
    rankers, visitors, scored = _trainable(load_policies(policies)), *_users(simulation, users)
    dataset, next_visit = simulation.dataset, simulation.later(1)
    levels: Rows = {}
    gains: Rows = {}
    visits: dict[str, PageVisits] = {}
    for name, ranker in rankers.items():
        fitted = _retrained(ranker, dataset.public)
        slots = simulation.visit({name: fitted}, visitors)[name].slots()
        watched, private = slots["ratings"] > 0, dataset.private.holds(slots["user"], slots["items"])
        feedback = {
            _BEFORE: slots[:0],
            "watched": slots[watched],
            "watched, private rows": slots[watched & private],
            "watched, other rows": slots[watched & ~private],
            "skipped": slots[~watched],
        }
        if isinstance(ranker, NeuralScorer):
            feedback[_PLACEBO] = slots[:0]
        # No condition is scored on an item that was shown, which it could rank well by having memorised it.
        shown, seen, tables = _with(dataset.public, slots), _with(dataset.known, slots), {}
        unseen = dataset.test.select(~shown.holds(dataset.test.users, dataset.test.items))
        for condition, added in feedback.items():
            rows, label = _with(dataset.public, added), f"{name} + {condition}"
            if condition == _PLACEBO and isinstance(ranker, NeuralScorer):
                model = _retrained(replace(ranker, seed=ranker.seed + 1), rows)
            else:
                model = _retrained(ranker, rows) if len(added) else fitted
            visits |= next_visit.visit({label: Masked(model, shown, rows)}, scored)
            ranking = top_items(model, rows, scored, CUTOFF, skip=seen)
            recall, ndcg = recall_and_ndcg(ranking, scored, unseen)
            table = visits[label].metrics[["return", "satisfaction"]].assign(recall=recall, ndcg=ndcg)
            tables[condition] = table[["recall", "ndcg", "return", "satisfaction"]]
            levels[label] = {"rows added": len(added)} | means(tables[condition])
            if condition != _BEFORE:
                gains[label] = means(tables[condition] - tables[_BEFORE])
    note = (
        "recall and ndcg are on real test rows. return and satisfaction are from a next visit, with new luck. Both "
        "leave out the items already shown. Watched private rows are real interactions that the visit revealed. The "
        "other watched rows are the simulator's own, though its reward model has learned from private rows too."
    )
    sections = [
        Section("Retrained on feedback", levels, note),
        Section("Gain from feedback", gains, _PAIRED, chart="points", differences=True),
    ]
    return Outcome(
        simulation, sections, visits, [f"{len(visitors):,} users give feedback; {len(scored):,} are scored."]
    )


def filter_bubble(
    simulation: PageSimulation, policies: PolicySpecs = "mf", users: int | None = None, rounds: int = 4
) -> Outcome:
    rounds, (visitors, scored) = whole_number("rounds", rounds, 1, 100), _users(simulation, users)
    ((name, ranker),) = _trainable(one_policy(policies)).items()
    rows = shown = simulation.dataset.public
    if not rows.catalog.genre_names:
        raise InputError("the filter-bubble study measures genres, and these items have none")
    first = model = _retrained(ranker, rows)
    retrained = [_genres(model, rows, scored)]
    control = retrained.copy()
    visits: dict[str, PageVisits] = {}
    for number in range(1, rounds + 1):
        label = f"{name}, round {number}"
        visits |= simulation.later(number - 1).visit({label: Masked(model, shown, rows)}, visitors)
        slots = visits[label].slots()
        rows, shown = _with(rows, slots[slots["ratings"] > 0]), _with(shown, slots)
        model = _retrained(ranker, rows)
        retrained.append(_genres(model, rows, scored))
        control.append(_genres(first, rows, scored))

    sections, conditions = [], {"Retrained": retrained, "Not retrained": control}
    for measure in retrained[0]:
        by_round: Rows = {
            str(number): {label: mean_of(tables[number][measure]) for label, tables in conditions.items()}
            for number in range(rounds + 1)
        }
        sections.append(Section(measure, by_round, corner="Round", chart="lines", measure=measure))
    changes = {label: means(tables[-1] - tables[0]) for label, tables in conditions.items()}
    changes["Due to retraining"] = means(retrained[-1] - control[-1])
    sections.append(Section("Change over all rounds", changes, _PAIRED, differences=True))
    note = (
        f"{len(visitors):,} users visit {name} in each round, and are not shown an item twice. Genres are measured in "
        f"the top {_LIST_LENGTH} unwatched items of {len(scored):,} of them. The control is the first model, given the "
        "same grown histories."
    )
    return Outcome(simulation, sections, visits, [note])


def _users(simulation: PageSimulation, count: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Who gives feedback, by default everyone, and the evaluation users among them who are scored."""
    visitors = simulation.anyone(count)
    return visitors, simulation.users(None, min(len(visitors), _SCORED_USERS))


def _trainable(policies: dict[str, Policy]) -> dict[str, Policy]:
    for name, policy in policies.items():
        if not isinstance(policy, Ranker) or not hasattr(policy, "fit"):
            raise InputError(f"this study retrains its policies, so {name} must be a ranker with fit(public)")
    return policies


def _retrained(ranker: Any, rows: Interactions) -> Ranker:
    model = copy.deepcopy(ranker)
    model.fit(rows.copy())
    return model


def _with(rows: Interactions, slots: pd.DataFrame) -> Interactions:
    """The rows, and then the slots as later interactions. A skipped item has no rating."""
    return rows.extended(
        slots["user"].to_numpy(), slots["items"].to_numpy(), slots["ratings"].replace(0, np.nan).to_numpy()
    )


def _genres(ranker: Ranker, rows: Interactions, users: np.ndarray) -> pd.DataFrame:
    counts = rows.catalog.genres[top_items(ranker, rows, users, _LIST_LENGTH)].sum(axis=1)
    share = counts.max(axis=1) / min(_LIST_LENGTH, rows.n_items)
    return pd.DataFrame({"Top genre's share": share, "Genres": (counts > 0).sum(axis=1)})
