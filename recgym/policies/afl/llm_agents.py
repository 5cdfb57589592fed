"""AFL's recommender agent: a language model with a base recommender as its tool."""

import copy
import os
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from cachetools import LRUCache

from recgym.data import Interactions
from recgym.data.cases import LONGEST, SHORTEST, Cases, Distractors, as_histories
from recgym.data.interactions import EMPTY
from recgym.envs.core import Batch
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.llm.titles import TitleReader, centred
from recgym.models import Ranker, SASRec
from recgym.models.base import checked_scores
from recgym.models.choice import best_open, fit_choice
from recgym.models.training import NeuralScorer, validation_split
from recgym.models.wishes import Aspects
from recgym.policies.afl import wording
from recgym.utils.checks import InputError
from recgym.utils.vectors import standardised

_CASES, _CASES_PER_USER = 600, 2
_LEAST_TRUST = 0.1  # in the base, so that its order counts even where a small log cannot show its worth
# Log-odds for meeting each wish, set on training users.
_WISHES = {"like": 6.0, "genre": 2.0, "fame": 2.0, "era": 2.0}
_WORDS = 0.2  # assumed log-odds per nat by which the user's words make a title likelier
_RECONSIDERED = 3  # candidates that are read again in the light of the user's words
_REMEMBERED_CASES = 100_000
_BY_NAME = 'A built-in base is given in the policy\'s name, as in "afl+caser"'

Llm = str | os.PathLike[str] | LanguageModel


class RecAgent:
    """Makes one proposal, with a rationale.

    Args:
        base: The ranker that it consults: SASRec by default, or None for the language model alone.
        llm: Its language model. By default that of the experiment.
    """

    rounds: int | None = 1

    def __init__(self, base: Any = SASRec.for_cases, llm: Llm | None = None) -> None:
        self.base, self.llm = base() if callable(base) and not _is_ranker(base) else base, llm
        if self.base is not None and not _is_ranker(self.base):
            raise InputError(f"an agent's base needs a method score(histories, candidates); got {base!r}. {_BY_NAME}")

    def fit(self, public: Interactions, llm: Llm = DEFAULT_LLM) -> Self:
        """Both the base and the language model are weighed on rows that the base has not seen."""
        _, fitted, held_out = validation_split(public)
        distractors = Distractors(public)
        wanted = held_out.holds(public.users, public.items) & (distractors.available > 0)[public.users]
        if not len((cases := Cases.sample(public, wanted, _CASES_PER_USER, _CASES)).users):
            raise InputError(f"the agent needs three training users with {SHORTEST + 3} or more interactions")
        candidates, unseen = distractors.around(cases), self.base
        if hasattr(self.base, "fit"):
            if not isinstance(self.base, NeuralScorer):  # the trainer holds out these very rows
                (unseen := copy.deepcopy(self.base)).fit(fitted)
            self.base.fit(public)
        priors, self._trust = None, 0.0
        if unseen is not None:
            scores = _standard_scores(unseen, cases.histories, candidates)
            self._trust = max(float(fit_choice(scores[..., None])[0]), _LEAST_TRUST)
            priors = self._trust * scores
        self._reader = TitleReader(load_llm(self.llm or llm), public.catalog, cases, candidates, priors)
        self._aspects = Aspects.of(public)
        return self

    def act(self, observations: Batch, words: Sequence[str]) -> tuple[np.ndarray, list[str]]:
        if not hasattr(self, "_reader") or "history" not in observations:
            raise InputError("an agent needs fit(env.unwrapped.dataset.public), and an environment with indices=True")
        histories, candidates = observations["history"], observations["candidates"]
        is_open, odds = observations["rejected"] == 0, self._heed(observations)
        if self.base is not None:
            odds = odds + self._trust * _standard_scores(self.base, histories, candidates)
        contenders = self._reader.contenders(odds, is_open)
        contenders &= contenders.sum(axis=1, keepdims=True) > 1
        odds = odds + self._reader.correction(histories, candidates, contenders)
        choices = best_open(self._reconsider(observations, words, odds), candidates, is_open)
        return choices, self._rationales(observations, choices)

    def _heed(self, observations: Batch) -> np.ndarray:
        """The log-odds that the user's wishes give."""
        return np.zeros(observations["candidates"].shape)

    def _reconsider(self, observations: Batch, words: Sequence[str], odds: np.ndarray) -> np.ndarray:
        return odds

    def _rationales(self, observations: Batch, choices: np.ndarray) -> list[str]:
        histories, cases = observations["history"], np.arange(len(choices))
        likeness = self._aspects.likeness(histories, observations["candidates"][cases, choices, None])[..., 0]
        asked = (observations["reason"][:, :LONGEST] > 0) & (likeness > 0)
        places = np.where(histories == EMPTY, -np.inf, likeness + 2 * asked).argmax(axis=1)
        titles = (self._aspects.catalog.titles[item] for item in histories[cases, places])
        return list(map(wording.rationale, titles, asked[cases, places]))


class FeedbackAgent(RecAgent):
    """The same agent in the loop: it remembers what the user said in each case, and proposes again."""

    rounds = None

    def fit(self, public: Interactions, llm: Llm = DEFAULT_LLM) -> Self:
        self._memory: LRUCache[bytes, list[str]] = LRUCache(_REMEMBERED_CASES)
        return super().fit(public, llm)

    def _heed(self, observations: Batch) -> np.ndarray:
        rejections = (observations["proposed"] != EMPTY).sum(axis=1, keepdims=True)
        return rejections * sum(weight * observations[f"meets_{aspect}"] for aspect, weight in _WISHES.items())

    def _reconsider(self, observations: Batch, words: Sequence[str], odds: np.ndarray) -> np.ndarray:
        """Read the best few titles again, after all that the user has said."""
        histories, candidates = observations["history"], observations["candidates"]
        logs = list(map(self._remember, histories, candidates, observations["proposed"], words))
        odds = np.where(observations["rejected"] == 0, odds, -np.inf)
        read = (odds >= np.sort(odds, axis=1)[:, -_RECONSIDERED:][:, :1]) & np.isfinite(odds)
        read &= np.array([[bool(log)] for log in logs])
        after = self._reader.likelihoods(histories, candidates, read, list(map(wording.feedback, logs)))
        return odds + _WORDS * read * centred(after - self._reader.likelihoods(histories, candidates, read), read)

    def _remember(self, history: np.ndarray, candidates: np.ndarray, proposed: np.ndarray, said: str) -> list[str]:
        """A case's reasons so far. Cases come in changing batches, so each is known by its items and proposals."""
        case, proposed = history.tobytes() + candidates.tobytes(), proposed[proposed != EMPTY]
        if not len(proposed):
            return []
        log = self._memory.get(case + proposed[:-1].tobytes(), []) + ([said] if said else [])
        self._memory[case + proposed.tobytes()] = log
        return log


def _is_ranker(thing: object) -> bool:
    return isinstance(thing, Ranker) and not isinstance(thing, type)


def _standard_scores(ranker: Ranker, histories: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    return standardised(checked_scores(ranker, as_histories(histories), candidates.copy()).clip(-1e100, 1e100))
