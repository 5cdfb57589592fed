"""A language model's opinion of which title comes next in someone's list."""

from collections.abc import Sequence

import numpy as np

from recgym.data import Catalog
from recgym.data.cases import Cases
from recgym.data.interactions import EMPTY
from recgym.llm.base import LanguageModel, Query
from recgym.models.choice import fit_choice
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError
from recgym.utils.progress import progress

REACH = 0.7  # log-odds below the best candidate; one from further down is taken to stay behind
_CALIBRATION_CASES, _CALIBRATION_CANDIDATES = 128, 3
_CASES_AT_ONCE = 16


def listing(catalog: Catalog, history: Sequence[int] | np.ndarray = ()) -> str:
    """The start of a list of favourites. Both agents use this wording, so the model reads a history once."""
    titles = "".join(f" {catalog.titles[item]}," for item in history if item != EMPTY)
    return f"My favorite {catalog.words['items']}:{titles}"


class TitleReader:
    """Corrects the log's odds by how much likelier a history makes each title. Without such odds, it judges alone."""

    def __init__(
        self, llm: LanguageModel, catalog: Catalog, cases: Cases, candidates: np.ndarray, priors: np.ndarray | None
    ) -> None:
        """It is calibrated on `cases`, whose first candidate is the true one."""
        if "likelihood" not in llm.offers:
            raise InputError("reading titles needs a language model that offers likelihood")
        self.llm, self.catalog, self._alone = llm, catalog, priors is None
        if priors is None:
            candidates = candidates[:, :_CALIBRATION_CANDIDATES]
            priors = np.zeros(candidates.shape)
        # The reading only ever settles close calls, so it is fitted on the best few where the true one is among them.
        best = np.sort(np.argsort(-priors, axis=1, kind="stable")[:, :_CALIBRATION_CANDIDATES], axis=1)
        usable = np.flatnonzero(best[:, 0] == 0)[:_CALIBRATION_CASES]
        examples = cases.histories[usable], *(v[usable[:, None], best[usable]] for v in (candidates, priors))
        wording = listing(catalog, cases.histories[0])
        self.fingerprint = fingerprint(llm.fingerprint, catalog.fingerprint, wording, REACH, self._alone, *examples)
        self.weights = cached("reading", self.fingerprint, lambda: self._calibrate(*examples))["weights"]

    def contenders(self, priors: np.ndarray, is_open: np.ndarray) -> np.ndarray:
        """The open candidates that are worth reading."""
        return is_open & (priors >= np.where(is_open, priors, -np.inf).max(axis=1, keepdims=True) - REACH)

    def correction(
        self, histories: np.ndarray, candidates: np.ndarray, contenders: np.ndarray, also: np.ndarray | bool = False
    ) -> np.ndarray:
        """Log-odds to add: around zero for the contenders, on that scale for those marked in `also`, else zero."""
        read = contenders | also
        return centred(self._features(histories, candidates, read) @ self.weights, contenders) * read

    def likelihoods(
        self, histories: np.ndarray, candidates: np.ndarray, read: np.ndarray, contexts: Sequence[str] | None = None
    ) -> np.ndarray:
        """The log-probability of each title marked in `read`, after its row's history and context; else zero."""
        prefixes = [listing(self.catalog, history) for history in histories.tolist()]
        queries = [
            Query(prefixes[row], contexts[row] if contexts else "", f" {self.catalog.titles[item]}")
            for row, item in zip(np.nonzero(read)[0].tolist(), candidates[read].tolist(), strict=True)
        ]
        scores = np.zeros(candidates.shape)
        scores[read] = self.llm.score(queries)
        return scores

    def lift_and_fame(
        self, histories: np.ndarray, candidates: np.ndarray, read: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """How much likelier the history makes each title, and how likely that is at the top of anyone's list."""
        both = np.concatenate([histories, np.full_like(histories, EMPTY)])
        given, fame = np.split(self.likelihoods(both, np.tile(candidates, (2, 1)), np.tile(read, (2, 1))), 2)
        return given - fame, fame

    def _features(self, histories: np.ndarray, candidates: np.ndarray, read: np.ndarray) -> np.ndarray:
        lift, fame = self.lift_and_fame(histories, candidates, read)
        return np.dstack([lift, fame * self._alone])  # fame counts only where no log tells of popularity

    def _calibrate(self, histories: np.ndarray, candidates: np.ndarray, priors: np.ndarray) -> Arrays:
        if not len(histories):
            return {"weights": np.zeros(2)}
        features, read = [], np.ones(candidates.shape, bool)
        with progress("Calibrating the language model", len(histories)) as advance:
            for start in range(0, len(histories), _CASES_AT_ONCE):
                batch = slice(start, start + _CASES_AT_ONCE)
                features.append(self._features(histories[batch], candidates[batch], read[batch]))
                advance(len(features[-1]))
        # A negative weight is noise: a title that suits a history is no less likely to follow it.
        return {"weights": np.maximum(fit_choice(np.concatenate(features), priors), 0)}


def centred(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """Each row less the mean of its marked values."""
    return values - (values * among).sum(axis=1, keepdims=True) / np.maximum(among.sum(axis=1, keepdims=True), 1)
