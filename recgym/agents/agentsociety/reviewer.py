"""The simulated user of the review track: how many stars would I give, and what would I write?"""

import textwrap

import numpy as np

from recgym.agents.agentsociety.protocol import LLMUser, Question
from recgym.agents.calibration import draw_stars, fit_stars, star_probabilities
from recgym.data.platform.records import Record, categories_of, stars_of
from recgym.data.platform.tasks import Tasks
from recgym.llm import Chat, LanguageModel
from recgym.models import RatingModel
from recgym.models.dossier import Dossier, text_of
from recgym.models.stock_review import stock_review
from recgym.utils import chance
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError, one_line

_VERSION = 1  # raise it with any change here that moves an answer
_QUOTE_CHARACTERS, _REVIEW_TOKENS = 140, 40
_PROMPT = (
    'You once wrote: "{own}"\nA customer of {item} wrote: "{other}"\nWrite your own {stars}-star review of {item}.'
)
_OPENINGS = ("I hated this.", "I was disappointed.", "It was okay.", "I liked it.", "I loved it!")


class LLMReviewer(LLMUser):
    """Its stars are drawn from a rating model, calibrated on the real answers of other than the evaluation users.

    The language model then writes the review, from one of the user's own and the one that agrees most on the item.
    """

    def __init__(self, tasks: Tasks, llm: LanguageModel) -> None:
        super().__init__()
        if "generation" not in llm.offers:
            raise InputError("the simulated reviewer needs a language model that offers generation")
        self.llm, self._dataset, self._ratings = llm, tasks.dataset, RatingModel().fit(tasks.dataset.public)
        examples = [tasks.listed[number] for number in tasks.numbers("calibration", "training")]
        stars = np.array([task.truth["stars"] for task in examples])
        self._weights = fit_stars(self._terms([task.given for task in examples]), np.ones(len(stars)), stars)
        models = tasks.platform.fingerprint, self._ratings.fingerprint, llm.fingerprint
        self.fingerprint = fingerprint(_VERSION, *models, stars, _PROMPT, _OPENINGS)

    def _think(self, questions: list[Question], read: bool) -> list[Record]:
        terms = self._terms([question.task for question in questions])
        luck = np.array([chance.uniform(question.key, "stars") for question in questions])
        stars = draw_stars(star_probabilities(self._weights, terms, np.ones(len(terms))), luck).tolist()
        dossiers = [Dossier.of(question.tool, question.task).ask_all() for question in questions]
        if read:
            chats = list(map(self._chat, dossiers, stars))
            pairs = zip(chats, self.llm.generate(chats, _REVIEW_TOKENS), strict=True)
            texts = [chat.opening + reply for chat, reply in pairs]
        else:
            texts = [stock_review(d.title(d.item_ids[0]), given) for d, given in zip(dossiers, stars, strict=True)]
        return [{"stars": float(given), "review": text} for given, text in zip(stars, texts, strict=True)]

    def _terms(self, tasks: list[Record]) -> np.ndarray:
        pairs = [
            (self._dataset.user_index(task["user_id"]), self._dataset.item_index(task["item_id"])) for task in tasks
        ]
        return self._ratings.terms(*np.array(pairs).T)

    def _chat(self, dossier: Dossier, stars: int) -> Chat:
        def quote(reviews: list[Record]) -> str:
            written = [review for review in reversed(reviews) if text_of(review)]
            nearest = min(written, key=lambda review: abs((stars_of(review) or 0) - stars), default={})
            return textwrap.shorten(one_line(text_of(nearest)[:1000]), _QUOTE_CHARACTERS, placeholder="...")

        (name,) = dossier.item_ids
        kind = "".join(f" ({category})" for category in categories_of(dossier.items[name])[:1])
        item = (dossier.title(name) or f"this {self._dataset.catalog.noun}") + kind
        message = _PROMPT.format(own=quote(dossier.own), other=quote(dossier.reviews[name]), item=item, stars=stars)
        return Chat(message, _OPENINGS[stars - 1])
