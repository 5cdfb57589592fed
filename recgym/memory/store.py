"""A bounded memory with retrieval by meaning and recency, and reflection on what is recent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import faiss
import numpy as np


@dataclass(frozen=True)
class Record:
    text: str
    time: int  # on the owner's clock
    valence: float = 0.0  # from -1, bad, to 1, good
    cause: str | None = None  # what the valence is due to
    item: int | None = None


class Recollection(NamedTuple):
    record: Record
    strength: float  # relevance times recency, from 0 to 1


class Memory:
    """Records, each found through a unit vector. Beyond `capacity` the oldest are forgotten."""

    def __init__(self, capacity: int = 100, half_life: float = 8.0) -> None:
        self.records: list[Record] = []
        self.capacity, self.half_life = capacity, half_life
        self._index = faiss.IndexFlatIP(1)  # replaced on the first write, which tells the dimension

    def write(self, records: Sequence[Record], vectors: np.ndarray) -> None:
        if not self.records:
            self._index = faiss.IndexFlatIP(vectors.shape[1])
        self._index.add(vectors)
        self.records.extend(records)
        if (excess := len(self.records) - self.capacity) > 0:
            self._index.remove_ids(faiss.IDSelectorRange(0, excess))
            del self.records[:excess]

    def recall(
        self, cue: np.ndarray, now: int, count: int = 5, relevance: tuple[float, float] = (0.0, 1.0)
    ) -> list[Recollection]:
        """The strongest recollections. Relevance rises from 0 to 1 between the two cosine similarities given."""
        if not self.records:
            return []
        _, similarities, places = self._index.range_search(cue[None], relevance[0])
        found = [
            Recollection(self.records[place], weight * 0.5 ** ((now - self.records[place].time) / self.half_life))
            for place, weight in zip(places, np.interp(similarities, relevance, (0, 1)), strict=True)
        ]
        return sorted(found, key=lambda recollection: -recollection.strength)[:count]

    def reflect(self, since: int) -> tuple[float, str | None]:
        """The mean valence of the records from `since` on, and the cause that pulled hardest in its direction."""
        recent = [record for record in self.records if record.time >= since]
        valence = float(np.mean([record.valence for record in recent])) if recent else 0.0
        pulls: dict[str, float] = defaultdict(float)
        for record in recent:
            if record.cause and record.valence * valence > 0:
                pulls[record.cause] += abs(record.valence)
        return valence, max(pulls, key=pulls.__getitem__, default=None)
