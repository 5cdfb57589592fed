"""The checks of taste: alignment beside its controls, calibration, hidden titles, and a split in time."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
import pandas as pd

from recgym.agents.agent4rec.readouts import Likelihood
from recgym.agents.grounding import Grounding
from recgym.experiments.agent4rec import published
from recgym.experiments.agent4rec.auditing.alignment import (
    COLD,
    CONTENT,
    LANGUAGE_MODEL,
    POPULARITY,
    RATIOS,
    REWARD_MODEL,
    STRANGER,
    USER,
    Opinions,
    opinions,
    scores,
)
from recgym.experiments.agent4rec.auditing.questions import Sample, draw_samples
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.experiments.checks import Findings
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.utils.estimates import mean_of, ratio_of, statistic_of

_ACCURACY = "accuracy_1to1"
_YES_OR_NO = (_ACCURACY, *(f"f1_1to{ratio}" for ratio in RATIOS))
_ORDER = ("auc", "auc_popularity_matched", "pairs_popularity_matched")
_BINS = 10


def alignment(judged: Opinions) -> Findings:
    tables = {judge: scores(values) for judge, values in judged.items()}
    checks = means(tables[USER])
    for name, control in (("gain_over_popularity", POPULARITY), ("gain_from_persona", STRANGER)):
        if control in tables:
            checks[name] = mean_of(tables[USER][_ACCURACY] - tables[control][_ACCURACY])
    if COLD in tables:
        checks["auc_cold_items"] = mean_of(tables[COLD]["auc"])
        checks["auc_language_model"] = mean_of(tables[LANGUAGE_MODEL]["auc_popularity_matched"])
        checks["gain_over_reward_model"] = mean_of(tables[USER][_ACCURACY] - tables[REWARD_MODEL][_ACCURACY])

    rows: Rows = {}
    for judge, row in _rows(_deciding(tables), _YES_OR_NO).items():
        rows[judge] = row
        if judge == LANGUAGE_MODEL:
            rows |= {f"Published: {name}": dict(figures) for name, figures in published.ZERO_SHOT.items()}
    note = "Real test items among unrated ones, at four ratios."
    if LANGUAGE_MODEL in tables:
        note += (
            " The published agents have no reward model, so compare them with the language model alone."
            " Theirs are figures for MovieLens-1M, Agent4Rec's with 40% of each history known."
        )
    order = (
        "How often a real item is put above an unrated one: any unrated item; any of a set as popular as the real "
        "ones; and the one that is exactly as popular as itself."
    )
    if COLD in tables:
        order += " As if cold, the user still gains from a title's fame, which an item newer than the model lacks."
    return Findings(
        checks,
        [
            Section("Taste alignment", rows, note, chart="points", plotted=(_ACCURACY, "f1_1to3", "f1_1to9")),
            Section("Taste beyond popularity", _rows(tables, _ORDER), order, chart="points"),
        ],
    )


def calibration(judged: Opinions) -> Findings:
    """Over equal numbers of real and unrated items, which is what the probabilities are calibrated for."""
    counts, said, real = np.zeros((3, len(judged[USER]), _BINS))
    for place, fits in enumerate(judged[USER]):
        chances = np.concatenate([fits.real, fits.unrated[: len(fits.real)]])
        bins = np.minimum(chances * _BINS, _BINS - 1).astype(int)
        for total, weights in ((counts, None), (said, chances), (real, np.arange(len(bins)) < len(fits.real))):
            total[place] = np.bincount(bins, weights, _BINS)
    error = statistic_of(lambda kept: np.abs((said - real)[kept].sum(axis=0)).sum() / counts[kept].sum(), len(counts))
    rows: Rows = {}
    for column in np.flatnonzero(counts.sum(axis=0)):
        stated = float(said[:, column].sum() / counts[:, column].sum())
        rows[f"{stated:.3f}"] = {"Real": ratio_of(real[:, column], counts[:, column]), "If calibrated": stated}
    section = Section("Calibration", rows, corner="align_probability", chart="lines", measure="Share of real items")
    return Findings({"calibration_error": error}, [section])


def hidden_titles(simulation: PageSimulation, samples: dict[int, Sample], judged: Opinions, count: int) -> Findings:
    user = simulation.llm_user
    if not user or not isinstance(user.taste.readout, Likelihood):
        return Findings({}, [])
    untitled = simulation.changed(user_model=user.changed(readout=Likelihood("untitled")))
    hidden = opinions(untitled, dict(islice(samples.items(), count)), stranger=False)
    aucs = {
        judge: [scores(answers[judge][:count])["auc"] for answers in (judged, hidden)]
        for judge in (USER, COLD, LANGUAGE_MODEL)
    }
    rows: Rows = {
        judge: {"With titles": mean_of(shown), "Without": mean_of(without), "Loss": mean_of(shown - without)}
        for judge, (shown, without) in aucs.items()
    }
    note = "AUC, when the language model reads genres and a year in place of every title."
    return Findings({"title_reliance": mean_of(np.subtract(*aucs[COLD]))}, [Section("Hidden titles", rows, note)])


def time_split(simulation: PageSimulation, users: np.ndarray) -> Findings:
    dataset, user = simulation.dataset, simulation.llm_user
    if not user or not dataset.timed:
        return Findings({}, [])
    later = dataset.split("time", dataset.shares)
    refitted = user.changed(grounding=Grounding(later, user.grounding.reward_kind))
    in_time = simulation.changed(data=later, split=None, shares=None, user_model=refitted)
    judged = opinions(in_time, draw_samples(later, users, simulation.seed), stranger=False)
    tables = _deciding({judge: scores(values) for judge, values in judged.items()})
    note = "The user is fitted again on the start of each history, and asked about its end."
    section = Section("Split in time", _rows(tables, (_ACCURACY, "f1_1to9", *_ORDER[:2])), note)
    return Findings({"time_split_gain": mean_of(tables[USER][_ACCURACY] - tables[POPULARITY][_ACCURACY])}, [section])


def _deciding(tables: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Without the judges that are only there to order items."""
    return {judge: table for judge, table in tables.items() if judge not in (COLD, CONTENT)}


def _rows(tables: dict[str, pd.DataFrame], metrics: Iterable[str]) -> Rows:
    return {judge: means(table[list(metrics)]) for judge, table in tables.items()}
