"""Agent4Rec's taste alignment test, with 40% of each history known, and the rating error on the default split."""

import numpy as np
from common import arguments, auc, interval, judge_each, print_table

from recgym.agents.agent4rec import READOUTS
from recgym.agents.agent4rec.taste import Taste
from recgym.agents.calibration import STARS, fit_logistic, log_odds
from recgym.agents.grounding import Grounding
from recgym.data import Dataset, load_dataset
from recgym.llm import load_llm
from recgym.utils.estimates import statistic_of

RATIOS = (1, 3, 9)
REAL, UNRATED = 10, 18  # enough for a list of 20 at every ratio


def draw_items(dataset: Dataset, user: int) -> np.ndarray:
    """Held-out items, never-rated ones, and for each held-out item a never-rated one about as popular."""
    rng, counts = np.random.default_rng(user), dataset.known.item_counts
    held_out = dataset.test.history(user).items
    real = rng.permutation(held_out[counts[held_out] > 0])[:REAL]
    unrated = rng.permutation(np.setdiff1d(np.flatnonzero(counts), dataset.rows.history(user).items))
    matched = unrated[np.abs(counts[unrated] - counts[real][:, None]).argmin(axis=1)]
    return np.concatenate([real, unrated[:UNRATED], matched])


def scores(odds: np.ndarray) -> list[float]:
    """One user's accuracy at 1:1, F1 at each ratio, and AUC against equally popular items. Yes is odds above even."""
    real, unrated, matched = np.split(odds, [REAL, REAL + UNRATED])
    f1 = []
    for ratio in RATIOS:
        count = 20 // (1 + ratio)
        hits, false_alarms = (real[:count] >= 0).sum(), (unrated[: count * ratio] >= 0).sum()
        f1.append(2 * hits / (count + hits + false_alarms))
    return [((real >= 0).mean() + (unrated[:REAL] < 0).mean()) / 2, *f1, auc(real, matched)]


def popularity_odds(grounding: Grounding) -> np.ndarray:
    popularity = np.log1p(grounding.rows.item_counts)[:, None]
    _, items, labels = zip(*grounding.examples(REAL), strict=True)
    return log_odds(fit_logistic(popularity[np.concatenate(items)], np.concatenate(labels)), popularity)


def rating_error(dataset: Dataset, users: np.ndarray) -> None:
    grounding = Grounding(dataset)
    squares = {"Expected stars": [], "Item mean": []}
    for user in users:
        test = dataset.test.history(user)
        expected = grounding.stars(grounding.personas[user], test.items) @ STARS
        for name, guess in zip(squares, (expected, dataset.known.item_means[test.items]), strict=True):
            squares[name].append(np.square(guess - test.ratings).sum())
    counts, rows = dataset.test.user_counts[users], []
    for name, sums in squares.items():
        rmse = statistic_of(lambda kept, s=np.array(sums): np.sqrt(s[kept].sum() / counts[kept].sum()), len(users))  # noqa: B008
        rows.append([name, f"{rmse.mean:.3f} ± {rmse.high - rmse.mean:.3f}"])
    print_table([f"{counts.sum():,} test ratings of {len(users):,} users", "RMSE"], rows)


def main() -> None:
    options = arguments(__doc__, users=600).parse_args()
    default = load_dataset("ml-1m")
    dataset = default.split("random", (0.4, 0.0, 0.6))
    drawn = {user: draw_items(dataset, user) for user in dataset.users("evaluation")[: options.users]}
    drawn = {user: items for user, items in drawn.items() if len(items) == 2 * REAL + UNRATED}
    grounding = Grounding(dataset)
    taste = Taste(grounding, load_llm(options.llm), READOUTS["llm"])
    judged, popularity = judge_each(taste, list(drawn), list(drawn.values())), popularity_odds(grounding)
    odds = {
        "Default user": [judgement.grounded for judgement in judged],
        "Reward model only": [judgement.log_only for judgement in judged],
        "Language model only": [judgement.language_only for judgement in judged],
        "Popularity only": [popularity[items] for items in drawn.values()],
        "Always yes": [np.ones(len(items)) for items in drawn.values()],
    }
    print_table(
        [f"{len(drawn)} users, 40% known", "Accuracy 1:1", *(f"F1 1:{r}" for r in RATIOS), "AUC, equally popular"],
        [[name, *map(interval, np.transpose([scores(user) for user in users]))] for name, users in odds.items()],
    )
    rating_error(default, default.users("evaluation"))


if __name__ == "__main__":
    main()
