"""What the log alone says about a user and an item: the SASRec reward model and two smaller models, calibrated."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from recgym.agents.calibration import fit_logistic, fit_stars, log_odds, star_probabilities, with_products
from recgym.agents.persona import Persona, Personas
from recgym.data import Dataset, History
from recgym.models import ContentMatch, LowRank, MultVAE, RatingModel, SASRec
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.checks import InputError

REWARD_MODELS: dict[str, Callable[[], SASRec | MultVAE]] = {
    "sasrec": lambda: SASRec(seed=1),
    "multvae": lambda: MultVAE(seed=1),
}
_VERSION = 2  # of the features and their fitting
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

    def __init__(self, dataset: Dataset, reward_kind: str = "sasrec") -> None:
        self.dataset, self.reward_kind = dataset, reward_kind
        self.rows, self._held_out = dataset.calibration_split()
        if not len(self._held_out):
            raise InputError(f"{dataset} is too small to calibrate on: it needs some users with 7 or more interactions")
        self.personas = Personas(dataset, self.rows)
        self.reward_model = REWARD_MODELS[reward_kind]().fit(self.rows)
        self.rating_model = RatingModel().fit(self.rows)
        self._linear_model = LowRank().fit(self.rows)
        self._predictions: LRUCache[int, np.ndarray] = LRUCache(_PREDICTION_BYTES, getsizeof=lambda a: a.nbytes)
        self._content_match = ContentMatch(dataset.catalog)
        parts = (self.reward_model, self._linear_model, self.rating_model, self._held_out)
        self.fingerprint = fingerprint(_VERSION, *(part.fingerprint for part in parts))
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
            predicted = self._predictions[user] = self._predict(self.rows.history(user))
        appeal_and_match = self.rating_model.terms(np.full(len(items), user), items)[:, 1:]
        popularity = np.log1p(self.rows.item_counts[items])
        activity = np.full(len(items), np.log1p(self.rows.user_counts[user]))
        content = self.content_match(user, items)
        return with_products(np.column_stack([predicted[items], appeal_and_match, popularity, activity, content]))

    def _predict(self, history: History) -> np.ndarray:
        """Items x the models' scores. A floor and a squeeze keep extreme ones from ruling through their squares."""
        lifts = np.maximum(np.stack(self.reward_model.predict(history)) + np.log(self.rows.n_items), -8)
        return np.vstack([lifts, np.arcsinh(20 * self._linear_model.score_all([history]))], dtype=np.float32).T

    def _calibrate(self) -> Arrays:
        examples = list(islice(self.examples(_PAIRS_PER_USER), _CALIBRATION_USERS))
        features = np.concatenate([self._features(example.user, example.items) for example in examples])
        rated = self._held_out.rated
        terms = self.rating_model.terms(rated.users, rated.items)
        return {
            "taste": fit_logistic(features, np.concatenate([example.labels for example in examples])),
            "stars": fit_stars(terms, self.personas.deviations[rated.users], rated.ratings),
        }
