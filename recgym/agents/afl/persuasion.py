"""How far words win the user over, from -1 to 1."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from recgym.agents.afl import wording
from recgym.agents.afl.protocol import Proposals
from recgym.agents.deliberation import deliberate
from recgym.agents.tone import tones
from recgym.data import Catalog
from recgym.llm import LanguageModel

_USUAL_LIFT, _LIFT_SCALE = 1.5, 3.0  # nats; any list of titles makes a sentence about titles a little likelier
_ODDS_SCALE = 2.0


class Sway(NamedTuple):
    values: np.ndarray
    deliberations: Sequence[str] = ()


class Persuasion(Protocol):
    """Its `repr` is part of the user's fingerprint."""

    def __call__(
        self, llm: LanguageModel, catalog: Catalog, proposals: Proposals, scores: np.ndarray, undecided: np.ndarray
    ) -> Sway:
        """`scores` are the reward model's, or NaN. Only for the `undecided` cases can words change the verdict."""


class ByLikelihood(NamedTuple):
    """A rationale convinces if the history and the proposal make its words likelier, and its tone is favourable."""

    def __call__(
        self, llm: LanguageModel, catalog: Catalog, proposals: Proposals, scores: np.ndarray, undecided: np.ndarray
    ) -> Sway:
        read = [case for case in np.flatnonzero(undecided).tolist() if proposals.rationales[case]]
        items, sway = proposals.items, np.zeros(len(undecided))
        if not read:
            return Sway(sway)
        asked = (wording.rationale(catalog, proposals.histories[c], items[c], proposals.rationales[c]) for c in read)
        here, anywhere = llm.score([query for pair in asked for query in pair]).reshape(-1, 2).T
        tone = tones(llm, [proposals.rationales[case] for case in read])
        sway[read] = np.tanh(np.minimum((here - anywhere - _USUAL_LIFT) / _LIFT_SCALE, tone))
        return Sway(sway)


class ByReasoning(NamedTuple):
    """The model writes down what it thinks of the whole round, as in the paper; then its yes and no are read."""

    reason_tokens: int = 32

    def __call__(
        self, llm: LanguageModel, catalog: Catalog, proposals: Proposals, scores: np.ndarray, undecided: np.ndarray
    ) -> Sway:
        chats = [wording.deliberation(catalog, proposals, case, score) for case, score in enumerate(scores.tolist())]
        log_odds, thoughts = deliberate(llm, chats, self.reason_tokens)
        return Sway(np.tanh(log_odds / _ODDS_SCALE), thoughts)


PERSUASIONS: dict[str, Persuasion] = {"llm": ByLikelihood(), "reasoning": ByReasoning()}
