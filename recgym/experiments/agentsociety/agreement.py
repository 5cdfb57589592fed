"""Whether simulated ground truth orders methods as the real one does, and whether mixing it in helps."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from scipy.stats import rankdata

from recgym.envs.agentsociety.core import REAL_SHARE
from recgym.experiments.agentsociety.simulation import Attempts, ChallengeSimulation, ReviewSimulation
from recgym.experiments.outcome import Outcome
from recgym.experiments.output.sections import Rows, Section
from recgym.experiments.visits import means
from recgym.policies import load_policies
from recgym.policies.registry import RANK_POLICIES, REVIEW_POLICIES, PolicySpecs
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate, statistic_of
from recgym.utils.vectors import standardised

_RANKERS = ("random", "pop", "toprated", "content", "bm25", "itemknn", "mf", "lightgcn", "multvae", "gru4rec", "sasrec")
_TASKS, _FEWEST_TASKS, _FEWEST_METHODS = 200, 20, 3
_SAMPLES, _SPLITS = (6, 15, 36, 60), 200
_PUBLISHED = {"AgentSociety-Review": 0.9739, "AgentSociety-Rank": 0.9245}  # Pearson's r, with Qwen2.5-72B


def correlation(
    simulation: ChallengeSimulation, policies: PolicySpecs | None = None, users: int | None = None
) -> Outcome:
    visits, real, simulated = _scores(simulation, policies, users)

    def agreement(scale: Callable[[np.ndarray], np.ndarray], methods: np.ndarray, tasks: np.ndarray) -> float:
        return float(_pearson(*(scale(scores[tasks].mean(axis=0)[methods]) for scores in (real, simulated))))

    # Weak methods widen the spread, which raises a correlation.
    order = real.mean(axis=0).argsort()
    groups = {"all methods": order, "the better half": order[min(len(order) // 2, len(order) - _FEWEST_METHODS) :]}
    table: Rows = {
        name: {
            group: _capped(statistic_of(partial(agreement, scale, methods), len(real)))
            for group, methods in groups.items()
        }
        for name, scale in {"Pearson": np.asarray, "Spearman": rankdata}.items()
    }
    table["Pearson"]["paper"] = _PUBLISHED[simulation.family]
    note = f"Over {len(visits)} methods on {len(real):,} tasks. The intervals are over tasks, for these methods."
    return Outcome(simulation, [_methods(visits), Section("Simulated against real scores", table, note)], visits, [])


def mixture(simulation: ChallengeSimulation, policies: PolicySpecs | None = None, users: int | None = None) -> Outcome:
    """The tasks are split at random into a first real sample, a simulated one, and a second real sample of half."""
    visits, real, simulated = _scores(simulation, policies, users)
    count, table = len(real), Rows()
    places = np.random.default_rng(simulation.seed).random((_SPLITS, count)).argsort(axis=1)

    def predictions(size: int, tasks: np.ndarray) -> np.ndarray:
        """The mean correlation with the second sample: of the first, of the mix, and of as many real tasks."""
        times = np.bincount(tasks, minlength=count)  # a task drawn twice stays in one sample

        def sample(scores: np.ndarray, start: float, stop: float) -> np.ndarray:
            weights = times * ((places >= start) & (places < stop))
            return weights @ scores / np.maximum(weights.sum(axis=1, keepdims=True), 1)

        first, second = sample(real, 0, size), sample(real, count / 2, count)
        mixed = REAL_SHARE * first + (1 - REAL_SHARE) * sample(simulated, size, size / REAL_SHARE)
        return np.array(
            [_pearson(predictor, second).mean() for predictor in (first, mixed, sample(real, 0, size / REAL_SHARE))]
        )

    for size in (size for size in _SAMPLES if size / REAL_SHARE <= count / 2):
        columns = {"real alone": (1, 0, 0), "mixed": (0, 1, 0), "gain": (-1, 1, 0), "as many, all real": (0, 0, 1)}
        table[str(size)] = {
            name: _capped(statistic_of(lambda tasks, s=size, w=weights: predictions(s, tasks) @ w, count))  # type: ignore[misc]
            for name, weights in columns.items()
        }
    note = (
        f"Pearson's r over {len(visits)} methods with a second real sample of {count // 2} tasks, averaged over "
        f"{_SPLITS} splits. The mix adds two simulated tasks for every three real ones. The paper has 0.58 and 0.76."
    )
    section = Section(
        "Predicting a second real sample", table, note, "Real tasks", "lines", ("real alone", "mixed"), "r"
    )
    return Outcome(simulation, [_methods(visits), section], visits, [])


def _scores(
    simulation: ChallengeSimulation, policies: PolicySpecs | None, users: int | None
) -> tuple[dict[str, Attempts], np.ndarray, np.ndarray]:
    """The visits, and tasks x methods of the real and the simulated headline score."""
    reviewing = isinstance(simulation, ReviewSimulation)
    default = list(REVIEW_POLICIES) if reviewing else [*_RANKERS, "agent"]
    named = load_policies(default if policies is None else policies, REVIEW_POLICIES if reviewing else RANK_POLICIES)
    asked = simulation.users(users, _TASKS)
    if len(named) < _FEWEST_METHODS or len(asked) < _FEWEST_TASKS or simulation.settings["user_model"] is None:
        raise InputError(f"this study needs {_FEWEST_METHODS} policies, {_FEWEST_TASKS} tasks and a user model")
    simulation.fit(named)
    visits, metric = simulation.visit(named, asked), simulation.visits_class.headline
    real, simulated = (
        np.column_stack([v.per_user[m] for v in visits.values()]) for m in (metric, f"simulated_{metric}")
    )
    return visits, real, simulated


def _methods(visits: Mapping[str, Attempts]) -> Section:
    table: Rows = {name: means(found.per_user[list(found.plotted[:3])]) for name, found in visits.items()}
    return Section("Methods", table, chart="points")


def _pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Along the last axis; 0 where one side is constant."""
    return (standardised(1e3 * first) * standardised(1e3 * second)).mean(axis=-1)


def _capped(estimate: Estimate) -> Estimate:
    return Estimate(*np.clip(estimate, -1, 1).tolist())
