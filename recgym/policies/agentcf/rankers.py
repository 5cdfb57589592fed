"""Rankers with a language model: one that reads a society's memories, and one that reads the history alone."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from recgym.data import History, Interactions
from recgym.llm import DEFAULT_LLM, LanguageModel, load_llm
from recgym.memory import Memory, Record
from recgym.memory.society import Profile, Society, Trainer
from recgym.memory.society.lexicon import unit
from recgym.memory.society.reading import expectations, settled
from recgym.memory.society.wording import phrase
from recgym.utils.checks import InputError, flag

_RECALLED, _HISTORY = 0.25, 0.5  # beside the short-term memory's 1; chosen on validation rows
LLMSpec = str | os.PathLike[str] | LanguageModel | None


@dataclass(repr=False)
class AgentCF:
    """Ranks by how well the items' memories suit the user's short-term memory. SASRec has no part in it.

    Args:
        recall: Also read the one earlier self-description that is nearest to the candidates (the paper's B+R).
        history: Also read the memories of the items in the user's history (B+H).
        society: A trained one, or its file. By default one is trained on the public rows.
        llm: By default the experiment's.
    """

    recall: bool = False
    history: bool = False
    society: Society | str | os.PathLike[str] | None = None
    llm: LLMSpec = None

    def __post_init__(self) -> None:
        flag("recall", self.recall), flag("history", self.history)
        self._given = None if self.society is None else Society.of(self.society)

    def fit(self, public: Interactions, llm: LLMSpec = None, society: Society | None = None) -> Self:
        """`llm` and `society` stand in for those that it was not given."""
        self._llm = load_llm(self.llm or llm or DEFAULT_LLM)
        self.trained = self._given or (None if self.llm else society) or Trainer(public, self._llm).society()
        self.trained.check_trained_on(public)
        return self

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        society, users = self.trained, [history.user for history in histories if history.user is not None]
        if len(users) < len(histories):
            raise InputError("agentcf ranks for the users of its society, so a history needs its .user")
        fits = np.array(list(map(self._fits, users, histories, candidates)))
        return settled(self._llm, society.noun, society.profiles(users), society.titles(candidates), fits)

    def _fits(self, user: int, history: History, candidates: np.ndarray) -> np.ndarray:
        society, agent = self.trained, self.trained.users[user]
        items, taste = society.item_vectors(candidates), society.lexicon(agent.memory)
        if self.recall and (earlier := [profile for profile in agent.earlier if any(profile)]):
            taste = taste + _RECALLED * society.lexicon(self._nearest(earlier, unit(items.sum(axis=0))))
        if self.history and len(history.items):
            taste = taste + _HISTORY * unit(society.item_vectors(history.items).sum(axis=0))
        return items @ unit(taste)

    def _nearest(self, profiles: list[Profile], cue: np.ndarray) -> Profile:
        long_term = Memory(len(profiles), half_life=np.inf)
        records = [Record(profile.text(self.trained.noun), time) for time, profile in enumerate(profiles)]
        long_term.write(records, np.array(list(map(self.trained.lexicon, profiles))))
        return profiles[long_term.recall(cue, len(profiles), 1, relevance=(-2, 1))[0].record.time]


@dataclass(repr=False)
class LLMRank:
    """Zero-shot (Hou et al., 2024): the titles that the language model expects after those of the history."""

    llm: LLMSpec = None

    def fit(self, public: Interactions, llm: LLMSpec = None) -> Self:
        """It takes only the titles from `public`. `llm` stands in if it was given none."""
        self._llm, self._noun = load_llm(self.llm or llm or DEFAULT_LLM), public.catalog.noun
        self._titles = np.array(list(map(phrase, public.catalog.titles)), object)
        return self

    def score(self, histories: Sequence[History], candidates: np.ndarray) -> np.ndarray:
        profiles = [Profile(favourites=tuple(self._titles[history.items[::-1]])) for history in histories]
        return expectations(self._llm, self._noun, profiles, self._titles[candidates])
