"""Collaborative reflection: users choose between real items and popular others, and both sides learn from it."""

from dataclasses import dataclass

import numpy as np

from recgym.data import Interactions
from recgym.llm import EMBEDDER, LanguageModel
from recgym.memory.society import wording
from recgym.memory.society.agents import Pair, UserAgent
from recgym.memory.society.founding import consulted, described, with_imagined_fans
from recgym.memory.society.lexicon import Lexicon
from recgym.memory.society.reading import settled
from recgym.memory.society.society import Society
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError
from recgym.utils.progress import progress
from recgym.utils.threads import serial_numpy

_VERSION = 1  # raise it with any change to this package's constants or logic that moves a memory
_BATCH = 20  # users who choose before any of them reflects, as in the paper


@dataclass(frozen=True)
class Recipe:
    """The parts of the training, which ablations take out."""

    user_agents: bool = True  # without, a user is the list of its items' titles
    item_agents: bool = True  # without, an item keeps its first description
    choices: bool = True  # without, agents are told each interaction, with no choice to correct or to check by
    planted: tuple[tuple[int, str], ...] = ()  # users, each with a taste that it starts with


class Trainer:
    """In a round, each user meets the next item of its history. Rounds are cached, so a stopped training resumes."""

    def __init__(self, public: Interactions, llm: LanguageModel, recipe: Recipe = Recipe()) -> None:
        if "likelihood" not in llm.offers:
            raise InputError("AgentCF's agents need a language model that offers likelihood")
        self.public, self.llm, self.recipe = public, llm, recipe
        self.rounds = int(public.user_counts.max())
        prompts = wording.examples(public.catalog.noun), wording.mood_question(public.catalog, 0), wording.MOODS
        self.fingerprint = fingerprint(_VERSION, public.fingerprint, llm.fingerprint, EMBEDDER, prompts, recipe)

    @serial_numpy()
    def society(self, rounds: int | None = None) -> Society:
        """After some rounds, or all. Its ids are the indices."""
        society = self._trained(self.rounds if rounds is None else rounds)
        return consulted(society) if self.recipe.item_agents else society

    def _trained(self, rounds: int) -> Society:
        def train() -> Arrays:
            society = self._after_round(self._trained(rounds - 1), rounds - 1) if rounds else self._founded()
            return {"json": np.frombuffer(society.to_bytes(), np.uint8)}

        return Society.from_bytes(cached("society", f"{self.fingerprint}-{rounds}", train)["json"].tobytes(), "cache")

    def _founded(self) -> Society:
        descriptions = described(self.public.catalog, self.llm)
        items, users = with_imagined_fans(descriptions, Lexicon(descriptions)), [UserAgent()] * self.public.n_users
        for user, taste in self.recipe.planted:
            users[user] = users[user].told((taste,))
        return Society(self.public.catalog.noun, users, items, list(range(len(users))), list(range(len(items))))

    def _after_round(self, society: Society, place: int) -> Society:
        users = chance.shuffled(np.flatnonzero(self.public.user_counts > place), "training order", place)
        real = self.public.items[self.public.starts[users] + place]
        pairs = list(map(Pair, users.tolist(), real.tolist(), self._negatives(users, place).tolist()))
        with progress(f"Training the society, round {place + 1} of {self.rounds}", len(pairs)) as advance:
            for start in range(0, len(pairs), _BATCH):
                self._reflect(society, batch := pairs[start : start + _BATCH])
                advance(len(batch))
        return society

    def _negatives(self, users: np.ndarray, place: int) -> np.ndarray:
        """In proportion to popularity, among the items that the user does not have."""
        edges = np.cumsum(self.public.item_counts + 1e-3)  # a user who has all the popular ones still gets another
        items, pending, attempt = np.zeros(len(users), np.int64), np.ones(len(users), bool), 0
        while pending.any():
            luck = chance.uniform("negatives", users[pending], place, attempt)
            items[pending] = np.searchsorted(edges, luck * edges[-1], "right")
            pending, attempt = self.public.holds(users, items), attempt + 1
        return items

    def _reflect(self, society: Society, pairs: list[Pair]) -> None:
        """The paper's two tries: a user who was wrong chooses again, and if then right, only the item reflects."""
        recipe, trying, before = self.recipe, pairs, society.profiles([pair.user for pair in pairs])
        for first in (True, False):
            right = chooses_right(society, self.llm, trying, first) if recipe.choices else [True] * len(trying)
            for pair, was_right in zip(trying, right, strict=True):
                if first:
                    society.add(pair)
                if recipe.user_agents and (first or not was_right):
                    society.rewrite_user(pair, not was_right, recipe.choices)
                if recipe.item_agents:
                    society.rewrite_item(pair, recipe.choices)
            if not (trying := [pair for pair, was_right in zip(trying, right, strict=True) if not was_right]):
                break
        for pair, was in zip(pairs, before, strict=True):
            society.adopt(pair, was)  # last, or the title alone would settle the second try


def chooses_right(society: Society, llm: LanguageModel, pairs: list[Pair], first_try: bool = True) -> list[bool]:
    """Whether each user prefers the item that it took. The two come in random order; a tie goes to the first."""
    users, taken, other = np.array(pairs).T
    swapped = chance.uniform("order of a pair", users, taken, first_try) < 0.5
    shown = np.where(swapped[:, None], np.column_stack([other, taken]), np.column_stack([taken, other]))
    scores = settled(llm, society.noun, society.profiles(users), society.titles(shown), society.fits(users, shown))
    return (scores.argmax(axis=1) == swapped).tolist()
