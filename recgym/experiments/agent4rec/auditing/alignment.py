"""Taste: does the user tell its real test items from those that it never rated?"""

from collections import defaultdict

import numpy as np
import pandas as pd
from scipy.special import expit

from recgym.agents.agent4rec import LLMUser
from recgym.agents.agent4rec.readouts import Offer
from recgym.agents.agent4rec.user import ALIGN_THRESHOLD
from recgym.experiments.agent4rec.auditing.questions import LIST_LENGTH, Sample, ask
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.utils.progress import progress

RATIOS = (1, 2, 3, 9)
USER, REWARD_MODEL, LANGUAGE_MODEL = "Simulated user", "Reward model only", "Language model only"
STRANGER, POPULARITY, ALWAYS_YES, COLD = "Another user's persona", "Popularity only", "Always yes", "As if cold"
CONTENT = "Genres and era only"
_USERS_AT_ONCE = 16  # few enough for a large model to keep their prefixes

Opinions = dict[str, list[Sample]]  # per judge and user: the probability that each item fits


def opinions(simulation: PageSimulation, samples: dict[int, Sample], stranger: bool = True) -> Opinions:
    """What the user model and each control think of the samples."""
    counts = simulation.dataset.known.item_counts
    found: Opinions = defaultdict(list)
    # Real items come in proportion to their popularity and unrated ones evenly, which makes this Bayes' rule.
    popularity = counts / (counts + counts[counts > 0].mean())
    with progress("Asking about taste", len(samples)) as advance:
        for batch in np.array_split(list(samples), -(-len(samples) // _USERS_AT_ONCE)):
            users, items = batch.tolist(), [np.concatenate(samples[user]) for user in batch]
            judged = {USER: ask(simulation, users, items, "align_probability")}
            judged |= _parts(simulation.llm_user, users, items) if simulation.llm_user else {}
            if stranger and len(users) > 1:
                others = ask(simulation, users[1:] + users[:1], items, "align_probability")
                judged[STRANGER] = [np.where(np.isnan(o), own, o) for o, own in zip(others, judged[USER], strict=True)]
            judged |= {POPULARITY: [popularity[own] for own in items], ALWAYS_YES: [np.ones(len(own)) for own in items]}
            for judge, values in judged.items():
                found[judge] += [samples[user].filled(own) for user, own in zip(users, values, strict=True)]
            advance(len(users))
    return found


def _parts(user_model: LLMUser, users: list[int], items: list[np.ndarray]) -> dict[str, list[np.ndarray]]:
    personas = user_model.grounding.personas
    judged = user_model.taste.judge([Offer(personas[user], own) for user, own in zip(users, items, strict=True)])
    cold = judged.as_if_cold if user_model.grounded else judged.language_only
    odds = {REWARD_MODEL: judged.log_only, LANGUAGE_MODEL: judged.language_only, COLD: cold}
    odds[CONTENT] = np.concatenate(list(map(user_model.grounding.content_match, users, items))).sum(axis=1)
    return {judge: np.split(expit(values), np.cumsum(list(map(len, items)))[:-1]) for judge, values in odds.items()}


def scores(judged: list[Sample]) -> pd.DataFrame:
    """A row per user, a column per metric."""
    return pd.DataFrame(map(_scores, judged))


def _scores(fits: Sample) -> dict[str, float]:
    metrics = {
        "auc": _wins(fits.real[:, None], fits.unrated),
        "auc_popularity_matched": _wins(fits.real[:, None], fits.matched),
        "pairs_popularity_matched": _wins(fits.real, fits.matched),
    }
    for ratio in RATIOS:
        real = fits.real[: LIST_LENGTH // (1 + ratio)] >= ALIGN_THRESHOLD
        unrated = fits.unrated[: len(real) * ratio] >= ALIGN_THRESHOLD
        hits, false_alarms = real.sum(), unrated.sum()
        metrics |= {
            f"accuracy_1to{ratio}": (hits + (~unrated).sum()) / (len(real) + len(unrated)),
            f"recall_1to{ratio}": hits / len(real),
            f"precision_1to{ratio}": hits / max(hits + false_alarms, 1),
            f"f1_1to{ratio}": 2 * hits / (len(real) + hits + false_alarms),
        }
    return metrics


def _wins(real: np.ndarray, others: np.ndarray) -> float:
    return float(np.mean((real > others) + 0.5 * (real == others)))
