"""The simulated user: judges a page, watches, rates, and stays or leaves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from recgym.agents.agent4rec import wording
from recgym.agents.agent4rec.dynamics import Cause, Dynamics
from recgym.agents.agent4rec.phrases import Phrases
from recgym.agents.agent4rec.protocol import Arrival, Pages, Reactions
from recgym.agents.agent4rec.readouts import Offer, Readout
from recgym.agents.agent4rec.taste import Taste
from recgym.agents.agent4rec.visit import Interview, Outcome, Visit
from recgym.agents.agent4rec.voice import Voice
from recgym.agents.calibration import STARS, draw_stars
from recgym.agents.grounding import Grounding
from recgym.data import Dataset
from recgym.llm import EMBEDDER, LanguageModel, title_vectors
from recgym.utils.cache import fingerprint

_VERSION = 1  # raise it with any change to this package's constants or logic that moves a reaction
ALIGN_THRESHOLD = 0.5
_LIKE_LOG_ODDS = 2.5  # gained by a film that a stated like surely describes
_PHRASE_STARS = 1.0  # gained from a like, lost to a dislike
_RECALLED = 3  # memories at hand while reasoning about a film


class LLMUser:
    """A `UserModel` whose taste comes from a language model, grounded by SASRec unless `grounded` is false."""

    def __init__(
        self, dataset: Dataset, llm: LanguageModel, readout: Readout, dynamics: Dynamics, grounded: bool = True
    ) -> None:
        self.llm, self.dynamics, self.grounded = llm, dynamics, grounded
        self._catalog = dataset.catalog
        self.grounding = Grounding(dataset)
        self.taste = Taste(self.grounding, llm, readout)
        self.phrases = Phrases(llm, dataset.public)
        self.voice = Voice(llm, dataset.catalog)
        self.title_vectors = title_vectors(dataset.catalog)
        parts = (self.taste.fingerprint, self.phrases.fingerprint, EMBEDDER, dataset.demographics.to_csv())
        self.fingerprint = fingerprint(_VERSION, *parts, dynamics, grounded)

    def arrive(self, arrivals: Sequence[Arrival]) -> list[Visit]:
        personas = [replace(self.grounding.personas[a.user], likes=a.likes, dislikes=a.dislikes) for a in arrivals]
        return [Visit(*pair, self._catalog, self.dynamics) for pair in zip(arrivals, personas, strict=True)]

    def react(self, visits: Sequence[Visit], pages: Pages) -> Reactions:
        shape = pages.items.shape
        offers = [
            Offer(visit.persona, items, partial(self._recall, visit))
            for visit, items in zip(visits, pages.items, strict=True)
        ]
        judged = self.taste.judge(offers)
        taste = (judged.grounded if self.grounded else judged.language_only).reshape(shape)
        liked = self.phrases.describe([visit.persona.likes for visit in visits], pages.items)
        disliked = self.phrases.describe([visit.persona.dislikes for visit in visits], pages.items)
        rows = list(map(self._browse, visits, pages.items, pages.fresh, pages.last, taste, liked, disliked))
        details = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        details["sasrec"] = expit(judged.log_only).reshape(shape)
        details["feelings"] = np.array([[outcome.feeling for outcome in visit.pages[-1]] for visit in visits], object)
        if "generation" in self.taste.readout.needs:
            details["deliberations"] = np.array(judged.reasons, object).reshape(shape)
        interviews = zip(*(visit.interview or Interview(0, {}, "", "") for visit in visits), strict=True)
        closing = {name: np.array(column, object) for name, column in zip(Interview._fields, interviews, strict=True)}
        closing["satisfaction"] = closing["satisfaction"].astype(np.int64)
        return Reactions(details.pop("ratings"), details.pop("leaves"), details, closing)

    def _browse(
        self,
        visit: Visit,
        items: np.ndarray,
        fresh: np.ndarray,
        last: bool,
        taste: np.ndarray,
        liked: np.ndarray,
        disliked: np.ndarray,
    ) -> dict[str, Any]:
        """One user's page. Each slot is decided apart from the others, so its place on the page does not matter."""
        persona, dynamics, vectors = visit.persona, self.dynamics, self.title_vectors[items]
        taste = taste + _LIKE_LOG_ODDS * liked
        align_probability = expit(taste) * (1 - disliked)
        aligned = align_probability >= ALIGN_THRESHOLD

        appetite = taste + dynamics.watch_offset(persona, len(self._catalog))
        satiation, alike = zip(*map(visit.satiation, vectors), strict=True)
        willing = aligned * fresh * (1 - disliked)
        watch_probability = willing * expit(appetite - satiation)
        draws = visit.luck("watch", items)
        watched = draws < watch_probability
        sated = ~watched & (draws < willing * expit(appetite))  # with the same luck, a fresh mind would have watched

        chances = self.grounding.stars(persona, items, _PHRASE_STARS * (liked - disliked), match=self.grounded)
        ratings = watched * draw_stars(chances, visit.luck("stars", items))

        outcomes, titles = [], self._catalog.titles
        for slot, (item, stars) in enumerate(zip(items.tolist(), ratings.tolist(), strict=True)):
            cause = self._cause(stars, fresh[slot], aligned[slot], sated[slot])
            like = titles[alike[slot]] if fresh[slot] and alike[slot] is not None else None
            feeling = wording.feeling(titles[item], cause, stars, like)
            outcomes.append(Outcome(item, stars, cause, dynamics.worth(cause, stars), feeling))
        leaves = visit.turn_page(outcomes, vectors, last)
        return {
            "align_probability": align_probability,
            "aligned": aligned,
            "watch_probability": watch_probability,
            "rating_probabilities": chances,
            "expected_ratings": chances @ STARS,
            "ratings": ratings,
            "mood": visit.mood,
            "fatigue": dynamics.fatigue(persona, len(visit.pages)),
            "exit_probability": dynamics.exit_probability(persona, len(visit.pages), visit.mood),
            "leaves": leaves,
        }

    def _cause(self, stars: int, fresh: bool, aligned: bool, sated: bool) -> Cause:
        if stars:
            return Cause.LOW_RATED if self.dynamics.star_values[stars - 1] < 0 else Cause.ENJOYED
        if not fresh or sated:
            return Cause.REPETITIVE
        return Cause.UNINVITING if aligned else Cause.OFF_TASTE

    def _recall(self, visit: Visit, item: int) -> list[str]:
        return visit.recall(self.title_vectors[item], _RECALLED)
