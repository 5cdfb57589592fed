"""The simulated user: judges a page, watches, rates, and stays or leaves."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from recgym.agents.agent4rec import wording
from recgym.agents.agent4rec.dynamics import Dynamics
from recgym.agents.agent4rec.persuasion import Persuasion
from recgym.agents.agent4rec.phrases import Phrases
from recgym.agents.agent4rec.protocol import Arrival, Pages, Reactions
from recgym.agents.agent4rec.readouts import Offer, Readout
from recgym.agents.agent4rec.skips import SKIPS, skip_causes
from recgym.agents.agent4rec.taste import Taste
from recgym.agents.agent4rec.visit import Interview, Outcome, Visit
from recgym.agents.agent4rec.voice import Voice
from recgym.agents.calibration import STARS, draw_stars
from recgym.agents.grounding import Grounding
from recgym.agents.persona import Persona
from recgym.llm import EMBEDDER, LanguageModel, title_vectors
from recgym.utils.cache import fingerprint

_VERSION = 2  # raise it with any change to this package's constants or logic that moves a reaction
ALIGN_THRESHOLD = 0.5
_LIKE_LOG_ODDS = 2.5  # gained by a film that a stated like surely describes
_PHRASE_STARS = 1.0  # gained from a like, lost to a dislike
_RECALLED = 3  # memories at hand while reasoning about a film


class LLMUser:
    """A `UserModel` whose taste comes from a language model, grounded by SASRec unless `grounded` is false."""

    def __init__(
        self, grounding: Grounding, llm: LanguageModel, readout: Readout, dynamics: Dynamics, grounded: bool = True
    ) -> None:
        self.grounding, self.llm, self.dynamics, self.grounded = grounding, llm, dynamics, grounded
        dataset = grounding.dataset
        self._catalog = dataset.catalog
        self.taste = Taste(grounding, llm, readout)
        self.phrases = Phrases(llm, dataset.public)
        self.persuasion = Persuasion(llm, grounding)
        self.voice = Voice(llm, dataset.catalog)
        self.title_vectors = title_vectors(dataset.catalog)
        parts = (self.taste.fingerprint, self.phrases.fingerprint, EMBEDDER, dataset.demographics.to_csv())
        self.fingerprint = fingerprint(_VERSION, *parts, dynamics, grounded)

    def changed(self, **changes: Any) -> "LLMUser":
        """A user with other arguments."""
        arguments: dict[str, Any] = {name: getattr(self, name) for name in ("grounding", "llm", "dynamics", "grounded")}
        arguments["readout"] = self.taste.readout
        return LLMUser(**arguments | changes)

    def arrive(self, arrivals: Sequence[Arrival]) -> list[Visit]:
        personas = [replace(self.grounding.personas[a.user], likes=a.likes, dislikes=a.dislikes) for a in arrivals]
        return [Visit(*pair, self._catalog, self.dynamics) for pair in zip(arrivals, personas, strict=True)]

    def react(self, visits: Sequence[Visit], pages: Pages) -> Reactions:
        shape, personas = pages.items.shape, [visit.persona for visit in visits]
        offers = [
            Offer(visit.persona, items, partial(self._recall, visit))
            for visit, items in zip(visits, pages.items, strict=True)
        ]
        judged = self.taste.judge(offers)
        liked = self.phrases.describe([persona.likes for persona in personas], pages.items)
        disliked = self.phrases.describe([persona.dislikes for persona in personas], pages.items)
        taste = (judged.grounded if self.grounded else judged.language_only).reshape(shape) + _LIKE_LOG_ODDS * liked
        taste += self.dynamics.advert_strength * self.persuasion.sway(personas, pages.adverts)

        details = _stacked(list(map(self._decide, visits, pages.items, pages.fresh, taste, liked, disliked)))
        users = np.array([persona.user for persona in personas])
        skips = skip_causes(self.grounding, self.dynamics, users, pages, details["aligned"], details.pop("sated"))
        ratings, alike = details.pop("ratings"), details.pop("alike")
        details |= _stacked(list(map(self._feel, visits, pages.items, ratings, skips, alike, pages.last)))
        details["feelings"] = details["feelings"].astype(object)
        details["sasrec"] = expit(judged.log_only).reshape(shape)
        if "generation" in self.taste.readout.needs:
            details["deliberations"] = np.array(judged.reasons, object).reshape(shape)
        interviews = zip(*(visit.interview or Interview(0, {}, "", "") for visit in visits), strict=True)
        closing = {name: np.array(column, object) for name, column in zip(Interview._fields, interviews, strict=True)}
        closing["satisfaction"] = closing["satisfaction"].astype(np.int64)
        return Reactions(ratings, details.pop("leaves"), details, closing)

    def star_chances(self, persona: Persona, items: np.ndarray, shift: np.ndarray | float = 0.0) -> np.ndarray:
        """Items x the chance of 1 to 5 stars."""
        return self.grounding.stars(persona, items, shift, match=self.grounded)

    def _decide(
        self,
        visit: Visit,
        items: np.ndarray,
        fresh: np.ndarray,
        taste: np.ndarray,
        liked: np.ndarray,
        disliked: np.ndarray,
    ) -> dict[str, Any]:
        """What one user watches and rates. Each slot is decided apart from the others, so its place does not matter."""
        align_probability = expit(taste) * (1 - disliked)
        aligned = align_probability >= ALIGN_THRESHOLD
        appetite = taste + self.dynamics.watch_offset(visit.persona, len(self._catalog))
        satiation, alike = zip(*map(visit.satiation, self.title_vectors[items]), strict=True)
        willing = aligned * fresh * (1 - disliked)
        watch_probability = willing * expit(appetite - satiation)
        draws = visit.luck("watch", items)
        chances = self.star_chances(visit.persona, items, _PHRASE_STARS * (liked - disliked))
        return {
            "align_probability": align_probability,
            "aligned": aligned,
            "watch_probability": watch_probability,
            "rating_probabilities": chances,
            "expected_ratings": chances @ STARS,
            "ratings": (draws < watch_probability) * draw_stars(chances, visit.luck("stars", items)),
            "sated": draws < willing * expit(appetite),  # with the same luck, a fresh mind would have watched
            "alike": np.array([item if new else None for item, new in zip(alike, fresh, strict=True)], object),
        }

    def _feel(
        self, visit: Visit, items: np.ndarray, ratings: np.ndarray, skips: np.ndarray, alike: np.ndarray, last: bool
    ) -> dict[str, Any]:
        """What the page does to one user's mood, and whether they leave."""
        dynamics, titles, outcomes = self.dynamics, self._catalog.titles, []
        for item, stars, skip, like in zip(items.tolist(), ratings.tolist(), skips, alike, strict=True):
            cause = dynamics.verdict(stars) if stars else SKIPS[skip]
            feeling = wording.feeling(titles[item], cause, stars, None if like is None else titles[like])
            outcomes.append(Outcome(item, stars, cause, dynamics.worth(cause, stars), feeling))
        return {
            "leaves": visit.turn_page(outcomes, self.title_vectors[items], last),
            "feelings": [outcome.feeling for outcome in outcomes],
            "mood": visit.mood,
            "fatigue": dynamics.fatigue(visit.persona.activity, len(visit.pages)),
            "exit_probability": dynamics.exit_probability(visit.persona, len(visit.pages), visit.mood),
        }

    def _recall(self, visit: Visit, item: int) -> list[str]:
        return visit.recall(self.title_vectors[item], _RECALLED)


def _stacked(rows: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}
