"""What sets the two tracks apart: their queries, observations, answers and scores."""

import reprlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from recgym.agents.agentsociety import LLMChooser, LLMReviewer
from recgym.agents.calibration import STARS, whole_stars
from recgym.data.platform.records import Record
from recgym.data.platform.task_files import CANDIDATES, RANK, REVIEW
from recgym.envs.core import Batch
from recgym.models.dossier import SIGNALS, Dossier, stars_in
from recgym.models.stock_review import stock_review

MAX_REVIEW_CHARACTERS = 20_000
_CUTOFFS = (1, 3, 5)
_SPREAD = 3  # standard deviations of a signal that an observation spans
_REVIEW_WEIGHTS = (0.25, 0.25, 0.5)  # of the errors in sentiment, emotion and topic


class MalformedError(ValueError):
    """An answer that scores zero."""


class Track(ABC):
    kind: ClassVar[str]  # its tasks' type
    metrics: ClassVar[tuple[str, ...]]  # the last is the headline
    queries: ClassVar[dict[str, Callable[[Dossier], None]]]  # by what each asks for
    options: ClassVar[int]  # numeric answers to pick from
    picks: ClassVar[int]  # that make an answer
    user_class: ClassVar[Any]
    features: ClassVar[dict[str, spaces.Box]]  # the observations of a dossier

    @classmethod
    def spaces(cls) -> tuple[spaces.Dict, spaces.Discrete]:
        """Of observations and actions."""
        actions = len(cls.queries) + cls.options
        shared = {"used": spaces.Box(0, 1, (actions,)), "calls_left": spaces.Box(0, 1, (1,))}
        return spaces.Dict({**cls.features, **shared}), spaces.Discrete(actions)

    @abstractmethod
    def observe(self, dossier: Dossier) -> Batch: ...

    @abstractmethod
    def picked(self, picks: list[int | None], task: Record, title: str) -> Any:
        """The answer that numeric actions make. None is a pick that was wasted."""

    @abstractmethod
    def checked(self, answer: Any, task: Record) -> Any:
        """An agent's answer as plain values, or else `MalformedError`."""

    @abstractmethod
    def checked_truth(self, truth: Any, task: Record) -> Any: ...

    @abstractmethod
    def scores(self, answers: Sequence[Any], truths: Sequence[Any]) -> np.ndarray:
        """Answers x `metrics`."""


class ReviewTrack(Track):
    kind, metrics, options, picks, user_class = REVIEW, ("preference", "review", "overall"), 5, 1, LLMReviewer
    queries: ClassVar = {
        "the user's record and reviews": Dossier.ask_user,
        "the item's record": Dossier.ask_records,
        "the item's reviews": Dossier.ask_reviews,
    }
    features: ClassVar = {name: spaces.Box(0, 1, (5,)) for name in ("user_stars", "item_stars")}
    features |= {"likely_stars": spaces.Box(-4, 1, (1,))}

    def __init__(self, emotion_model: str | None, topic_model: str | None) -> None:
        from recgym.llm.reviews import load_measures  # NLTK is slow to import

        self.measures = load_measures(emotion_model, topic_model)

    def observe(self, dossier: Dossier) -> Batch:
        def shares(reviews: list[Record]) -> np.ndarray:
            given = whole_stars(np.array(stars_in(reviews)))
            return (given[:, None] == STARS).sum(axis=0) / (len(given) + 1)

        return {
            "user_stars": shares(dossier.own),
            "item_stars": shares(dossier.reviews.get(dossier.item_ids[0], [])),
            "likely_stars": np.clip([dossier.likely_stars() - 4], -4, 1),
        }

    def picked(self, picks: list[int | None], task: Record, title: str) -> Record:
        if picks[0] is None:
            raise MalformedError("it repeated a query")
        return {"stars": picks[0] + 1.0, "review": stock_review(title, picks[0] + 1)}

    def checked(self, answer: Any, task: Record) -> Record:
        stars, text = (answer.get("stars"), answer.get("review")) if isinstance(answer, Mapping) else (None, None)
        if not isinstance(stars, Real) or isinstance(stars, bool) or stars != stars or not isinstance(text, str):
            raise MalformedError(
                f"expected a dict with a number as stars and text as review, got {reprlib.repr(answer)}"
            )
        if len(text) > MAX_REVIEW_CHARACTERS:
            raise MalformedError(f"a review has at most {MAX_REVIEW_CHARACTERS:,} characters")
        return {"stars": float(np.clip(float(stars), 0, 5)), "review": text.encode(errors="replace").decode()}

    def checked_truth(self, truth: Any, task: Record) -> Record:
        return self.checked(truth, task)

    def scores(self, answers: Sequence[Record], truths: Sequence[Record]) -> np.ndarray:
        gaps = [answer["stars"] - truth["stars"] for answer, truth in zip(answers, truths, strict=True)]
        preference = 1 - np.abs(gaps) / 5
        errors = self.measures.errors(*([a["review"] for a in side] for side in (answers, truths)))
        review = 1 - errors @ _REVIEW_WEIGHTS
        return np.column_stack([preference, review, (preference + review) / 2])


class RankTrack(Track):
    kind, options, picks, user_class = RANK, CANDIDATES, max(_CUTOFFS), LLMChooser
    metrics = (*(f"hr@{cutoff}" for cutoff in _CUTOFFS), "hit_rate")
    queries: ClassVar = {
        "the user's history": Dossier.ask_history,
        "the candidates' records": Dossier.ask_records,
        "the candidates' reviews": Dossier.ask_reviews,
    }
    features: ClassVar = {name: spaces.Box(-1, 1, (CANDIDATES,)) for name in SIGNALS}

    def observe(self, dossier: Dossier) -> Batch:
        return dict(zip(SIGNALS, (dossier.signals().T / _SPREAD).clip(-1, 1), strict=True))

    def picked(self, picks: list[int | None], task: Record, title: str) -> list[str]:
        return ["" if pick is None else task["candidate_list"][pick] for pick in picks]

    def checked(self, answer: Any, task: Record) -> list[str]:
        if not isinstance(answer, list | tuple | np.ndarray) or not 0 < np.size(np.array(answer, object)) <= CANDIDATES:
            raise MalformedError(f"expected a list of 1 to {CANDIDATES} candidates' ids, got {reprlib.repr(answer)}")
        return [self.checked_truth(item, task) for item in np.atleast_1d(np.array(answer, object))]

    def checked_truth(self, truth: Any, task: Record) -> str:
        if str(truth) not in task["candidate_list"]:
            raise MalformedError(f"{str(truth)[:60]!r} is not a candidate's id")
        return str(truth)

    def scores(self, answers: Sequence[list[str]], truths: Sequence[str]) -> np.ndarray:
        hits = np.array(
            [[truth in ranked[:k] for k in _CUTOFFS] for ranked, truth in zip(answers, truths, strict=True)]
        )
        return np.column_stack([hits, hits.mean(axis=1)])
