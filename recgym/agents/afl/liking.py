"""The user-simulation task: would the user like this item, asked of one item at a time?"""

from typing import NamedTuple

import numpy as np

from recgym.agents.afl.user import LLMUser
from recgym.agents.calibration import TRUST_IN_LOG, fit_logistic, log_odds, with_products
from recgym.data.cases import SHORTEST, Cases
from recgym.data.interactions import EMPTY
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import say

_VERSION = 1  # of the features and their fitting
LATER = 10  # the items after a history that count as liked
_USERS, _READ_USERS, _READ_PAIRS = 600, 40, 4
# Assumed: the log-odds that a remembered verdict adds to an item just like the one that it was about.
_ACCEPTED, _REJECTED = 0.5, -0.25


class Opinions(NamedTuple):
    """Log-odds per case and item, calibrated for equal numbers of liked and unknown items."""

    grounded: np.ndarray
    log_only: np.ndarray
    language_only: np.ndarray


class Liking:
    def __init__(self, user: LLMUser) -> None:
        self._user, self._grounding = user, user.grounding
        key = fingerprint(_VERSION, user.fingerprint, self._grounding.dataset.known.fingerprint)
        self._weights = cached("liking", key, self._calibrate)

    def opinions(self, histories: np.ndarray, items: np.ndarray) -> Opinions:
        weights = self._weights
        log_only = log_odds(weights["log"], self._signals(histories, items))
        lift, both = self._readings(histories, items, np.ones(items.shape, bool))
        return Opinions(log_only + log_odds(weights["lift"], lift), log_only, log_odds(weights["language"], both))

    def recalled(self, proposed: np.ndarray, accepted: np.ndarray, items: np.ndarray) -> np.ndarray:
        """What the memory of a loop adds to the log-odds, from each round's item (or `EMPTY`) and verdict."""
        likeness = self._grounding.aspects.likeness(proposed, items).clip(0, 1)
        return (np.where(accepted, _ACCEPTED, _REJECTED)[..., None] * likeness).sum(axis=1)

    def _signals(self, histories: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.array(list(map(with_products, self._grounding.signals(histories, items))))

    def _readings(self, histories: np.ndarray, items: np.ndarray, read: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The history's lift of each title, alone and beside the title's fame."""
        both = np.dstack(self._user.reader.lift_and_fame(histories, items, read))
        return both[..., :1], both

    def _calibrate(self) -> Arrays:
        """On the calibration users' last known items, with the history before them."""
        say("Calibrating what the user likes")
        dataset, distractors = self._grounding.dataset, self._grounding.distractors
        rows, users = dataset.known, dataset.users("calibration")
        users = users[(rows.user_counts[users] > SHORTEST) & (distractors.available[users] >= LATER)][:_USERS]
        counts = np.minimum(LATER, (rows.user_counts[users] - SHORTEST + 1) // 2)
        first = rows.starts[users + 1] - counts
        histories, asked = Cases.at(rows, first).histories, np.arange(LATER) < counts[:, None]
        liked = np.where(asked, rows.items.take(first[:, None] + np.arange(LATER), mode="clip"), EMPTY)
        items = np.hstack([liked, distractors.draw(users, LATER, "liking")])
        labels = np.tile(np.repeat([1, 0], LATER), (len(users), 1))

        signals, used = self._signals(histories, items), np.tile(asked, 2)
        log = fit_logistic(signals[used], labels[used], l2=10.0)
        few = slice(_READ_USERS)
        read = np.tile(asked[few] & (np.arange(LATER) < _READ_PAIRS), 2)
        lift, both = (features[read] for features in self._readings(histories[few], items[few], read))
        offset, labels = log_odds(log, signals[few][read]), labels[few][read]
        lifted = fit_logistic(lift, labels, offset, TRUST_IN_LOG)
        return {"log": log, "lift": lifted, "language": fit_logistic(both, labels)}
