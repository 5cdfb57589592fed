"""What a user asks for instead of a proposal, and how well other items meet that. Both sides know these terms."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgym.data import Catalog, Interactions
from recgym.data.interactions import EMPTY
from recgym.models import LowRank

ASPECTS = ("like", "genre", "fame", "era")
LIKENESS_RANK = 64
_FAME_GAP = 0.7  # in log counts, from which one item is better known than another
_ERA_GAP = 8  # years


class Wishes(NamedTuple):
    """An entry per case."""

    like: np.ndarray  # more like the item at this place of the history; -1 for no such wish
    genre: np.ndarray  # the index of a genre that the proposal lacks, or -1
    fame: np.ndarray  # 1 for better known than the proposal, -1 for less, or 0
    era: np.ndarray  # 1 for newer, -1 for older, or 0

    @classmethod
    def none(cls, count: int) -> "Wishes":
        return cls(*np.repeat([[EMPTY], [EMPTY], [0], [0]], count, axis=1))

    def unless(self, content: np.ndarray) -> "Wishes":
        """These wishes, and none in the cases that are marked."""
        return Wishes(*np.where(content, Wishes.none(len(content)), self))


@dataclass(frozen=True, eq=False)
class Aspects:
    """Public facts about the items."""

    catalog: Catalog
    counts: np.ndarray
    vectors: np.ndarray  # at unit length; items that go together in the log have similar ones

    @classmethod
    def of(cls, public: Interactions) -> "Aspects":
        return cls(public.catalog, public.item_counts, LowRank(rank=LIKENESS_RANK).fit(public).item_vectors)

    def likeness(self, items: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Cases x items x others, from -1 to 1; 0 for `EMPTY` items."""
        return (self.vectors[items] @ self.vectors[others].transpose(0, 2, 1)) * (items != EMPTY)[..., None]

    def wishes(self, histories: np.ndarray, candidates: np.ndarray, proposed: np.ndarray, wanted: np.ndarray) -> Wishes:
        """What sets the wanted candidate apart from the proposed one. Both are given by their places."""
        cases = np.arange(len(candidates))
        ours, theirs = candidates[cases, wanted], candidates[cases, proposed]
        likeness = self.likeness(histories, candidates)
        lead = likeness[cases, :, wanted] - np.sort(likeness, axis=2)[..., -2:].mean(axis=2)  # over its closest rival
        apt = likeness[cases, :, wanted] > np.maximum(likeness[cases, :, proposed], 0)
        genres = self.catalog.genres
        habits = (genres[histories] & (histories != EMPTY)[..., None]).sum(axis=1)
        fame, era = self._gaps(ours, theirs)
        return Wishes(_best(lead, apt), _best(habits, genres[ours] & ~genres[theirs]), fame, era)

    def met(self, wishes: Wishes, histories: np.ndarray, rejected: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Cases x candidates x `ASPECTS`, from -1 to 1: how each meets the wishes made on rejecting an item."""
        anchors = np.where(wishes.like == EMPTY, EMPTY, histories[np.arange(len(histories)), wishes.like])
        like = self.likeness(anchors[:, None], candidates)[:, 0]
        genre, asked = np.zeros(candidates.shape), wishes.genre != EMPTY
        genre[asked] = 2 * self.catalog.genres[candidates[asked], wishes.genre[asked, None]] - 1
        gaps = zip((wishes.fame[:, None], wishes.era[:, None]), self._gaps(candidates, rejected[:, None]), strict=True)
        fame, era = (np.where(gap == wish, 1, -1) * np.abs(wish) for wish, gap in gaps)
        return np.stack([like.clip(-1, 1), genre, fame, era], axis=2, dtype=np.float32)

    def _gaps(self, items: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """1 where an item is clearly better known, and newer, than the other; -1 where the other is; else 0."""
        fame = (np.log1p(self.counts[items]) - np.log1p(self.counts[others])) / _FAME_GAP
        era = np.nan_to_num(self.catalog.years[items] - self.catalog.years[others]) / _ERA_GAP
        return fame.clip(-1, 1).astype(np.int64), era.clip(-1, 1).astype(np.int64)


def _best(values: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The place of each row's greatest allowed value, or `EMPTY`."""
    ranked = np.column_stack([np.full(len(values), -np.inf), np.where(allowed, values, -np.inf)])
    return ranked.argmax(axis=1) - 1
