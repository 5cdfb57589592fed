"""The next-item recommender whose scores AFL and AgentCF observe, and facts about the items. All of it is public."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from recgym.data import Catalog, Interactions
from recgym.models import SASRec
from recgym.models.remembered import Remembered
from recgym.models.weights import part, prefixed, weights_of
from recgym.models.wishes import Aspects
from recgym.utils.cache import Arrays
from recgym.utils.checks import InputError


@dataclass(frozen=True, eq=False)
class BaseRecommender:
    sasrec: SASRec
    aspects: Aspects
    fitted_on: str  # the fingerprint of the public rows

    @classmethod
    def fit(cls, public: Interactions) -> "BaseRecommender":
        return cls(SASRec.for_cases().fit(public), Aspects.of(public), public.fingerprint)

    @classmethod
    def given_or_fitted(cls, given: "BaseRecommender | None", public: Interactions) -> "BaseRecommender":
        if given and given.catalog.fingerprint != public.catalog.fingerprint:
            raise InputError("base was fitted on another catalogue")
        return given or cls.fit(public)

    @property
    def catalog(self) -> Catalog:
        return self.aspects.catalog

    @cached_property
    def scores(self) -> Remembered:
        return Remembered(lambda history: self.sasrec.score_all([history])[0])

    def export(self) -> tuple[dict[str, Any], Arrays]:
        """Settings for JSON and arrays, from which `restore` makes the same recommender without any rows."""
        items = {"counts": self.aspects.counts, "vectors": self.aspects.vectors}
        settings = {"sasrec": asdict(self.sasrec), "fitted_on": self.fitted_on}
        return settings, prefixed({"sasrec": weights_of(self.sasrec.network), "items": items})

    @classmethod
    def restore(cls, catalog: Catalog, settings: dict[str, Any], arrays: Arrays) -> "BaseRecommender":
        outline = Interactions.empty(catalog, chronological=True)
        sasrec = SASRec(**settings["sasrec"]).restore(outline, part(arrays, "sasrec"))
        return cls(sasrec, Aspects(catalog, **part(arrays, "items")), settings["fitted_on"])

    def __deepcopy__(self, memo: dict) -> "BaseRecommender":
        return self  # Gymnasium copies an environment's arguments
