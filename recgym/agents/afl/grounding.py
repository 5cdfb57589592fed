"""What the log says about a history's next item: the SASRec reward model, and what goes with the history's items."""

import numpy as np

from recgym.data import Dataset, History
from recgym.data.cases import SHORTEST, Cases, Distractors, as_histories
from recgym.models import ContentBased, ItemKNN, LowRank, Nearby, SASRec
from recgym.models.choice import fit_choice
from recgym.models.remembered import Remembered
from recgym.models.wishes import LIKENESS_RANK, Aspects
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError

_VERSION = 1  # of the signals and their fitting
_CASES, _CASES_PER_USER = 1500, 10
_READ_CASES_PER_USER = 2  # the language model gets few cases, and those of one user are much alike
_REWARD_SIGNALS = 2  # the first ones
_NEIGHBOURS = 200


class Grounding:
    """Fitted on the public rows and calibrated on the calibration users, whose rows no model has seen.

    Without `neighbours`, only the reward model counts.
    """

    def __init__(self, dataset: Dataset, neighbours: bool = True) -> None:
        self.dataset, known, public = dataset, dataset.known, dataset.public
        self.distractors = Distractors(known)
        usable = (dataset.groups == "calibration") & (self.distractors.available > 0)
        self._calibration_rows = usable[known.users]
        cases, candidates = self._examples(_CASES_PER_USER)
        self.reward_model = SASRec.for_cases(seed=1).fit(public)
        self._neighbours, self._nearby = ItemKNN(_NEIGHBOURS).fit(public), Nearby().fit(public)
        self._linear_model = LowRank(rank=LIKENESS_RANK).fit(public)
        self._content = ContentBased().fit(public)
        self.aspects = Aspects.of(public)
        parts = (self.reward_model.fingerprint, self._neighbours, self._nearby, self._linear_model)
        self.fingerprint = fingerprint(_VERSION, *parts, cases.histories, candidates, neighbours)
        fitted = cached("next-item", self.fingerprint, lambda: self._calibrate(cases, candidates))
        weights = np.column_stack([fitted["all" if neighbours else "reward"], fitted["reward"]])
        self._log_odds = Remembered(lambda history: self._all_signals(history) @ weights)

    def log_odds(self, histories: np.ndarray, candidates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """That each candidate comes next, up to a constant per case: by all signals, and by the reward model's."""
        both = self._log_odds(histories, candidates)
        return both[..., 0], both[..., 1]

    def signals(self, histories: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Cases x their `items` x signals."""
        pairs = zip(as_histories(histories), items, strict=True)
        return np.array([self._all_signals(history)[row] for history, row in pairs])

    def _all_signals(self, history: History) -> np.ndarray:
        """Items x signals."""
        share = 10 / len(history.items)  # sums over the history count as if it had ten items
        columns = [
            *(scores.numpy() for scores in self.reward_model.predict(history)),
            np.log1p(self.aspects.counts),
            np.arcsinh(20 * share * self._linear_model.score_all([history])[0]),
            np.log(0.05 + share * self._neighbours.score_all([history])[0]),
            np.log(0.002 + self._nearby.score_all([history])[0]),
            self._content.score_all([history])[0],
        ]
        return np.column_stack(columns)

    def examples(self) -> tuple[Cases, np.ndarray]:
        """Cases to calibrate a language model on, and their candidates with the true one first."""
        return self._examples(_READ_CASES_PER_USER)

    def _examples(self, per_user: int) -> tuple[Cases, np.ndarray]:
        cases = Cases.sample(self.dataset.known, self._calibration_rows, per_user, _CASES)
        if not len(cases.users):
            needed = f"calibration users with {SHORTEST + 2} or more interactions"
            raise InputError(f"{self.dataset} is too small to calibrate on: it needs some {needed}")
        return cases, self.distractors.around(cases)

    def _calibrate(self, cases: Cases, candidates: np.ndarray) -> Arrays:
        signals = self.signals(cases.histories, candidates)
        own = np.arange(signals.shape[2]) < _REWARD_SIGNALS
        return {"all": fit_choice(signals), "reward": fit_choice(signals * own)}
