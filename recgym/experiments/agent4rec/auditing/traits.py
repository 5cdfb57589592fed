"""The check of traits: do users of each tier behave as their real test rows do?"""

from collections.abc import Iterable

import numpy as np

from recgym.agents.persona import Personas
from recgym.data import Dataset
from recgym.experiments.agent4rec.metrics import genre_distance
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.utils.estimates import Estimate, mean_of, statistic_of

_TIERS = ("low", "middle", "high")
_TRAITS = {"activity": "items watched", "conformity": "squared distance from items' means", "diversity": "genre spread"}


def by_tier(dataset: Dataset, visits: Iterable[PageVisits]) -> Findings:
    """A user's simulated behaviour is all that they watched with any recommender."""
    visits = list(visits)
    users, personas = visits[0].users, Personas(dataset, dataset.known)
    watched = [own.slots().query("ratings > 0") for own in visits]
    simulated, real = np.zeros((2, len(_TRAITS), len(users)))
    for place, user in enumerate(users):
        stars = {
            item: s for slots in watched for item, s in slots.loc[slots["user"] == user, ["items", "ratings"]].values
        }
        tested = dataset.test.history(user)
        simulated[:, place] = _behaviour(dataset, np.array(list(stars), int), np.array(list(stars.values())))
        real[:, place] = _behaviour(dataset, tested.items, tested.ratings)
    tiers = np.array([[getattr(persona, trait) for trait in _TRAITS] for persona in map(personas.__getitem__, users)]).T

    rows: Rows = {
        f"{trait.title()}: {name}": {
            "Simulated": mean_of(simulated[row, tiers[row] == tier]),
            "Real": mean_of(real[row, tiers[row] == tier]),
        }
        for row, trait in enumerate(_TRAITS)
        for tier, name in enumerate(_TIERS)
    }

    def agreement(kept: np.ndarray) -> float:
        ours, theirs = (np.array(list(map(_trend, tiers[:, kept], own[:, kept]))) for own in (simulated, real))
        return float(np.mean((ours == theirs)[theirs != 0])) if theirs.any() else np.nan

    measures = "; ".join(f"{trait} by {measure}" for trait, measure in _TRAITS.items())
    note = f"Over all recommenders' visits, and in the test rows: {measures}. Compare directions, not levels."
    share = Estimate(*np.clip(statistic_of(agreement, len(users)), 0, 1).tolist())
    return Findings({"trait_agreement": share}, [Section("Behaviour by trait", rows, note)])


def _behaviour(dataset: Dataset, items: np.ndarray, ratings: np.ndarray) -> tuple[float, float, float]:
    deviation = np.square(ratings - dataset.known.item_means[items]).mean() if len(items) else np.nan
    return len(items), deviation, genre_distance(dataset.catalog.genres[items])


def _trend(tiers: np.ndarray, values: np.ndarray) -> float:
    """The sign of the covariance; 0 if the log shows none."""
    known = ~np.isnan(values)
    return np.sign((tiers[known] - tiers[known].mean()) @ values[known]) if known.any() else 0.0
