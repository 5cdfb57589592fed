"""What an audit is made of: checks with their targets and verdicts, and findings."""

import operator
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from recgym.experiments.output.sections import Section
from recgym.experiments.visits import Visits
from recgym.utils.estimates import Estimate

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "above": operator.gt}
NOT_MEASURED = "not measured"


class Findings(NamedTuple):
    """What one part of the audit adds."""

    checks: dict[str, Estimate]
    sections: list[Section]


class Examination(NamedTuple):
    """What a family's audit hands back."""

    parts: list[Findings]
    visits: Mapping[str, Visits]
    users: int
    notes: list[str]


class Check(NamedTuple):
    question: str
    relation: str
    target: float
    full: bool = False

    def verdict(self, estimate: Estimate | None) -> str:
        if estimate is None or np.isnan(estimate.mean):
            return NOT_MEASURED
        mean, low, high = (_RELATIONS[self.relation](value, self.target) for value in estimate)
        return ("pass" if mean else "fail") + ("" if low == high == mean else ", within noise")
