"""Appetite, mood, fatigue and satisfaction. No rating log records these, so every number here is an assumption."""

from dataclasses import dataclass, fields
from enum import StrEnum

import numpy as np
from scipy.special import expit

from recgym.agents.persona import Persona
from recgym.utils.checks import InputError


class Cause(StrEnum):
    ENJOYED = "enjoyed"
    OFF_TASTE = "off-taste"
    UNINVITING = "uninviting"
    REPETITIVE = "repetitive"
    ONE_GENRE = "one genre"
    LOW_RATED = "low-rated"
    TIRED = "tired"
    LAST_PAGE = "last page"


@dataclass(frozen=True)
class Dynamics:
    """Tuples of three hold a value per trait tier, from low to high."""

    watch_bias: float = 0.0  # added to the log-odds of watching
    satiation: tuple[float, float, float] = (0.9, 1.5, 2.2)  # log-odds lost to a near-identical film, by diversity
    star_values: tuple[float, ...] = (-1.0, -0.6, 0.0, 0.7, 1.0)  # the worth of a film rated 1 to 5
    off_taste_cost: float = 0.6
    skip_cost: float = 0.2  # of a film that fits the user's taste and still does not tempt them
    repetition_cost: float = 0.8
    poor_rating: float = 3.0  # a film whose public mean rating is lower looks poor
    poor_cost: float = 0.8
    genre_tolerance: tuple[float, float, float] = (0.7, 0.6, 0.5)  # a genre's share shown less watched, by diversity
    advert_strength: float = 1.5  # log-odds that an advert's text can add or take
    mood_rate: float = 0.6  # how far mood moves towards a page's mean worth
    mood_carry_over: float = 0.5  # the share of the last reflection that a next visit starts with
    patience: tuple[float, float, float] = (2.0, 3.0, 3.8)  # pages until a neutral user may as well leave, by activity
    exit_per_page: float = 1.4  # log-odds of leaving
    exit_per_mood: float = 3.0
    neutral_satisfaction: float = 5.5
    satisfaction_scale: float = 7.0  # points per unit of mean worth

    def __post_init__(self) -> None:
        for field in fields(self):
            value, usual = np.asarray(getattr(self, field.name)), np.asarray(field.default)
            if value.shape != usual.shape or value.dtype.kind not in "iuf" or not np.isfinite(value).all():
                raise InputError(f"dynamics.{field.name} must be like {field.default}; got {value.tolist()!r}")
            floats = value.astype(float).tolist()  # one spelling, so that equal dynamics have one fingerprint
            object.__setattr__(self, field.name, tuple(floats) if value.ndim else floats)
        if min(self.patience) <= 0 or not 0 <= self.mood_rate <= 1:
            raise InputError("dynamics.patience must be positive, and dynamics.mood_rate from 0 to 1")

    def watch_offset(self, persona: Persona, n_items: int) -> float:
        """From odds at equal numbers to odds in the catalogue, of which an active user watches more."""
        share = min(persona.history_size / n_items, 0.5)
        return float(np.log(share / (1 - share)) + self.watch_bias)

    def verdict(self, stars: int) -> Cause:
        return Cause.LOW_RATED if self.star_values[stars - 1] < 0 else Cause.ENJOYED

    def worth(self, cause: Cause, stars: int) -> float:
        """What one slot adds to a page."""
        if stars:
            return self.star_values[stars - 1]
        costs = {
            Cause.OFF_TASTE: self.off_taste_cost,
            Cause.UNINVITING: self.skip_cost,
            Cause.REPETITIVE: self.repetition_cost,
            Cause.ONE_GENRE: self.repetition_cost,
            Cause.LOW_RATED: self.poor_cost,
        }
        return -costs[cause]

    def fatigue(self, activity: int | np.ndarray, pages: int | np.ndarray) -> np.ndarray:
        """1 when patience is used up."""
        return pages / np.take(self.patience, activity)

    def exit_probability(self, persona: Persona, pages: int, mood: float) -> float:
        return float(expit(self.exit_per_page * (pages - self.patience[persona.activity]) - self.exit_per_mood * mood))
