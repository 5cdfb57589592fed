"""What a study is, and what it hands back."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from recgym.experiments.output.sections import Section
from recgym.experiments.simulation import Simulation
from recgym.experiments.visits import Visits


class Outcome(NamedTuple):
    simulation: Simulation  # the one that answered
    sections: list[Section]
    visits: Mapping[str, Visits]
    notes: list[str]


class Design(NamedTuple):
    run: Callable[..., Outcome]  # of a simulation; its keyword arguments are the study's own
    user_model: str  # by default; studies that need thousands of visits take the distilled user
