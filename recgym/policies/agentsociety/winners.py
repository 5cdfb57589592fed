"""The built-in `agent` of each track. Like the challenge's winners it retrieves, and then decides."""

import re

import numpy as np

from recgym.data.platform.records import Record, categories_of, stars_of
from recgym.llm import Query
from recgym.models.dossier import SIGNALS, Dossier, text_of
from recgym.models.stock_review import stock_review
from recgym.policies.agentsociety.challenge import MemoryDILU, RecommendationAgent, SimulationAgent
from recgym.utils.checks import one_line

# Chosen on the tasks of training and calibration users, but for the weights marked as assumed.
_ROUNDING = 0.7  # errors are absolute, so the median counts, and with most ratings at the top it lies above the mean
_WEIGHTS = {"categories": 0.1, "nearness": 0.25, "fame": 0.15, "reviewers": 0.45, "words": 0.15, "timing": 0.4}
_MAKERS, _MEMORY, _READING = 0.3, 1.0, 0.03  # assumed; the last two per unit of closeness, and per nat
_REVIEWS, _SENTENCES, _RECALLED, _OPENING_TOKENS = 8, 4, 5, 20
_FINALISTS, _TITLES = 3, 4


class ReviewAgent(SimulationAgent):
    """Stars from the user's and the item's; a generated opening; and the sentences that both have most in common."""

    def workflow(self) -> Record:
        dossier, name = Dossier.of(self.interaction_tool, self.task).ask_all(), self.task["item_id"]
        stars = float(np.clip(np.floor(dossier.likely_stars() + _ROUNDING), 1, 5))
        about_item, by_user = _sentences(dossier.reviews[name], stars), _sentences(dossier.own, stars)
        memory = MemoryDILU(self.llm)
        memory.store(about_item + by_user)
        recalled = [text for text, _ in memory.recall(about_item + by_user[: len(about_item) // 2 + 1], _RECALLED)]

        request = f"Write one sentence that opens a {stars:.0f}-star review of {dossier.title(name) or 'this product'}."
        note = "".join(f" Your notes: {text}" for text in recalled[:1])
        reply = self.llm([{"role": "user", "content": request + note}], max_tokens=_OPENING_TOKENS, stop_strs=["\n"])
        opening = re.sub(r"[^.!?]*$", "", str(reply).strip('" '))  # without a sentence that was cut short
        return {"stars": stars, "review": " ".join([opening, *recalled, stock_review("It", stars)]).strip()}


class RankAgent(RecommendationAgent):
    """A dossier's signals order the candidates. A memory of the user's items and the language model settle the top."""

    def workflow(self) -> list[str]:
        dossier, candidates = Dossier.of(self.interaction_tool, self.task).ask_all(), self.task["candidate_list"]
        scores = dossier.signals() @ [(_WEIGHTS | {"makers": _MAKERS})[name] for name in SIGNALS]
        order = np.lexsort((candidates, -scores))
        best = order[:_FINALISTS]
        finalists = [candidates[place] for place in best]
        scores[best] += _MEMORY * self._closeness(dossier, finalists) + _READING * self._lifts(dossier, finalists)
        ranked = [candidates[place] for place in (*sorted(best, key=lambda place: -scores[place]), *order[_FINALISTS:])]
        return list(dict.fromkeys(ranked))

    def _closeness(self, dossier: Dossier, finalists: list[str]) -> np.ndarray:
        memory = MemoryDILU(self.llm)
        memory.store([_summary(dossier, name) for name in dossier.history])
        return np.array([sum(near for _, near in memory.recall([_summary(dossier, name)], 1)) for name in finalists])

    def _lifts(self, dossier: Dossier, finalists: list[str]) -> np.ndarray:
        """How much likelier the user's latest titles make each finalist's."""
        titles, start = [f" {dossier.title(name)[:40]}" for name in finalists], "My favorites:"
        had = "".join(f" {dossier.title(name)[:40]}," for name in dossier.history[-_TITLES:])
        own, anyone = self.llm.score([Query(p, "", title) for p in (start + had, start) for title in titles]).reshape(
            2, -1
        )
        return own - anyone


def _sentences(reviews: list[Record], stars: float) -> list[str]:
    """The first few of the latest reviews that agree best with these stars."""
    nearest = sorted(reviews, key=lambda review: -abs((stars_of(review) or 0) - stars))[-_REVIEWS:]
    split = (re.split(r"(?<=[.!?])\s+", one_line(text_of(review)[:1000]))[:_SENTENCES] for review in nearest)
    return list(dict.fromkeys(sentence[:200] for sentences in split for sentence in sentences if sentence))


def _summary(dossier: Dossier, name: str) -> str:
    latest = "".join(text_of(review)[:150] for review in dossier.reviews[name][-1:])
    return f"{dossier.title(name)} ({', '.join(categories_of(dossier.items[name])[:4])}). {latest}"
