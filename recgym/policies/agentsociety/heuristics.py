"""Reviewers without a language model: `mean`, and others for the studies to tell apart."""

from collections.abc import Callable
from statistics import fmean, median, mode

from recgym.data.platform.records import Record, stars_of
from recgym.models.dossier import Dossier, stars_in, text_of
from recgym.models.stock_review import stock_review
from recgym.policies.agentsociety.challenge import SimulationAgent
from recgym.utils import chance

_UNKNOWN = [4.0]  # the stars of someone who has given or got none
_LONGEST = 5000  # characters
# From the user's reviews, the item's and a uniform number: stars, and a review to copy or else None for a stock one.
Rule = Callable[[list[Record], list[Record], float], tuple[float, Record | None]]


def _stars(reviews: list[Record]) -> list[float]:
    return stars_in(reviews) or _UNKNOWN


def _copy(reviews: list[Record], key: Callable[[Record], float]) -> tuple[float, Record | None]:
    review = max(reversed(reviews), key=key, default=None)
    return _stars([review] if review else [])[0], review


_RULES: dict[str, Rule] = {
    "mean": lambda own, others, luck: ((fmean(_stars(own)) + fmean(_stars(others))) / 2, None),
    "random": lambda own, others, luck: (1 + int(5 * luck), None),
    "five-stars": lambda own, others, luck: (5, None),
    "three-stars": lambda own, others, luck: (3, None),
    "silent": lambda own, others, luck: (4, {}),
    "user-mode": lambda own, others, luck: (mode(_stars(own)), None),
    "user-latest": lambda own, others, luck: _copy(own, lambda review: 0),
    "user-harshest": lambda own, others, luck: _copy(own, lambda review: -(stars_of(review) or 5)),
    "item-median": lambda own, others, luck: (median(_stars(others)), _copy(others, lambda r: len(text_of(r)))[1]),
    "item-latest": lambda own, others, luck: _copy(others, lambda review: 0),
    "item-harshest": lambda own, others, luck: _copy(others, lambda review: -(stars_of(review) or 5)),
}


def _following(rule: Rule) -> type[SimulationAgent]:
    class Heuristic(SimulationAgent):
        def workflow(self) -> Record:
            dossier, name = Dossier.of(self.interaction_tool, self.task).ask_all(), self.task["item_id"]
            stars, copied = rule(dossier.own, dossier.reviews[name], float(chance.uniform(dossier.user_id, name)))
            text = stock_review(dossier.title(name), stars) if copied is None else text_of(copied)[:_LONGEST]
            return {"stars": stars, "review": text}

    return Heuristic


HEURISTICS = {name: _following(rule) for name, rule in _RULES.items()}
