"""All user and item agents, and how they reflect on an interaction together."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from recgym.data import Interactions
from recgym.llm import EMBEDDER
from recgym.memory.society import storage
from recgym.memory.society.agents import ItemAgent, Pair, UserAgent
from recgym.memory.society.lexicon import Lexicon
from recgym.memory.society.wording import Description, Profile, examples
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole

_CHECKED = 8  # of an agent's latest training choices


@dataclass(eq=False, repr=False)
class Society:
    """Agents are listed by index, and `user_ids` and `item_ids` hold the data's own ids for them."""

    noun: str
    users: list[UserAgent]
    items: list[ItemAgent]
    user_ids: list[Any]
    item_ids: list[Any]
    pairs: list[Pair] = field(default_factory=list)  # the training choices, each with the real item as `taken`
    simulated: int = 0  # choices in an environment that it has reflected on since

    def user(self, user_id: object) -> str:
        """A user's short-term memory."""
        return self.users[_place("user", self.user_ids, user_id)].memory.text(self.noun)

    def user_past(self, user_id: object) -> list[str]:
        """A user's long-term memory: its earlier self-descriptions, oldest first."""
        return [profile.text(self.noun) for profile in self.users[_place("user", self.user_ids, user_id)].earlier]

    def item(self, *, item_id: object) -> str:
        """An item's memory. An environment's info holds indices, which `item_ids` turns into ids."""
        return self.items[_place("item", self.item_ids, item_id)].memory.text()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one JSON file. An existing one is replaced only if it holds a society."""
        path = Path(path).expanduser()
        if path.exists():
            try:
                self.load(path)
            except InputError as error:
                raise InputError(f"{path} exists and is no society that can be replaced; choose another") from error
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, self.to_bytes())
        except OSError as error:
            raise InputError(f"cannot write to {path}: {error.strerror}") from error

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Society":
        """Open a file that `save` wrote. It needs neither the data nor a model."""
        try:
            return cls.from_bytes(Path(path).expanduser().read_bytes(), str(path))
        except OSError as error:
            raise InputError(f"cannot read a society from {path}: {error.strerror}") from error

    @classmethod
    def of(cls, given: object) -> "Society":
        if not isinstance(given, Society | str | os.PathLike):
            raise InputError(f"society must be a recgym.Society or the path of a saved one; got {type(given).__name__}")
        return given if isinstance(given, Society) else cls.load(given)

    def check_trained_on(self, public: Interactions) -> None:
        """One that learned from other rows may know the test rows."""
        if (len(self.users), len(self.items)) != (public.n_users, public.n_items):
            raise InputError(f"{self} is not of this sample, of {public.n_users:,} users and {public.n_items:,} items")
        if not public.holds(*np.array(self.pairs, np.int64).reshape(-1, 3).T[:2]).all():
            raise InputError(f"{self} was trained on rows that are not public here")

    @property
    def fingerprint(self) -> str:
        return fingerprint(EMBEDDER, examples(self.noun), self.users, self.items, self.pairs)

    def to_bytes(self) -> bytes:
        return storage.encode(**{part.name: getattr(self, part.name) for part in fields(self)})

    @classmethod
    def from_bytes(cls, content: bytes, source: str) -> "Society":
        return cls(**storage.decode(content, source))

    @cached_property
    def lexicon(self) -> Lexicon:
        return Lexicon([item.memory for item in self.items])

    def fork(self) -> "Society":
        """A society that reflects without changing this one. The two share their training choices."""
        _ = self.lexicon, self._pairs_of
        return self.__deepcopy__({})

    def profiles(self, users: Sequence[int] | np.ndarray) -> list[Profile]:
        return [self.users[user].memory for user in users]

    def descriptions(self, items: Sequence[int] | np.ndarray) -> list[Description]:
        return [self.items[item].memory for item in items]

    def titles(self, items: np.ndarray) -> np.ndarray:
        return np.array([item.title for item in self.descriptions(items.ravel())], object).reshape(items.shape)

    def item_vectors(self, items: Iterable[int]) -> np.ndarray:
        return np.array([self.lexicon(self.items[item].memory) for item in items])

    def fits(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """How well the memories of each user's row of items suit the user's own."""
        rows = zip(self.profiles(users), items, strict=True)
        return np.array([self.lexicon.fit(profile, self.descriptions(row)) for profile, row in rows])

    def add(self, pair: Pair) -> None:
        """A training choice, which later rewrites must not spoil."""
        of_users, of_items = self._pairs_of
        for pairs in (self.pairs, of_users[pair.user], of_items[pair.taken]):
            pairs.append(pair)

    def reflect(self, pair: Pair) -> None:
        """On a choice that is taken as true, since nothing says otherwise."""
        was = self.users[pair.user].memory
        self.rewrite_user(pair)
        self.rewrite_item(pair)
        self.adopt(pair, was)
        self.simulated += 1

    def adopt(self, pair: Pair, was: Profile) -> None:
        """End an interaction that the user began with the profile `was`."""
        self.users[pair.user] = self.users[pair.user].having(self.items[pair.taken].memory.title, was)

    def rewrite_user(self, pair: Pair, mistaken: bool = False, checked: bool = True) -> None:
        """The user reflects on the item taken, and if it was `mistaken` on the other too."""
        before, (taken, other) = self.users[pair.user], self.descriptions(pair[1:])
        draft = before.reflecting(taken, other if mistaken else None)
        if checked and draft.memory != before.memory and (pairs := self._pairs_of[0][pair.user][-_CHECKED:]):
            gaps = self.item_vectors(p.taken for p in pairs) - self.item_vectors(p.other for p in pairs)
            if _right(gaps @ self.lexicon(draft.memory)) < _right(gaps @ self.lexicon(before.memory)):
                draft = draft._replace(memory=before.memory)  # its notes still count towards the next draft
        self.users[pair.user] = draft

    def rewrite_item(self, pair: Pair, checked: bool = True) -> None:
        """The item taken takes on its adopter's tastes."""
        before = self.items[pair.taken]
        draft = before.adopted(self.users[pair.user].memory)
        if checked and draft.memory != before.memory and (pairs := self._pairs_of[1][pair.taken][-_CHECKED:]):
            users = np.array([self.lexicon(self.users[p.user].memory) for p in pairs])
            bars = np.vecdot(users, self.item_vectors(p.other for p in pairs))
            if _right(users @ self.lexicon(draft.memory) - bars) < _right(users @ self.lexicon(before.memory) - bars):
                draft = draft._replace(memory=before.memory)
        self.items[pair.taken] = draft

    @cached_property
    def _pairs_of(self) -> tuple[dict[int, list[Pair]], dict[int, list[Pair]]]:
        """By user, and by the item taken."""
        of_users, of_items = defaultdict(list), defaultdict(list)
        for pair in self.pairs:
            of_users[pair.user].append(pair)
            of_items[pair.taken].append(pair)
        return of_users, of_items

    def __repr__(self) -> str:
        return f"Society({len(self.users):,} users, {len(self.items):,} items, {len(self.pairs):,} training choices)"

    def __deepcopy__(self, memo: dict) -> "Society":
        """Agents never change, so copies of their lists are enough."""
        twin = copy(self)
        twin.users, twin.items = list(self.users), list(self.items)
        return twin


def _right(margins: np.ndarray) -> int:
    return int(np.count_nonzero(margins > 0))


def _place(kind: str, ids: list[Any], given: object) -> int:
    for place, known in enumerate(ids):
        if str(known) == str(given):
            return place
    raise InputError(f"there is no {kind} {given!r} in this society; its ids are like {ids[0]}")
