"""What a policy trained on the challenge takes along. Observations rest on the tool alone, so it is no model."""

from dataclasses import dataclass
from typing import Any

from recgym.data import Catalog
from recgym.utils.cache import Arrays


@dataclass(frozen=True, eq=False)
class Origin:
    catalog: Catalog
    fitted_on: str  # the fingerprint of the public rows

    def export(self) -> tuple[dict[str, Any], Arrays]:
        return {"fitted_on": self.fitted_on}, {}

    @classmethod
    def restore(cls, catalog: Catalog, settings: dict[str, Any], arrays: Arrays) -> "Origin":
        return cls(catalog, settings["fitted_on"])
