"""The user agent: how much do I like each of these items, and which do I take?"""

import numpy as np
from scipy.special import expit, softmax

from recgym.agents.agentcf.protocol import Choices, Offers
from recgym.agents.agentcf.readouts import QUESTION, READOUTS, Reading
from recgym.agents.calibration import TRUST_IN_LOG, fit_logistic, log_odds
from recgym.data import Dataset
from recgym.data.cases import Distractors
from recgym.data.samples import SHELF, held_out_cases
from recgym.llm import LanguageModel
from recgym.memory.society import Society
from recgym.models import SASRec
from recgym.models.remembered import Remembered
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate, mean_of
from recgym.utils.progress import say

_VERSION = 1  # raise it with any change to this package's constants or logic that moves a liking
_CASES = 1000
_READ_CANDIDATES = 2


class LLMUser:
    """A `UserModel`. Its liking is the chance that an item, rather than a random one, is its real next item.

    That rests on the two memories' fit, the SASRec reward model if `grounded`, and the language model's reading.
    It is calibrated on the validation rows, which neither the society nor SASRec has seen.
    """

    def __init__(
        self, dataset: Dataset, society: Society, llm: LanguageModel, readout: str = "llm", grounded: bool = True
    ) -> None:
        self.society, self.llm, self._readout, self._grounded = society, llm, READOUTS[readout], grounded
        if self._readout.needs not in llm.offers:
            raise InputError(f"user_model={readout!r} needs a language model that offers {self._readout.needs}")
        self.reward_model = SASRec.for_cases(seed=1).fit(dataset.public)
        self._reward_scores = Remembered(lambda history: self.reward_model.score_all([history])[0])
        self._cases = cases = held_out_cases(dataset, "validation").select(dataset.users("all")[:_CASES])
        others = Distractors(dataset.known).draw(cases.users, SHELF - 1, "calibration")
        self._candidates = np.column_stack([cases.targets, others])
        models = society.fingerprint, self.reward_model.fingerprint, llm.fingerprint
        self.fingerprint = fingerprint(_VERSION, *models, self._candidates, readout, QUESTION, grounded)
        self._weights = cached("liking", self.fingerprint, self._calibrate)

    @property
    def about(self) -> dict[str, float]:
        """For the record of a run: the log-odds per unit of each signal."""
        weights = [*self._weights["signals"][1:], self._weights["reading"][1]]
        names = ("memory_weight", "sasrec_weight", "reading_weight")
        return {name: round(float(weight), 3) for name, weight in zip(names, weights, strict=True)}

    @property
    def note(self) -> str:
        names = ("the memories", "the reward model" if self._grounded else "", "the language model's reading")
        idle = [name for name, weight in zip(names, self.about.values(), strict=True) if name and not weight]
        return f"Calibration found no use for {' or '.join(idle)} on this sample's validation rows." if idle else ""

    def choose(self, offers: Offers, read: bool = True) -> Choices:
        """The choice is drawn in proportion to the items' odds."""
        signals = self._signals(offers)
        odds = log_odds(self._weights["signals"], signals)
        details = {"fit": signals[..., 0], "sasrec": np.exp(signals[..., 1])}
        if read:
            scores, words = self._read(offers)
            odds, details = odds + log_odds(self._weights["reading"], scores[..., None]), details | words
        chosen = (odds - np.log(-np.log(offers.luck + 1e-300))).argmax(axis=1)
        return Choices(chosen, expit(odds), {"preference": softmax(odds, axis=1)} | details)

    def examples(self, candidates: int = _READ_CANDIDATES, users: int | None = None) -> Offers:
        """Validation items, each followed by random ones. By default those that the reading is calibrated on."""
        users = users or self._readout.examples
        cases, items = self._cases.select(slice(users)), self._candidates[:users, :candidates]
        return Offers.among([self.society] * len(items), cases.users, cases.histories, items, np.full(items.shape, 0.5))

    def _signals(self, offers: Offers) -> np.ndarray:
        fits = list(map(self.society.lexicon.fit, offers.profiles, offers.descriptions))
        return np.dstack([fits, self._reward_scores(offers.histories, offers.items)]).astype(np.float64)

    def _read(self, offers: Offers) -> Reading:
        return self._readout.read(self.llm, self.society.noun, offers)

    def _calibrate(self) -> Arrays:
        say("Calibrating the user agent")
        signals = self._signals(self.examples(SHELF, _CASES)) * [1, self._grounded]
        weights = _fit_rising(signals, -np.log(SHELF - 1), 1.0)  # the offset makes them the odds at one to one
        offers = self.examples()
        priors = log_odds(weights, self._signals(offers))
        return {"signals": weights, "reading": _fit_rising(self._read(offers)[0][..., None], priors, TRUST_IN_LOG)}


class DistilledUser:
    """The teacher without its language model's reading. The memories that the model wrote still count."""

    def __init__(self, teacher: LLMUser) -> None:
        self.teacher, self.fingerprint = teacher, fingerprint("distilled", teacher.fingerprint)
        self.gap = Estimate(*cached("liking-gap", self.fingerprint, self._measure_gap)["gap"].tolist())
        say(self.note)

    @property
    def note(self) -> str:
        mean, low, high = self.gap
        return f"The distilled user's liking differs from the LLM user's by {mean:.3f} ({low:.3f} to {high:.3f})."

    def choose(self, offers: Offers) -> Choices:
        return self.teacher.choose(offers, read=False)

    def _measure_gap(self) -> Arrays:
        offers = self.teacher.examples()
        gaps = abs(self.choose(offers).likings - self.teacher.choose(offers).likings)
        return {"gap": np.array(mean_of(gaps.mean(axis=1)))}


def _fit_rising(signals: np.ndarray, offset: np.ndarray | float, l2: float) -> np.ndarray:
    """Weights that tell each case's first item from the others. A negative one is noise, and its signal is dropped."""
    labels, offsets = (
        np.broadcast_to(v, signals.shape[:2]).ravel() for v in (np.arange(signals.shape[1]) == 0, offset)
    )
    weights = fit_logistic(signals.reshape(len(labels), -1), labels, offsets, l2)
    return weights if (weights[1:] >= 0).all() else _fit_rising(signals * (weights[1:] > 0), offset, l2)
