"""Agent4Rec's main tables, on its own cohort and split, beside the published figures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from recgym.agents.calibration import STARS, whole_stars
from recgym.data import Dataset, History, Interactions
from recgym.data.dataset import PUBLIC, TEST
from recgym.data.interactions import LIKED_FROM
from recgym.experiments.agent4rec import published
from recgym.experiments.agent4rec.auditing import alignment
from recgym.experiments.agent4rec.auditing.questions import draw_samples
from recgym.experiments.agent4rec.metrics import offline_accuracy
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.agent4rec.studies.policies import Masked
from recgym.experiments.agent4rec.visits import PageVisits
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.models import Ranker
from recgym.policies import load_policies
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.estimates import ratio_of

_COHORT, _COHORT_SEED, _FEWEST_LIKED = 1000, 101, 20
_SHARES = (0.4, 0.3, 0.3)  # training, validation and test
_POPULAR = 600
_USERS = 100  # as the paper's Table 2 seems to have had
_MEASURES = ["watch_rate", "likes", "like_rate", "exit_page", "satisfaction"]
_PUBLISHED = "published"
_DEVIATIONS = [
    "The published figures are for MovieLens-1M and GPT-3.5. Deviations from the paper:",
    "- The cohort and the 40/30/30 split follow its rules, but not its random draws.",
    "- Traits and mean ratings use training rows only; the paper's also use held-out rows.",
    "- Decisions are read from probabilities, and calibrated on training rows. Items have no summaries.",
    "- Only the grounded user has a reward model. It is fitted on the training rows, like the recommenders.",
    "- Leaving and satisfaction follow assumed rules, so their levels cannot be compared with the paper's.",
    f"- Pop shuffles the {_POPULAR} most popular items, as there, but never more than a fifth of the catalogue.",
    "- The recommenders have recgym's settings, and stop early on held-out training rows.",
]


def paper(simulation: PageSimulation, users: int | None = None) -> Outcome:
    if fixed := {"split", "shares", "grounding"} & simulation.settings.keys():
        raise InputError(f"the paper study sets {', '.join(sorted(fixed))} itself")
    if simulation.settings["user_model"] not in ("llm", "reasoning"):
        raise InputError('the paper study needs user_model="llm" or "reasoning"')
    split = _cohort(simulation.settings["data"])
    # The paper's agents know the training rows and no more.
    dataset = replace(
        split, views=np.where(split.views == PUBLIC, PUBLIC, TEST), shares=(_SHARES[0], 0, 1 - _SHARES[0])
    )
    grounded = simulation.changed(data=dataset)
    asked = grounded.users(users, _USERS)
    rankers: dict = load_policies(list(published.VISITS)) | {"pop": _AmongPopular()}
    grounded.fit(rankers)

    masked = {name: Masked(ranker, split.test) for name, ranker in rankers.items()}
    visits = {
        f"{name}, {label}": own
        for label, variant in (("grounded", grounded), ("ungrounded", grounded.changed(grounding=False)))
        for name, own in variant.visit(masked, asked).items()
    }
    sections = [_table_1(grounded, asked), _table_2(visits), _offline(rankers, split), _stars(visits, split.test)]
    cohort = f"{len(asked):,} users of a cohort of {len(split.user_ids):,}, who know their training rows only."
    return Outcome(grounded, sections, visits, [cohort, *_DEVIATIONS])


def _cohort(dataset: Dataset) -> Dataset:
    """A sample of the users with enough good ratings, less the held-out rows of items that training lacks."""
    rows = dataset.rows
    liked = np.bincount(rows.users, ~(rows.ratings < LIKED_FROM), rows.n_users)
    users = chance.shuffled(np.flatnonzero(liked >= _FEWEST_LIKED), _COHORT_SEED)[:_COHORT]
    if not len(users):
        raise InputError(f"the paper's cohort is of users with {_FEWEST_LIKED} ratings above 3, and this log has none")
    cohort = dataset.select(np.isin(rows.users, users)).split("random", _SHARES)
    return cohort.select(cohort.public.item_counts[cohort.rows.items] > 0)


def _table_1(simulation: PageSimulation, users: np.ndarray) -> Section:
    judged = alignment.opinions(simulation, draw_samples(simulation.dataset, users, simulation.seed), stranger=False)
    tables = {"grounded": alignment.scores(judged[alignment.USER])}
    tables["ungrounded"] = alignment.scores(judged[alignment.LANGUAGE_MODEL])
    rows: Rows = {}
    for ratio, figures in published.ALIGNMENT.items():
        for label, table in tables.items():
            rows[f"1:{ratio}, {label}"] = means(pd.DataFrame({m: table[f"{m}_1to{ratio}"] for m in figures}))
        rows[f"1:{ratio}, {_PUBLISHED}"] = dict(figures)
    return Section("Table 1: taste alignment", rows, chart="points")


def _table_2(visits: dict[str, PageVisits]) -> Section:
    rows: Rows = {}
    for name, figures in published.VISITS.items():
        rows |= {label: means(own.metrics[_MEASURES]) for label, own in visits.items() if label.startswith(f"{name},")}
        rows[f"{name}, {_PUBLISHED}"] = dict(figures)
    note = "The paper's P_view, N_like, P_like, N_exit and S_sat."
    plotted = tuple(measure for measure in _MEASURES if measure != "likes")
    return Section("Table 2: recommenders", rows, note, chart="points", plotted=plotted)


def _offline(rankers: dict[str, Ranker], split: Dataset) -> Section:
    rows: Rows = {}
    for name, figures in published.OFFLINE.items():
        recall, ndcg = offline_accuracy(rankers[name], split, split.users("all"))
        rows[name] = means(pd.DataFrame({"recall": recall, "ndcg": ndcg}))
        rows[name] |= {f"{metric}, {_PUBLISHED}": value for metric, value in figures.items()}
    return Section("Offline accuracy", rows, "At 20, on the whole cohort's test rows, with the other rows masked.")


def _stars(visits: dict[str, PageVisits], real: Interactions) -> Section:
    given = {name: own.slots() for name, own in visits.items() if name.startswith("lightgcn,")}
    given["real"] = pd.DataFrame({"user": real.rated.users, "ratings": whole_stars(real.rated.ratings)})
    rows: Rows = {str(stars): {} for stars in STARS}
    for name, slots in given.items():
        counts = pd.crosstab(slots["user"], slots["ratings"]).reindex(columns=STARS, fill_value=0)
        for stars in STARS:
            rows[str(stars)][name] = ratio_of(counts[stars], counts.sum(axis=1))
    for row, share in zip(rows.values(), published.STAR_SHARES, strict=True):
        row[f"lightgcn, {_PUBLISHED}"] = share
    return Section("Stars given", rows, corner="Stars", chart="lines", measure="Share of ratings")


class _AmongPopular:
    """The paper's Pop: the most popular items in a random order."""

    def fit(self, public: Interactions) -> None:
        ranks = np.argsort(np.argsort(-public.item_counts, kind="stable"))
        self._popular = ranks < min(_POPULAR, public.n_items // 5)

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        return self._popular[candidates] + chance.uniform(
            "popular", np.array([[h.user] for h in histories]), candidates
        )
