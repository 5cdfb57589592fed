"""What the platform's tool tells about a task, and the signals in that. Users and agents alike start from these."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import log

import numpy as np

from recgym.data.platform import InteractionTool, records
from recgym.data.platform.records import Record
from recgym.utils.vectors import standardised

SIGNALS = ("categories", "makers", "nearness", "fame", "reviewers", "words", "timing")
_HISTORY = 10  # the user's latest items that are looked up
_TEXTS = 12  # of an item's or a user's reviews that are read
_USUAL_STARS, _USUAL_WEIGHT, _ITEM_WEIGHT = 4.3, 3, 3
_FURTHER = 10
_MONTH = 30 * 86_400


@dataclass
class Dossier:
    """Each `ask_` method makes some calls. What was not asked for counts as unknown."""

    tool: InteractionTool
    user_id: str
    item_ids: Sequence[str]  # the item to review, or the candidates
    user: Record | None = None
    own: list[Record] = field(default_factory=list)  # the user's reviews, oldest first
    items: dict[str, Record] = field(default_factory=dict)
    reviews: dict[str, list[Record]] = field(default_factory=dict)  # by item, oldest first

    @classmethod
    def of(cls, tool: InteractionTool, task: Record) -> "Dossier":
        return cls(tool, task["user_id"], task.get("candidate_list") or [task["item_id"]])

    def ask_user(self) -> None:
        self.user = self.tool.get_user(self.user_id)
        self.own = _by_time(self.tool.get_reviews(user_id=self.user_id))

    def ask_history(self) -> None:
        self.ask_user()
        self.ask_records(self.history)
        self.ask_reviews(self.history)

    def ask_records(self, item_ids: Iterable[str] | None = None) -> None:
        self.items |= {
            name: self.tool.get_item(name) or {} for name in (self.item_ids if item_ids is None else item_ids)
        }

    def ask_reviews(self, item_ids: Iterable[str] | None = None) -> None:
        self.reviews |= {
            name: _by_time(self.tool.get_reviews(name)) for name in (self.item_ids if item_ids is None else item_ids)
        }

    def ask_all(self) -> "Dossier":
        (self.ask_history if len(self.item_ids) > 1 else self.ask_user)()
        self.ask_records()
        self.ask_reviews()
        return self

    @property
    def history(self) -> list[str]:
        return list(dict.fromkeys(str(review["item_id"]) for review in self.own))[-_HISTORY:]

    def title(self, item_id: str) -> str:
        return records.title_of(self.items.get(item_id, {}))

    def likely_stars(self) -> float:
        """The user's mean, drawn towards the item's, which is drawn towards that of most platforms."""
        (name,) = self.item_ids
        own, others = _ratings(self.user, self.own), _ratings(self.items.get(name), self.reviews.get(name, []))
        of_item = (sum(others) + _USUAL_WEIGHT * _USUAL_STARS) / (len(others) + _USUAL_WEIGHT)
        return (sum(own) + _ITEM_WEIGHT * of_item) / (len(own) + _ITEM_WEIGHT)

    def signals(self) -> np.ndarray:
        """Candidates x `SIGNALS`, each standardised over the candidates."""
        had, offered = ([self.items.get(name, {}) for name in names] for names in (self.history, self.item_ids))
        of_had, of_offered = ([self.reviews.get(name, []) for name in names] for names in (self.history, self.item_ids))
        own_words = _words({}, self.own).union(*(_words(item, []) for item in had))
        columns = [
            *(_overlaps(map(of, had), map(of, offered)) for of in (records.categories_of, records.makers_of)),
            _nearness(had, offered),
            list(map(_fame, offered, of_offered)),
            _overlaps(map(_reviewers, of_had), map(_reviewers, of_offered), rare_first=False),
            _overlaps([own_words], map(_words, offered, of_offered)),
            [self._timing(reviews) for reviews in of_offered],
        ]
        return standardised(np.array(columns, np.float64)).T

    def _timing(self, reviews: list[Record]) -> float:
        """How much of an item's reviewing happened in the months around the user's latest review."""
        times = np.array([time for review in reviews[-200:] if (time := records.time_of(review)) is not None])
        if not self.own or not len(times) or (latest := records.time_of(self.own[-1])) is None:
            return 0.0
        return float(np.exp(-np.abs(times - latest - 2 * _MONTH) / (8 * _MONTH)).mean())


def stars_in(reviews: Iterable[Record]) -> list[float]:
    return [stars for review in reviews if (stars := records.stars_of(review))]


def text_of(review: Record) -> str:
    return str(review.get("text") or "")


def _by_time(reviews: list[Record]) -> list[Record]:
    return sorted(reviews, key=lambda review: records.time_of(review) or 0)


def _ratings(record: Record | None, reviews: list[Record]) -> list[float]:
    """Those of the reviews, and the record's mean for some of the further ones that it counts."""
    count, mean = (records.field_among(record, names) for names in (records.COUNT_FIELDS, records.MEAN_FIELDS))
    further = [mean[1]] * min(int(count[1]) - len(reviews), _FURTHER) if count and mean and mean[1] else []
    return stars_in(reviews) + further


def _overlaps(own: Iterable[Iterable[str]], offered: Iterable[Iterable[str]], rare_first: bool = True) -> list[float]:
    """Each candidate's summed cosine with the user's sets. What most candidates have says little."""
    mine: Counter[str] = Counter()
    for terms in map(set, own):
        mine.update(dict.fromkeys(terms, len(terms) ** -0.5 if terms else 0))
    sets = list(map(set, offered))
    holders = Counter(term for terms in sets for term in terms & mine.keys())
    weights = {term: mine[term] * (log(len(sets) / count) if rare_first else 1) for term, count in holders.items()}
    return [sum(weights[term] for term in sorted(terms & weights.keys())) / max(len(terms), 1) ** 0.5 for terms in sets]


def _words(item: Record, reviews: list[Record]) -> set[str]:
    return set(re.findall(r"\w{3,}", " ".join([records.title_of(item), *map(text_of, reviews[-_TEXTS:])]).lower()))


def _reviewers(reviews: list[Record]) -> list[str]:
    return [str(review["user_id"]) for review in reviews]


def _fame(item: Record, reviews: list[Record]) -> float:
    count = records.field_among(item, records.COUNT_FIELDS)
    return log(1 + max(count[1] if count else 0, len(reviews)))


def _nearness(had: list[Record], offered: list[Record]) -> np.ndarray:
    """Less the log of the distance in kilometres to the nearest of the user's places."""
    mine, theirs = (
        np.array([[item.get(axis) for axis in ("latitude", "longitude")] for item in items], float).reshape(-1, 2)
        for items in (had, offered)
    )
    kilometres = np.nan_to_num(100 * np.linalg.norm(theirs[:, None] - mine, axis=2), nan=100)
    return -np.log1p(kilometres.min(axis=1, initial=100))
