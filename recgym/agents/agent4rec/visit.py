"""One user's state during a visit: what they remember, how they feel, and what they would say on leaving."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from recgym.agents.agent4rec import wording
from recgym.agents.agent4rec.dynamics import Cause, Dynamics
from recgym.agents.agent4rec.protocol import Arrival
from recgym.agents.persona import Persona
from recgym.data import Catalog
from recgym.llm import load_embedder
from recgym.memory import Memory, Record
from recgym.utils import chance

ALIKE = (0.55, 0.85)  # cosine similarities: films of a kind begin at the first, sequels at the second
_FEELING_WEIGHT = 0.4  # having loved a film offsets this much of the satiation that it causes; having hated it adds
_REFLECT_EVERY = 2  # pages
_EXAMPLES = 2  # titles per cause in an interview


class Outcome(NamedTuple):
    """What became of one slot."""

    item: int
    stars: int  # 0 if not watched
    cause: Cause
    worth: float
    feeling: str


class Interview(NamedTuple):
    satisfaction: int  # 1 to 10
    reasons: dict[str, float]  # the points that each cause added or took away, largest effect first
    left_because: str  # a cause, "tired" or "last page"
    interview: str


@dataclass
class Memories:
    """Facts and feelings are found through the film they concern, reflections through their own text."""

    facts: Memory = field(default_factory=Memory)
    feelings: Memory = field(default_factory=Memory)
    reflections: Memory = field(default_factory=Memory)
    clock: int = 0  # pages seen over all visits


class Visit:
    def __init__(self, arrival: Arrival, persona: Persona, catalog: Catalog, dynamics: Dynamics) -> None:
        self.persona, self._catalog, self._dynamics = persona, catalog, dynamics
        self._keys = (arrival.seed, arrival.episode, arrival.user)
        self.pages: list[list[Outcome]] = []
        self.interview: Interview | None = None
        self.memories: Memories = arrival.previous.memories if arrival.previous else Memories()
        reflections = self.memories.reflections.records
        self.mood = dynamics.mood_carry_over * reflections[-1].valence if reflections else 0.0

    def __str__(self) -> str:
        return wording.persona(self.persona, self._catalog)

    def luck(self, purpose: str, keys: np.ndarray | int) -> np.ndarray:
        return chance.uniform(*self._keys, purpose, keys)

    def satiation(self, vector: np.ndarray) -> tuple[float, int | None]:
        """The log-odds of watching a film that are lost to like films remembered, and the likest of them."""
        memories = self.memories
        facts = memories.facts.recall(vector, memories.clock, relevance=ALIKE)
        feelings = memories.feelings.recall(vector, memories.clock, relevance=ALIKE)
        sameness = sum(strength for _, strength in facts)
        sameness -= _FEELING_WEIGHT * sum(strength * record.valence for record, strength in feelings)
        return self._dynamics.satiation[self.persona.diversity] * sameness, facts[0].record.item if facts else None

    def recall(self, cue: np.ndarray, count: int) -> list[str]:
        """The memories of any kind that a vector brings to mind, strongest first."""
        memories = self.memories
        stores = (memories.facts, memories.feelings, memories.reflections)
        found = [recollection for store in stores for recollection in store.recall(cue, memories.clock, count)]
        return [record.text for record, _ in sorted(found, key=lambda recollection: -recollection.strength)[:count]]

    def turn_page(self, outcomes: list[Outcome], vectors: np.ndarray, last: bool) -> bool:
        """Remember a page, let it move the mood, and decide whether to leave. A visit that ends gets its interview."""
        self.pages.append(outcomes)
        self._remember(outcomes, vectors)
        self.mood += self._dynamics.mood_rate * (float(np.mean([outcome.worth for outcome in outcomes])) - self.mood)
        draw = float(self.luck("leave", len(self.pages)))
        leaves = draw < self._dynamics.exit_probability(self.persona, len(self.pages), self.mood)
        if leaves or last or len(self.pages) % _REFLECT_EVERY == 0:
            self._reflect()
        if leaves or last:
            self.interview = self._interview(draw if leaves else None)
        return leaves

    @property
    def outcomes(self) -> list[Outcome]:
        return [outcome for page in self.pages for outcome in page]

    def look_back(self) -> tuple[int, dict[Cause, float], str]:
        """The satisfaction so far, the points that each cause gave or took (largest first), and both in words."""
        outcomes, titles = self.outcomes, self._catalog.titles
        points: dict[Cause, float] = defaultdict(float)
        examples: dict[Cause, list[str]] = defaultdict(list)
        for outcome in sorted((outcome for outcome in outcomes if outcome.worth), key=lambda o: -abs(o.worth)):
            points[outcome.cause] += self._dynamics.satisfaction_scale * outcome.worth / len(outcomes)
            if len(examples[outcome.cause]) < _EXAMPLES and titles[outcome.item] not in examples[outcome.cause]:
                examples[outcome.cause].append(titles[outcome.item])
        points = dict(sorted(points.items(), key=lambda pair: -abs(pair[1])))
        satisfaction = int(np.clip(round(self._dynamics.neutral_satisfaction + sum(points.values())), 1, 10))
        return (
            satisfaction,
            points,
            wording.review(self._catalog, satisfaction, {cause: examples[cause] for cause in points}),
        )

    def _remember(self, outcomes: list[Outcome], vectors: np.ndarray) -> None:
        memories, page = self.memories, len(self.pages)
        now = memories.clock = memories.clock + 1
        facts = [Record(wording.fact(self._catalog, o.item, page, o.stars), now, item=o.item) for o in outcomes]
        memories.facts.write(facts, vectors)
        memories.feelings.write([Record(o.feeling, now, o.worth, o.cause, o.item) for o in outcomes], vectors)

    def _reflect(self) -> None:
        now = self.memories.clock
        valence, cause = self.memories.feelings.reflect(since=now - min(_REFLECT_EVERY, len(self.pages)) + 1)
        text = wording.reflection(self._catalog, valence, cause)
        self.memories.reflections.write([Record(text, now, valence, cause)], load_embedder().embed([text]))

    def _interview(self, exit_draw: float | None) -> Interview:
        satisfaction, points, verdict = self.look_back()
        if exit_draw is None:
            left_because = Cause.LAST_PAGE
        elif exit_draw < self._dynamics.exit_probability(self.persona, len(self.pages), mood=0.0):
            left_because = Cause.TIRED  # with the same luck, a neutral mood would have left too
        else:
            left_because = next((cause for cause in points if points[cause] < 0), Cause.TIRED)
        reasons = {cause.value: value for cause, value in points.items()}
        return Interview(
            satisfaction, reasons, left_because.value, f"{verdict} {wording.farewell(self._catalog, left_because)}"
        )
