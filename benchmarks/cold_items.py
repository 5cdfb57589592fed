"""Among films with no interactions in training, are those that a user really rated told from the rest?"""

from dataclasses import replace

import numpy as np
from common import arguments, auc, interval, judge_each, print_table, with_random_weights

from recgym.agents.agent4rec.readouts import Likelihood
from recgym.agents.agent4rec.taste import Taste
from recgym.agents.grounding import Grounding
from recgym.data import load_dataset
from recgym.data.dataset import TEST
from recgym.llm import load_llm

COLD_SHARE = 0.1
PAIRS = 5


def main() -> None:
    options = arguments(__doc__, users=250).parse_args()
    dataset, rng = load_dataset("ml-1m"), np.random.default_rng(0)
    rated = np.flatnonzero(dataset.rows.item_counts)
    cold = rng.choice(rated, int(COLD_SHARE * len(rated)), replace=False)
    dataset = replace(dataset, views=np.where(np.isin(dataset.rows.items, cold), TEST, dataset.views))

    drawn = {}
    for user in dataset.users("evaluation")[: options.users]:
        own = np.isin(cold, dataset.rows.history(user).items)
        if real := list(rng.permutation(cold[own])[:PAIRS]):
            drawn[user] = np.array([*real, *rng.permutation(cold[~own])[: len(real)]])

    grounding, odds = Grounding(dataset), {}
    for name, llm in (("Default user", load_llm(options.llm)), ("Random weights", with_random_weights(options.llm))):
        judged = judge_each(Taste(grounding, llm, Likelihood()), list(drawn), list(drawn.values()))
        odds[name] = [judgement.grounded for judgement in judged]
        odds[f"{name}, language model only"] = [judgement.language_only for judgement in judged]
    odds["Genres only"] = [grounding.content_match(user, items)[:, 0] for user, items in drawn.items()]

    aucs = {name: np.array([auc(*np.split(user, 2)) for user in users]) for name, users in odds.items()}
    print_table(
        [f"{len(drawn)} users, {len(cold)} cold films", "AUC", "Less genres only, paired"],
        [[name, interval(values), interval(values - aucs["Genres only"])] for name, values in aucs.items()],
    )


if __name__ == "__main__":
    main()
