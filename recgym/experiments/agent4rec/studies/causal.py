"""Causal discovery over what became of each item, with DirectLiNGAM (Shimizu et al., 2011)."""

import warnings

import numpy as np
import pandas as pd

from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.studies.policies import one_policy
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import ARROW, Rows, Section
from recgym.policies.registry import PolicySpecs
from recgym.utils.checks import InputError, whole_number
from recgym.utils.estimates import Estimate
from recgym.utils.progress import progress

_FEWEST_EXPOSURES = 10
_FEWEST_ITEMS = 30
_WHEN = {"quality": 0, "popularity": 0, "exposure": 1, "views": 2, "rating": 3}  # only to judge what is found
_LISTED_FROM = 0.25  # the stability from which an edge is listed though the whole sample lacks it


def causal(
    simulation: PageSimulation, policies: PolicySpecs = "lightgcn", users: int | None = None, resamples: int = 200
) -> Outcome:
    policy, visitors = one_policy(policies), simulation.anyone(users)
    whole_number("resamples", resamples, 10, 10_000)
    _direct_lingam()
    simulation.fit(policy)
    visits, public = simulation.visit(policy, visitors), simulation.dataset.public
    stars = next(iter(visits.values())).slots().replace({"ratings": {0: np.nan}}).groupby("items")["ratings"]
    items = stars.agg(exposure="size", views="count", rating="mean").query(f"exposure >= {_FEWEST_EXPOSURES}").dropna()
    items = items.assign(quality=public.item_means[items.index], popularity=public.item_counts[items.index])
    if len(items) < _FEWEST_ITEMS:
        needed = f"{_FEWEST_ITEMS} items that were shown {_FEWEST_EXPOSURES} times and watched"
        raise InputError(
            f"the causal study needs {needed}, and got {len(items)}; take more users or pages, or a more varied policy"
        )
    note = (
        f"{len(items):,} items that {len(visitors):,} users were shown {_FEWEST_EXPOSURES} times or more, and watched. "
        "quality and popularity are an item's mean rating and count in the public rows; the rest is simulated. No "
        "order is imposed. The method assumes linear effects and no hidden common cause, which may not hold."
    )
    how = (
        f"Effects are in standard deviations. Stability is the share of {resamples} resamples of the items in which "
        "the edge is found, and the interval spans 95% of them. An effect of 0 is found in resamples only. "
        "An edge against time cannot be true, and shows that the method's assumptions fail."
    )
    varied = items.loc[:, items.std() > 0]
    rows = edges(varied, resamples, simulation.seed)
    for edge, row in rows.items():
        cause, effect = (_WHEN[name] for name in edge.split(ARROW))
        row["Direction"] = "possible" if cause <= effect else "against time"
    if apart := [name for name in items if not any(name in edge.split(ARROW) for edge in rows)]:
        how += f" No edge was found for {', '.join(apart)}."
    section = Section("Causal graph", rows, how, chart="graph", plotted=("Effect", "Stability"))
    return Outcome(simulation, [section], visits, [note])


def edges(table: pd.DataFrame, resamples: int, seed: int) -> Rows:
    """The direct effects among a table's columns, the most stable first."""
    values, rng = ((table - table.mean()) / table.std()).to_numpy(), np.random.default_rng(seed)
    # lingam warns on every fit in which two columns are proportional, as views and exposure can be.
    with progress("Resampling", resamples) as advance, warnings.catch_warnings(action="ignore"):
        found, again = _direct_lingam()().fit(values).adjacency_matrix_, []
        for _ in range(resamples):
            again.append(_direct_lingam()().fit(rng.choice(values, len(values))).adjacency_matrix_)
            advance(1)
    stability, (low, high) = np.mean(np.array(again) != 0, axis=0), np.percentile(again, [2.5, 97.5], axis=0)
    listed = sorted(map(tuple, np.argwhere((found != 0) | (stability >= _LISTED_FROM))), key=lambda e: -stability[e])
    return {
        ARROW.join(table.columns[list(edge[::-1])]): {  # the matrix has effects in rows and causes in columns
            "Effect": Estimate(float(found[edge]), float(low[edge]), float(high[edge])),
            "Stability": float(stability[edge]),
        }
        for edge in listed
    }


def _direct_lingam() -> type:
    try:
        from lingam import DirectLiNGAM
    except ImportError as error:
        raise InputError(f"the causal study needs lingam: pip install lingam ({error})") from error
    return DirectLiNGAM
