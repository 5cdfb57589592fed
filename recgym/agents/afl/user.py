"""The user agent: is this proposal my favourite of the candidates, and if not, what would I rather have?"""

import numpy as np
from scipy.special import softmax

from recgym.agents.afl import wording
from recgym.agents.afl.grounding import Grounding
from recgym.agents.afl.persuasion import PERSUASIONS, Persuasion, Sway
from recgym.agents.afl.protocol import Proposals, Verdicts
from recgym.data.interactions import EMPTY
from recgym.llm import LanguageModel
from recgym.llm.titles import TitleReader
from recgym.models.choice import best_open
from recgym.utils.cache import fingerprint

_VERSION = 1  # raise it with any change to this package's constants or logic that moves a verdict
# Assumed, in log-odds against the best other candidate. No log holds dialogues to fit them on.
_SWAY = 0.5  # the most that words can add or take
_PATIENCE = 0.1  # gained with each rejection
_HEEDED = 0.2  # gained by meeting all of the last wishes, and lost by meeting none
_CLOSE = 1.0  # within this, a rejection is a near miss


class LLMUser:
    """A `UserModel` whose taste is the log's, corrected by a language model; unless `grounded`, the model's alone."""

    def __init__(
        self,
        grounding: Grounding,
        llm: LanguageModel,
        persuasion: Persuasion = PERSUASIONS["llm"],
        grounded: bool = True,
    ) -> None:
        self.grounding, self.llm, self.persuasion, self.grounded = grounding, llm, persuasion, grounded
        self._catalog = grounding.dataset.catalog
        cases, candidates = grounding.examples()
        priors = grounding.log_odds(cases.histories, candidates)[0] if grounded else None
        self.reader = TitleReader(llm, self._catalog, cases, candidates, priors)
        example = Proposals.opening(cases.select(slice(1)), candidates[:1], np.array([0]))
        prompts = (
            wording.rationale(self._catalog, cases.histories[0], 0, ""),
            wording.deliberation(self._catalog, example, 0, 1),
        )
        self.fingerprint = fingerprint(_VERSION, grounding.fingerprint, self.reader.fingerprint, persuasion, prompts)

    @property
    def about(self) -> dict[str, float]:
        """For the record of a run: the log-odds per nat by which the history makes a title likelier."""
        return {"reading_weight": round(float(self.reader.weights[0]), 3)}

    @property
    def note(self) -> str:
        idle = "Calibration gave the language model's reading of titles no weight, so only its reading of words counts."
        return "" if self.reader.weights.any() else idle

    def judge(self, proposals: Proposals) -> Verdicts:
        histories, candidates, is_open = proposals.histories, proposals.candidates, proposals.is_open
        proposed = np.arange(candidates.shape[1]) == proposals.choices[:, None]
        priors, reward_odds = self.grounding.log_odds(histories, candidates)
        taste = self._taste(proposals, priors * self.grounded, proposed)
        scores = softmax(reward_odds, axis=1)[proposed]

        rival = best_open(taste, candidates, is_open & ~proposed)
        margin = taste[proposed] - taste[np.arange(len(rival)), rival] + self._goodwill(proposals)
        undecided = is_open[proposed] & (np.abs(margin) <= _SWAY)
        sway = self._sway(proposals, np.where(self.grounded, scores, np.nan), undecided)
        margin += _SWAY * sway.values
        accepted = is_open[proposed] & (margin >= 0)

        wishes = self.grounding.aspects.wishes(histories, candidates, proposals.choices, rival).unless(accepted)
        kinds = [accepted, ~is_open[proposed], margin > -_CLOSE]
        verdicts = np.select(kinds, [wording.ACCEPTED, wording.REPEATED, wording.CLOSE], wording.FAR)
        details = {"preference": softmax(taste, axis=1)[proposed], "margin": margin, "sasrec": scores}
        if sway.deliberations:
            details["deliberation"] = np.array(sway.deliberations, object)
        return Verdicts(accepted, wording.reasons(self._catalog, histories, verdicts, wishes), wishes, details)

    def _taste(self, proposals: Proposals, priors: np.ndarray, proposed: np.ndarray) -> np.ndarray:
        contenders = self.reader.contenders(priors, proposals.is_open)
        return priors + self.reader.correction(proposals.histories, proposals.candidates, contenders, proposed)

    def _sway(self, proposals: Proposals, scores: np.ndarray, undecided: np.ndarray) -> Sway:
        return self.persuasion(self.llm, self._catalog, proposals, scores, undecided)

    def _goodwill(self, proposals: Proposals) -> np.ndarray:
        """What the memory of earlier rounds adds: patience wears thin, and being listened to counts."""
        earlier, cases = (proposals.rejected != EMPTY).sum(axis=1), np.arange(len(proposals.choices))
        last = proposals.candidates[cases, proposals.rejected[cases, earlier - 1]]
        met = self.grounding.aspects.met(proposals.wishes, proposals.histories, last, proposals.items[:, None])[:, 0]
        return _PATIENCE * earlier + _HEEDED * met.sum(axis=1) / np.maximum((met != 0).sum(axis=1), 1)
