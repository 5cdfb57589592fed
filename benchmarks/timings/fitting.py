"""Training, from an empty cache: every recommender, MF beside the `implicit` library, and AgentCF's society."""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from common import interval, print_table
from implicit.als import AlternatingLeastSquares
from implicit.bpr import BayesianPersonalizedRanking
from scipy.sparse import csr_matrix

from recgym import load_dataset
from recgym.data.samples import sampled
from recgym.experiments.agent4rec.metrics import offline_accuracy
from recgym.llm import load_llm
from recgym.memory.society import Trainer
from recgym.models import BM25, GMF, MF, MLP, NCF, Caser, GRU4Rec, LowRank, Nearby, RatingModel
from recgym.policies.registry import RANKERS
from recgym.utils.threads import serial_numpy
from timings.measuring import GROWTH, SCALES, Cost, cost_of, empty_cache, forget, growth, log_of

_OTHERS = (GRU4Rec, Caser, BM25, GMF, MLP, NCF, Nearby, LowRank, RatingModel)


def _fitted(model: Any, rows: Any) -> Cost:
    with empty_cache():
        return cost_of(partial(model.fit, rows))


def recommenders(options: Namespace) -> None:
    kinds = RANKERS | {kind.__name__.lower(): kind for kind in _OTHERS}
    _fitted(MF(epochs=1), log_of(1).public)  # torch sets itself up
    chosen = (name for name in kinds if re.search(options.only, name))
    print_table(GROWTH, (growth(f"`{n}`", *(_fitted(kinds[n](), log_of(s).public) for s in SCALES)) for n in chosen))


class _Implicit:
    def __init__(self, model: Any) -> None:
        self.model = model

    @serial_numpy()  # as the library asks
    def fit(self, rows: Any) -> "_Implicit":
        self.model.fit(csr_matrix(rows.matrix()), show_progress=False)
        return self

    def score(self, histories: list, candidates: np.ndarray) -> np.ndarray:
        users = self.model.user_factors[[history.user for history in histories]]
        return np.take_along_axis(users @ self.model.item_factors.T, candidates, axis=1)


def beside_implicit(options: Namespace) -> None:
    """On MovieLens-1M's public rows. The library's settings were chosen on the training users."""
    dataset, shared = load_dataset("ml-1m"), {"factors": 64, "use_gpu": False, "random_state": 0}
    models = {
        "`mf`": MF,
        "`implicit`'s BPR": lambda: _Implicit(
            BayesianPersonalizedRanking(iterations=100, learning_rate=0.01, **shared)
        ),
        "`implicit`'s ALS": lambda: _Implicit(
            AlternatingLeastSquares(iterations=15, regularization=100, alpha=10, **shared)
        ),
    }
    rows = []
    for name, make in models.items():
        costs = [_fitted(make(), dataset.public) for _ in range(options.repeats)]
        recall, _ = offline_accuracy(costs[0].result, dataset, dataset.users("evaluation"))
        rows.append([name, interval((cost.seconds for cost in costs), 1), interval(recall)])
    print_table(["", "Seconds", "Recall at 20"], rows)


def _societies(options: Namespace) -> Iterator[list[object]]:
    llm, films = load_llm(options.llm, dtype=options.dtype), load_dataset("ml-1m")
    samples = {"CDs": sampled(load_dataset("cds"))} | {
        f"MovieLens-1M, {n:,}": sampled(films, size=n) for n in (100, 1000)
    }
    for name, sample in samples.items():
        forget(llm)
        with empty_cache():
            cost = cost_of(lambda sample=sample: Trainer(sample.public, llm).society())
        yield [name, len(sample.user_ids), len(sample.item_ids), cost]


def society(options: Namespace) -> None:
    print_table(["Sample", "Users", "Items", "Training"], _societies(options))
