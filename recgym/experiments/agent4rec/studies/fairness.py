"""Who is served well, and which items get shown."""

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.experiments.agent4rec.metrics import offline_accuracy
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.models import Ranker
from recgym.policies import load_policies
from recgym.policies.registry import PolicySpecs
from recgym.utils.checks import InputError
from recgym.utils.estimates import difference_of, ratio_of

_USERS = 3000
_MOST_GROUPS = 8  # per attribute
_SMALLEST_GROUP = 10
_ITEM_TIERS = {"Top 5%": 0.05, "Next 15%": 0.2, "Other 80%": 1.0}


def fairness(
    simulation: PageSimulation, policies: PolicySpecs = ("pop", "mf", "sasrec"), users: int | None = None
) -> Outcome:
    named, visitors = load_policies(policies), simulation.users(users, _USERS)
    dataset = simulation.dataset
    groups, sections = _groups(dataset, visitors), []
    if not groups:
        raise InputError(f"no group among {len(visitors)} users has {_SMALLEST_GROUP} members; take more users")
    simulation.fit(named)
    visits = simulation.visit(named, visitors)
    for name, policy in named.items():
        table = visits[name].metrics[["watch_rate", "satisfaction", "exit_page"]]
        if isinstance(policy, Ranker):
            table = table.assign(ndcg=offline_accuracy(policy, dataset, visitors)[1])
        levels: Rows = {group: {"users": int(own.sum())} | means(table[own]) for group, own in groups.items()}
        gaps: Rows = {
            group: {metric: difference_of(table[metric][own], table[metric][~own]) for metric in table}
            for group, own in groups.items()
        }
        note = "Each group less all other users; * excludes zero. Among this many gaps, some do so by chance."
        sections.append(Section(f"{name}: outcomes by group", levels, "ndcg is on real test rows."))
        sections.append(Section(f"{name}: gaps", gaps, note, chart="points", differences=True))
    note = (
        f"{len(visitors):,} users. Groups are thirds by the length of the public history, and the values of attributes "
        f"that have at most {_MOST_GROUPS}; those with fewer than {_SMALLEST_GROUP} users are left out."
    )
    if isinstance(simulation.settings["user_model"], str):
        note += " Active users are assumed to be more patient, which accounts for part of their lead."
    if simulation.settings["user_model"] == "distilled":
        note += ' The distilled user reads no demographics; the language model does, with user_model="llm".'
    return Outcome(simulation, [_exposure(dataset, visitors, visits), *sections], visits, [note])


def _groups(dataset: Dataset, users: np.ndarray) -> dict[str, np.ndarray]:
    counts = dataset.public.user_counts
    thirds = np.searchsorted(np.quantile(counts, [1 / 3, 2 / 3]), counts[users])
    groups = {f"history: {name}": thirds == tier for tier, name in enumerate(("short", "middle", "long"))}
    attributes = pd.DataFrame([dataset.attributes(user) for user in users])
    for name, values in attributes.items():
        if values.nunique() <= _MOST_GROUPS:
            groups |= {f"{name}: {value}": (values == value).to_numpy() for value in sorted(values.dropna().unique())}
    return {name: own for name, own in groups.items() if _SMALLEST_GROUP <= own.sum() < len(users)}


def _exposure(dataset: Dataset, users: np.ndarray, visits: dict[str, PageVisits]) -> Section:
    ranks = np.argsort(np.argsort(-dataset.public.item_counts, kind="stable")) / len(dataset.item_ids)
    tiers = np.eye(len(_ITEM_TIERS))[np.searchsorted(list(_ITEM_TIERS.values()), ranks, side="right")]
    exposures = {name: own.exposure for name, own in visits.items()} | {"Real test rows": dataset.test.matrix()[users]}
    rows: Rows = {}
    for name, exposure in exposures.items():
        counts = exposure @ tiers
        rows[name] = {tier: ratio_of(counts[:, place], counts.sum(axis=1)) for place, tier in enumerate(_ITEM_TIERS)}
    note = "The share of items shown that are among the catalogue's most popular, beside what users really chose."
    return Section("Exposure by item popularity", rows, note, chart="points")
