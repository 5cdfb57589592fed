"""Each check's question and target, and the verdict on a measurement."""

import operator
from typing import NamedTuple

import numpy as np

from recgym.experiments.output.sections import Section
from recgym.utils.estimates import Estimate

_RELATIONS = {"at least": operator.ge, "at most": operator.le, "above": operator.gt}
NOT_MEASURED = "not measured"


class Findings(NamedTuple):
    """What one part of the audit adds."""

    checks: dict[str, Estimate]
    sections: list[Section]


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


CHECKS = {
    "accuracy_1to1": Check("Tells its own items from unrated ones", "at least", 0.88),
    "f1_1to9": Check("Finds them among nine times as many", "at least", 0.60),
    "auc_popularity_matched": Check("Tells them from equally popular ones", "at least", 0.84),
    "gain_over_popularity": Check("Is more accurate than popularity alone", "above", 0),
    "gain_from_persona": Check("Is more accurate than another user's persona", "above", 0),
    "auc_cold_items": Check("Judges items as if they had no interactions", "at least", 0.75),
    "auc_language_model": Check("Has a language model that knows more than fame", "above", 0.5),
    "rating_rmse": Check("Expects the real stars", "at most", 0.87),
    "rating_distance": Check("Gives stars in the real proportions", "at most", 0.05),
    "position_effect": Check("Ignores an item's slot", "at most", 0.03),
    "pick_slope": Check("Watches more of a better page", "above", 0.3),
    "ranking_tau": Check("Orders recommenders as real test rows do", "at least", 0.85, full=True),
    "calibration_error": Check("Is right as often as it is sure", "at most", 0.05, full=True),
    "trait_agreement": Check("Differs by trait in the real direction", "at least", 1, full=True),
    "sasrec_advantage": Check("Does not favour its own reward model's kind", "at most", 0.05, full=True),
    "title_reliance": Check("Judges new items as well without their titles", "at most", 0.05, full=True),
    "wording_tau": Check("Keeps that order under another prompt", "at least", 0.85, full=True),
    "exit_tau": Check("Keeps that order under other exit rules", "at least", 0.85, full=True),
    "time_split_gain": Check("Beats popularity on users' later items", "above", 0, full=True),
}
