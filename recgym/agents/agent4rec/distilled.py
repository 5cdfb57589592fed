"""A fast copy of the LLM user: two small networks in place of the language model, the memory and the dynamics."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import nn

from recgym.agents.agent4rec.protocol import Arrival, Pages, Reactions
from recgym.agents.agent4rec.skips import SKIPS, skip_causes
from recgym.agents.agent4rec.user import ALIGN_THRESHOLD, LLMUser
from recgym.agents.agent4rec.visit import ALIKE
from recgym.agents.calibration import STARS, draw_stars
from recgym.utils import chance
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate
from recgym.utils.per_user import PerUser
from recgym.utils.vectors import inner_products

FATES = len(STARS) + len(SKIPS)  # what can become of a slot
_TIERS = np.eye(3, dtype=np.float32)
_MEMORY_FEATURES = 3  # the last of a slot's features


class Network(nn.Sequential):
    """A perceptron with a linear shortcut, on standardised inputs."""

    centre: torch.Tensor
    spread: torch.Tensor

    def __init__(self, inputs: int, outputs: int, width: int = 48) -> None:
        hidden = nn.Sequential(nn.Linear(inputs, width), nn.SiLU(), nn.Linear(width, outputs))
        super().__init__(hidden, nn.Linear(inputs, outputs))
        self.register_buffer("centre", torch.zeros(inputs))
        self.register_buffer("spread", torch.ones(inputs))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        standard = (inputs - self.centre) / self.spread
        return self[0](standard) + self[1](standard)


@dataclass(slots=True)
class DistilledVisit:
    keys: tuple[int, int, int]  # seed, episode, user
    mood: float = 0.0
    fates: np.ndarray = field(default_factory=lambda: np.zeros(FATES))  # each fate's share of a page, summed

    def __str__(self) -> str:
        return "a distilled user, who has no words"


class DistilledUser:
    """A `UserModel` with the same luck as its teacher. `distil` fits it."""

    gap: Estimate  # items watched per visit, relative to the teacher, on users that it was not fitted on

    def __init__(self, teacher: LLMUser) -> None:
        self.teacher, self._grounding = teacher, teacher.grounding
        self.fingerprint = fingerprint("distilled", teacher.fingerprint)
        rows, personas = self._grounding.rows, self._grounding.personas
        everything = np.arange(rows.n_items)
        self.log_odds = PerUser(
            "tastes",
            self._grounding.fingerprint,
            rows.n_users,
            lambda user: self._grounding.log_odds(user, everything).astype(np.float16),
        )
        self._items = np.column_stack([rows.item_counts == 0, np.log1p(rows.item_counts)])
        self._users = np.column_stack(
            [np.log(rows.user_counts), np.log(personas.deviations), _TIERS[personas.diversity]]
        )
        self.slot_network = Network(14, 2 + len(STARS))  # to the log-odds of fitting and watching, and star logits
        self.page_network = Network(5 + 2 * FATES, 3)  # to mood, the log-odds of leaving, and satisfaction

    @property
    def note(self) -> str:
        mean, low, high = self.gap
        return f"The distilled user's gap to the LLM user is {mean:+.1%} ({low:+.1%} to {high:+.1%}) in items watched."

    def arrive(self, arrivals: Sequence[Arrival]) -> list[DistilledVisit]:
        if any(arrival.likes or arrival.dislikes for arrival in arrivals):
            raise InputError('the distilled user reads no text; likes and dislikes need user_model="llm"')
        return [DistilledVisit((arrival.seed, arrival.episode, arrival.user)) for arrival in arrivals]

    @torch.no_grad()
    def react(self, visits: Sequence[DistilledVisit], pages: Pages) -> Reactions:
        if pages.adverts is not None and (pages.adverts != "").any():
            raise InputError('the distilled user reads no text; adverts with text need user_model="llm"')
        keys = np.array([visit.keys for visit in visits]).T[..., None]
        users, page = keys[2, :, 0], page_number(pages)
        features = self.slot_features(users, pages)
        twice = np.stack([features, features])
        twice[1, ..., -_MEMORY_FEATURES:] = 0
        outputs, without_memory = self.slot_network(torch.from_numpy(twice))

        align_probability = without_memory[..., 0].sigmoid().numpy()
        aligned = align_probability >= ALIGN_THRESHOLD
        watch_probability, appetite = (
            o[..., 1].sigmoid().numpy() * aligned * pages.fresh for o in (outputs, without_memory)
        )
        chances = without_memory[..., 2:].softmax(dim=-1).numpy()
        draws = chance.uniform(*keys, "watch", pages.items)
        ratings = (draws < watch_probability) * draw_stars(chances, chance.uniform(*keys, "stars", pages.items))
        skip = skip_causes(self._grounding, self.teacher.dynamics, users, pages, aligned, draws < appetite)
        fates = np.eye(FATES)[np.where(ratings > 0, ratings - 1, len(STARS) + skip)].mean(axis=1)

        totals = fates + np.array([visit.fates for visit in visits])
        before = self.page_features(users, page, np.array([visit.mood for visit in visits]), fates, totals)
        mood, exit_log_odds, satisfaction = self.page_network(torch.from_numpy(before)).T
        for visit, visit_mood, visit_totals in zip(visits, mood.tolist(), totals, strict=True):
            visit.mood, visit.fates = visit_mood, visit_totals
        exit_probability = exit_log_odds.sigmoid().numpy()
        details = {
            "align_probability": align_probability,
            "aligned": aligned,
            "watch_probability": watch_probability,
            "rating_probabilities": chances,
            "expected_ratings": chances @ STARS,
            "sasrec": 1 / (1 + np.exp(-features[..., 0])),
            "mood": mood.numpy(),
            "fatigue": self.teacher.dynamics.fatigue(self._grounding.personas.activity[users], page),
            "exit_probability": exit_probability,
        }
        leaves = chance.uniform(*keys[..., 0], "leave", page) < exit_probability
        return Reactions(ratings, leaves, details, {"satisfaction": satisfaction.round().clamp(1, 10).long().numpy()})

    def slot_features(self, users: np.ndarray, pages: Pages) -> np.ndarray:
        """Visits x slots x features: the reward model's odds, the item, the user, and likeness to earlier pages."""
        items, (n_visits, n_slots) = pages.items, pages.items.shape
        log_odds = self.log_odds.pick(users, items)
        terms = self._grounding.rating_model.terms(np.repeat(users, n_slots), items.ravel())

        about_user = np.repeat(self._users[users, None], n_slots, axis=1)
        memory = self._likeness_to_earlier(pages)
        parts = [log_odds[..., None], self._items[items], about_user, terms.reshape(n_visits, n_slots, -1), memory]
        return np.concatenate(parts, axis=-1, dtype=np.float32)

    def _likeness_to_earlier(self, pages: Pages) -> np.ndarray:
        """Visits x slots x summed likeness to earlier films: plain, weighted by their age, and by how they fared."""
        (n_visits, n_slots), titles = pages.items.shape, self.teacher.title_vectors
        earlier, ratings = (values.reshape(n_visits, -1) for values in (pages.earlier_items, pages.earlier_ratings))
        similarity = inner_products(titles[pages.items.ravel()], titles, earlier.repeat(n_slots, axis=0))
        likeness = ((similarity - ALIKE[0]) / (ALIKE[1] - ALIKE[0])).clip(0, 1).reshape(n_visits, n_slots, -1)
        age = page_number(pages)[:, None] - 2 - np.arange(earlier.shape[1]) // n_slots
        weights = [np.ones_like(age), age, np.where(ratings > 0, ratings - 3, -0.5)]
        return likeness @ np.stack(weights, axis=-1, dtype=np.float32)

    def page_features(
        self, users: np.ndarray, page: np.ndarray, mood: np.ndarray, fates: np.ndarray, totals: np.ndarray
    ) -> np.ndarray:
        activity = _TIERS[self._grounding.personas.activity[users]]
        return np.column_stack([mood, page, activity, fates, totals / page[:, None]]).astype(np.float32)


def page_number(pages: Pages) -> np.ndarray:
    """From 1."""
    return 1 + (pages.earlier_items[:, :, 0] >= 0).sum(axis=1)
