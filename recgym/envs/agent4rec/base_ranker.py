"""The ranker that actions work around, and the signals that a policy can weigh against it. All of it is public."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import faiss
import numpy as np

from recgym.data import Catalog, History, Interactions
from recgym.envs.agent4rec.board import PublicFacts
from recgym.llm import EMBEDDER, title_vectors
from recgym.models import ContentMatch, MultVAE, RatingModel, SASRec
from recgym.models.weights import part, prefixed, weights_of
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.vectors import standardised

HISTORY_SIGNALS = ("popularity", "predicted rating", "second opinion", "like the history", "genre match", "era match")
_VERSION = 1  # of the signals
_LOOKALIKES = 16  # per item


@dataclass(frozen=True, eq=False)
class BaseRanker:
    facts: PublicFacts
    sasrec: SASRec
    second_opinion: MultVAE
    ratings: RatingModel
    lookalikes: Arrays  # per item: the "items" with the most similar title and genres, and their "similarities"
    chronological: bool
    fitted_on: str  # the fingerprint of the public rows

    @classmethod
    def fit(cls, public: Interactions) -> "BaseRanker":
        models = SASRec().fit(public), MultVAE().fit(public), RatingModel().fit(public)
        titles = fingerprint(EMBEDDER, public.catalog.fingerprint, _LOOKALIKES)
        lookalikes = cached("lookalikes", titles, lambda: _lookalikes(public.catalog))
        return cls(PublicFacts.of(public), *models, lookalikes, public.chronological, public.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """Of the weights themselves, since training on another machine gives slightly different ones."""
        _, arrays = self.export()
        return fingerprint(_VERSION, HISTORY_SIGNALS, self.fitted_on, *(arrays[name] for name in sorted(arrays)))

    @property
    def catalog(self) -> Catalog:
        return self.facts.catalog

    @cached_property
    def vectors(self) -> np.ndarray:
        return self.sasrec.item_vectors

    @cached_property
    def _content_match(self) -> ContentMatch:
        return ContentMatch(self.facts.catalog)

    def shortlist(self, history: History, size: int) -> np.ndarray:
        """A row of the best unseen items, then standardised rows of their score and of each of `HISTORY_SIGNALS`."""
        scores, second = (model.score_all([history])[0] for model in (self.sasrec, self.second_opinion))
        order = -scores
        order[history.items] = np.inf
        items = np.argsort(order, kind="stable")[:size]
        vectors = self.vectors
        signals = [
            scores[items],
            np.log1p(self.facts.item_counts[items]),
            self.ratings.fold_in(history)[items],
            second[items],
            vectors[items] @ vectors[history.items].sum(axis=0),
            *self._content_match(history.items, self.facts.catalog.genre_shares(history.items), items).T,
        ]
        return np.vstack([items, standardised(np.array(signals))], dtype=np.float32)

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Settings for JSON and arrays, from which `restore` makes the same ranker without any rows."""
        facts = self.facts
        settings = {name: asdict(getattr(self, name)) for name in ("sasrec", "second_opinion", "ratings")} | {
            "mean_rating": self.ratings.mean,
            "longest_history": facts.longest_history,
            "chronological": self.chronological,
            "fitted_on": self.fitted_on,
        }
        arrays = {
            "sasrec": weights_of(self.sasrec.network),
            "second_opinion": weights_of(self.second_opinion.network),
            "items": {"counts": facts.item_counts, "means": facts.item_means, "rating_vectors": self.ratings.items},
            "lookalikes": self.lookalikes,
        }
        return settings, prefixed(arrays)

    @classmethod
    def restore(cls, catalog: Catalog, settings: dict[str, Any], arrays: Arrays) -> "BaseRanker":
        items, outline = part(arrays, "items"), Interactions.empty(catalog, settings["chronological"])
        ratings = RatingModel(**settings["ratings"])
        ratings.mean, ratings.items = settings["mean_rating"], items["rating_vectors"]
        return cls(
            PublicFacts(catalog, items["counts"], items["means"], settings["longest_history"]),
            SASRec(**settings["sasrec"]).restore(outline, part(arrays, "sasrec")),
            MultVAE(**settings["second_opinion"]).restore(outline, part(arrays, "second_opinion")),
            ratings,
            part(arrays, "lookalikes"),
            settings["chronological"],
            settings["fitted_on"],
        )

    def __deepcopy__(self, memo: dict) -> "BaseRanker":
        return self  # Gymnasium copies an environment's arguments


def _lookalikes(catalog: Catalog) -> Arrays:
    vectors = title_vectors(catalog)
    similarities, items = faiss.knn(vectors, vectors, min(_LOOKALIKES + 1, len(vectors)), faiss.METRIC_INNER_PRODUCT)
    return {"items": items[:, 1:], "similarities": similarities[:, 1:]}
