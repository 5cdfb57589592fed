"""A ranker that folds in the feedback of the running visit."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from recgym.data import History, Interactions
from recgym.data.interactions import EMPTY
from recgym.envs.core import Batch
from recgym.models import SASRec


class OnlineSASRec:
    """Ranks anew for each page, with the items watched so far appended to the history."""

    action = "slate"

    def fit(self, public: Interactions) -> Self:
        self._ranker = SASRec().fit(public)
        return self

    def act(self, observations: Batch, words: Sequence[str]) -> np.ndarray:
        pages = []
        for history, shown, ratings, pages_left in zip(
            *(observations[name] for name in ("history", "shown", "ratings", "pages_left")), strict=True
        ):
            items = np.concatenate([history[history != EMPTY], shown[ratings > 0]])
            scores = self._ranker.score_all([History(items, np.full(len(items), np.nan))])[0]
            scores[items] = scores[shown[shown != EMPTY]] = -np.inf
            page_size = int((shown == EMPTY).sum() / pages_left[0])
            pages.append(np.argsort(-scores)[:page_size])
        return np.array(pages)
