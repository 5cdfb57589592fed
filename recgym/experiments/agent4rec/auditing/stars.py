"""The checks of ratings, on every test rating of the users asked."""

import numpy as np

from recgym.agents.calibration import STARS, draw_stars, whole_stars
from recgym.data import History
from recgym.experiments.agent4rec.auditing.alignment import USER
from recgym.experiments.agent4rec.auditing.questions import ask
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.utils import chance
from recgym.utils.estimates import Estimate, ratio_of, statistic_of

_QUICK_USERS = 3000


def ratings(simulation: PageSimulation, users: np.ndarray) -> Findings:
    """Stars need no pass of the language model, so the LLM user is asked about many more users than the others."""
    tested, means = simulation.dataset.test.rated, simulation.dataset.known.item_means
    users = simulation.users(None, _QUICK_USERS) if simulation.llm_user else users
    histories = [tested.history(user) for user in users if tested.user_counts[user]]
    if not histories:
        return Findings({}, [])
    expected, drawn = _stars(simulation, histories)
    by_item = [means[history.items] for history in histories]
    rmse, distance = _rmse(expected, histories), _distance(drawn, histories)
    accuracy: Rows = {
        USER: {"rating_rmse": rmse, "rating_distance": distance},
        "Item's mean": {"rating_rmse": _rmse(by_item, histories), "rating_distance": _distance(by_item, histories)},
    }
    histograms = {"Simulated": _histograms(drawn), "Real": _histograms([history.ratings for history in histories])}
    shares: Rows = {
        str(stars): {name: ratio_of(counts[:, place], counts.sum(axis=1)) for name, counts in histograms.items()}
        for place, stars in enumerate(STARS)
    }
    note = f"{histograms['Real'].sum():,} test ratings of {len(histories):,} users."
    return Findings(
        {"rating_rmse": rmse, "rating_distance": distance},
        [
            Section("Ratings", accuracy, note),
            Section("Stars given", shares, corner="Stars", chart="lines", measure="Share of ratings"),
        ],
    )


def _stars(simulation: PageSimulation, histories: list[History]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The expected and the drawn stars for each history's items; 0 where the user model gives none."""
    users, items = [int(h.user or 0) for h in histories], [h.items for h in histories]
    if model := simulation.llm_user:
        chances = [model.star_chances(model.grounding.personas[u], own) for u, own in zip(users, items, strict=True)]
    elif not (chances := ask(simulation, users, items, "rating_probabilities")):
        drawn = ask(simulation, users, items, "ratings")
        return drawn, drawn
    luck = [chance.uniform(simulation.seed, "audit stars", user, own) for user, own in zip(users, items, strict=True)]
    return [own @ STARS for own in chances], list(map(draw_stars, chances, luck))


def _rmse(guesses: list[np.ndarray], histories: list[History]) -> Estimate:
    errors = [(guess - history.ratings)[guess > 0] for guess, history in zip(guesses, histories, strict=True)]
    squares = ratio_of(np.array([error @ error for error in errors]), np.array(list(map(len, errors))))
    return Estimate(*np.sqrt(np.maximum(squares, 0)).tolist())


def _distance(guesses: list[np.ndarray], histories: list[History]) -> Estimate:
    """The total variation between the two histograms."""
    both = np.stack([_histograms(guesses), _histograms([history.ratings for history in histories])])

    def distance(kept: np.ndarray) -> float:
        ours, real = both[:, kept].sum(axis=1)
        return np.abs(ours / ours.sum() - real / real.sum()).sum() / 2 if ours.any() else np.nan

    return statistic_of(distance, len(histories))


def _histograms(stars: list[np.ndarray]) -> np.ndarray:
    return np.array([np.bincount(whole_stars(own), minlength=6)[1:] for own in stars])
