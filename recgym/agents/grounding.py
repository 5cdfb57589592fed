"""What the log alone says about a user and an item: the SASRec reward model and a rating model, calibrated."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from recgym.agents.calibration import fit_logistic, fit_stars, log_odds, star_probabilities, with_products
from recgym.agents.persona import Persona, Personas
from recgym.data import Dataset
from recgym.models import ContentMatch, RatingModel, SASRec
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError

_VERSION = 1  # of the features and their fitting
_CALIBRATION_USERS = 1000
_PAIRS_PER_USER = 10
_PREDICTION_BYTES = 128 * 2**20


class Example(NamedTuple):
    """Items that a calibration user really has, unseen by the models, then as many that they are not known to have."""

    user: int
    items: np.ndarray
    labels: np.ndarray


class Grounding:
    """Fitted on the known rows, less a part of the calibration users' that calibrates it."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.rows, self._held_out = dataset.calibration_split()
        if not len(self._held_out):
            raise InputError(f"{dataset} is too small to calibrate on: it needs some users with 7 or more interactions")
        self.personas = Personas(dataset, self.rows)
        self.reward_model = SASRec(seed=1).fit(self.rows)
        self.rating_model = RatingModel().fit(self.rows)
        self._predictions: LRUCache[int, np.ndarray] = LRUCache(_PREDICTION_BYTES, getsizeof=lambda a: a.nbytes)
        self._content_match = ContentMatch(dataset.catalog)
        self.fingerprint = fingerprint(
            _VERSION, self.reward_model.fingerprint, self.rating_model.fingerprint, self._held_out.fingerprint
        )
        self._weights = cached("grounding", self.fingerprint, self._calibrate)

    def log_odds(self, user: int, items: np.ndarray) -> np.ndarray:
        """The log-odds that the user has each item, were real and unrated items equally common."""
        return log_odds(self._weights["taste"], self._features(user, items))

    def stars(
        self, persona: Persona, items: np.ndarray, shift: np.ndarray | float = 0.0, match: bool = True
    ) -> np.ndarray:
        """Items x the chance of 1 to 5 stars. Without `match`, only the user's habit and the item's mean count."""
        terms = self.rating_model.terms(np.full(len(items), persona.user), items) * [1, 1, match]
        terms[:, 0] += shift
        return star_probabilities(self._weights["stars"], terms, np.full(len(items), persona.deviation))

    def content_match(self, user: int, items: np.ndarray) -> np.ndarray:
        return self._content_match(self.rows.history(user).items, self.personas.genre_shares(user), items)

    def is_cold(self, items: np.ndarray) -> np.ndarray:
        """Whether the log knows nothing about each item."""
        return self.rows.item_counts[items] == 0

    def examples(self, pairs: int) -> Iterator[Example]:
        """Balanced examples to calibrate on, with up to `pairs` real items per user."""
        warm = np.flatnonzero(self.rows.item_counts)
        for user in self.dataset.users("calibration"):
            real = chance.shuffled(self._held_out.history(user).items, "real", user)[:pairs]
            if len(real):
                others = np.setdiff1d(warm, self.dataset.known.history(user).items, assume_unique=True)
                others = chance.shuffled(others, "unrated", user)[: len(real)]
                yield Example(user, np.concatenate([real, others]), np.repeat([1, 0], [len(real), len(others)]))

    def _features(self, user: int, items: np.ndarray) -> np.ndarray:
        if (predicted := self._predictions.get(user)) is None:
            predicted = self._predictions[user] = np.stack(self.reward_model.predict(self.rows.history(user)), axis=1)
        lift = np.maximum(predicted[items] + np.log(self.rows.n_items), -8)  # a floor keeps the squares from turning up
        popularity = np.log1p(self.rows.item_counts[items])
        activity = np.full(len(items), np.log1p(self.rows.user_counts[user]))
        return with_products(np.column_stack([lift, popularity, activity, self.content_match(user, items)]))

    def _calibrate(self) -> Arrays:
        examples = list(islice(self.examples(_PAIRS_PER_USER), _CALIBRATION_USERS))
        features = np.concatenate([self._features(example.user, example.items) for example in examples])
        rated = self._held_out.rated
        terms = self.rating_model.terms(rated.users, rated.items)
        return {
            "taste": fit_logistic(features, np.concatenate([example.labels for example in examples])),
            "stars": fit_stars(terms, self.personas.deviations[rated.users], rated.ratings),
        }
