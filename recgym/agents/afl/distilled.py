"""A fast copy of the LLM user, for long training."""

import numpy as np

from recgym.agents.afl.persuasion import Sway
from recgym.agents.afl.protocol import Proposals
from recgym.agents.afl.user import LLMUser
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.estimates import Estimate, mean_of
from recgym.utils.progress import say

_CASES = 96


class DistilledUser(LLMUser):
    """The teacher's rules without its language model, whose correction is centred on zero. It reads no rationale."""

    def __init__(self, teacher: LLMUser) -> None:
        self.teacher, self.grounding, self.grounded = teacher, teacher.grounding, True
        self._catalog, self.fingerprint = self.grounding.dataset.catalog, fingerprint("distilled", teacher.fingerprint)
        self.gap = Estimate(*cached("verdict-gap", self.fingerprint, self._measure_gap)["gap"].tolist())
        say(self.note)

    @property
    def note(self) -> str:
        mean, low, high = self.gap
        share = f"{mean:.1%} ({max(low, 0):.1%} to {high:.1%})"
        return f"The distilled user reads no rationale, and differs from the LLM user in {share} of verdicts."

    def _taste(self, proposals: Proposals, priors: np.ndarray, proposed: np.ndarray) -> np.ndarray:
        return priors

    def _sway(self, proposals: Proposals, scores: np.ndarray, undecided: np.ndarray) -> Sway:
        return Sway(np.zeros(len(scores)))

    def _measure_gap(self) -> Arrays:
        """On a good recommender's first proposals: the reward model's own picks."""
        cases, candidates = self.grounding.examples()
        cases, candidates = cases.select(slice(_CASES)), candidates[:_CASES]
        picks = self.grounding.log_odds(cases.histories, candidates)[1].argmax(axis=1)
        proposals = Proposals.opening(cases, candidates, picks)
        return {"gap": np.array(mean_of(self.judge(proposals).accepted != self.teacher.judge(proposals).accepted))}
