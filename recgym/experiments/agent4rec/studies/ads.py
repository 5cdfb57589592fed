"""What sponsored items earn, what their text adds, and what they cost."""

import numpy as np
import pandas as pd

from recgym.data import Dataset
from recgym.envs.agent4rec.adverts import Adverts, Campaign
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.studies.policies import one_policy
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Cell, Rows, Section
from recgym.experiments.visits import means
from recgym.policies.registry import PolicySpecs
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.estimates import ratio_of

_USERS = 200
_PER_CELL = 5
_POPULAR_SHARE = 0.1  # of the items that have public rows
_COSTS = ["return", "satisfaction", "exit_page", "left_at_once"]
_NONE, _PLAIN, _TEXT = "No adverts", "Adverts without text", "Adverts with text"


def ads(
    simulation: PageSimulation,
    policies: PolicySpecs = "sasrec",
    users: int | None = None,
    adverts: Adverts | None = None,
) -> Outcome:
    policy, visitors = one_policy(policies), simulation.users(users, _USERS)
    if adverts is not None:
        Campaign(adverts, simulation.settings["data"])  # refuses bad ones at once
    if simulation.settings["user_model"] == "distilled":
        raise InputError('the distilled user reads no text; the ads study needs user_model="llm"')
    simulation.fit(policy)
    dataset, (recommender,) = simulation.dataset, policy.values()
    groups = _cells(dataset) if adverts is None else {str(i): [dataset.item_index(i)] for i in adverts}
    texts = adverts or {dataset.item_ids[item]: _slogan(dataset, item) for items in groups.values() for item in items}
    visits: dict[str, PageVisits] = {}
    for label, campaign in {_NONE: None, _PLAIN: dict.fromkeys(texts, ""), _TEXT: texts}.items():
        variant = simulation.changed(adverts=campaign, user_model=simulation.core.user_model)
        visits |= variant.visit({label: recommender}, visitors)

    slots = {label: _responses(visits[label]) for label in (_PLAIN, _TEXT)}
    sponsored = {label: own[own["sponsored"]] for label, own in slots.items()}
    rates: Rows = {"Organic items": _rates(_responses(visits[_NONE]))} | {k: _rates(v) for k, v in sponsored.items()}
    by_group: Rows = {
        f"{group}, {label.removeprefix('Adverts ')}": _rates(own[own["items"].isin(items)])
        for group, items in groups.items()
        for label, own in sponsored.items()
    }
    tables = {
        label: own.metrics.assign(left_at_once=own.metrics["exit_page"].eq(1) * 1.0)[_COSTS]
        for label, own in visits.items()
    }
    # An advert's first showing is the same with and without text, so each user is their own control.
    plain, worded = (own.groupby("visit")[["Clicks", "Conversion"]].first() * 1.0 for own in sponsored.values())
    paired = "Paired by user; * excludes zero."
    costs = {label: means(tables[label] - tables[_NONE]) for label in sponsored}
    sections = [
        Section("Clicks and conversion", rates, "Per item shown: judged as fitting, and watched.", chart="points"),
        Section("Gain from the text", {"First advert of a visit": means(worded - plain)}, paired, differences=True),
        Section("By advert", by_group, chart="points" if len(by_group) <= 40 else None),
        Section("Cost of adverts", costs, f"Against no adverts. {paired}", chart="points", differences=True),
    ]
    source = "Their texts are synthetic, from one template." if adverts is None else "Their texts are yours."
    notes = [
        f"{len(visitors):,} users. An advert, drawn from {len(texts):,}, replaces each page's first item. {source}"
    ]
    if simulation.llm_user:
        notes.append(
            "The language model reads a text's tone and its fit to the user; how far that moves them is assumed."
        )
    return Outcome(simulation, sections, visits, notes)


def _cells(dataset: Dataset) -> dict[str, list[int]]:
    """Agent4Rec's adverts: five each of popular or unpopular items that are rated high or low."""
    public = dataset.public
    ranked = np.argsort(-public.item_counts, kind="stable")[: np.count_nonzero(public.item_counts)]
    cells = {}
    for fame, items in (
        ("Popular", ranked[: round(_POPULAR_SHARE * len(ranked))]),
        ("Unpopular", ranked[len(ranked) // 2 :]),
    ):
        low, _, high = np.array_split(items[np.argsort(public.item_means[items], kind="stable")], 3)
        parts = {f"{fame}, rated high": high, f"{fame}, rated low": low} if len(public.rated) else {fame: items}
        for name, part in parts.items():
            cells[name] = chance.shuffled(part, "adverts")[:_PER_CELL].tolist()
    return cells


def _slogan(dataset: Dataset, item: int) -> str:
    kind = " ".join([*dataset.catalog.genres_of(item)[:2], dataset.catalog.noun]).lower()
    return f"An unforgettable {kind} that audiences love."


def _responses(visits: PageVisits) -> pd.DataFrame:
    slots = visits.slots("aligned", "sponsored")
    return slots.assign(Clicks=slots.get("aligned", slots["ratings"] > 0), Conversion=slots["ratings"] > 0)


def _rates(slots: pd.DataFrame) -> dict[str, Cell]:
    by_visit = slots.groupby("visit")
    return {name: ratio_of(by_visit[name].sum(), by_visit.size()) for name in ("Clicks", "Conversion")}
