"""A user agent and an item agent, and the rewrites that they draft. An agent never changes: it is replaced.

Beside its memory, an agent keeps notes: votes for phrases, from which it drafts. Nobody else reads those.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

from recgym.memory.society.wording import Description, Phrases, Profile

Votes = Mapping[str, float]

FANS = 16
# Weights kept with each place down a list of titles, of an item's fans, and of a user's tastes.
TITLE_DECAY, FAN_DECAY, TASTE_DECAY = 0.95, 0.9, 0.8
_FAVOURITES, _LIKES, _DISLIKES, _LEADS, _STATED = 10, 8, 3, 8, 16
_VERSIONS = 32  # in long-term memory
_NOTES = 48  # phrases in each tally
_FADE = 0.75  # of a user's votes, with each reflection
_LOVE_VOTE, _LIKE_VOTE, _LEAD_VOTE = 2.0, 0.5, 0.15  # for an item's fans; an adopter's latest favourite has 1


class Pair(NamedTuple):
    """A user's choice between two items."""

    user: int
    taken: int
    other: int


class UserAgent(NamedTuple):
    memory: Profile = Profile()  # short-term
    earlier: tuple[Profile, ...] = ()  # long-term: the versions that it replaced, oldest first
    notes: tuple[Votes, Votes, Votes] = ({}, {}, {})  # for its likes, dislikes and leads

    def having(self, title: str, was: Profile) -> "UserAgent":
        """At the end of an interaction. The profile that it `was` before goes into its long-term memory."""
        leads, favourites = _led_by((), self.memory.leads, (title,)), _led_by((title,), self.memory.favourites)
        profile = self.memory._replace(leads=leads, favourites=favourites[:_FAVOURITES])
        return UserAgent(profile, (*self.earlier, was)[-_VERSIONS:], self.notes)

    def reflecting(self, liked: Description, mistaken: Description | None = None) -> "UserAgent":
        """New likes gain on old ones. After a wrong choice, what was chosen counts as a dislike unless it is liked."""
        likes = _voted(self.notes[0], dict.fromkeys(liked.traits, 1.0), _FADE)
        dislikes = _voted(self.notes[1], dict.fromkeys(mistaken.traits, 1.0), _FADE) if mistaken else self.notes[1]
        leads = _voted(self.notes[2], ranked(liked.fans, FAN_DECAY), _FADE)
        old = self.memory
        new = old._replace(likes=_first(likes, _LIKES, old.hates), dislikes=_first(dislikes, _DISLIKES, likes))
        known = {*new.likes, *new.dislikes, *old.favourites, *old.loves, *old.hates}
        return UserAgent(new._replace(leads=_first(leads, _LEADS, known)), self.earlier, (likes, dislikes, leads))

    def told(self, likes: Phrases = (), dislikes: Phrases = ()) -> "UserAgent":
        """With stated tastes, which replace earlier ones that they contradict."""
        old = self.memory
        loves, hates = _led_by(likes, old.loves, dislikes), _led_by(dislikes, old.hates, likes)
        return self._replace(memory=old._replace(loves=loves[:_STATED], hates=hates[:_STATED]))


class ItemAgent(NamedTuple):
    memory: Description
    notes: Votes

    def adopted(self, by: Profile, weight: float = 1.0) -> "ItemAgent":
        """Votes add up, so no adopter overwrites another."""
        votes = ranked(by.leads, TASTE_DECAY, weight * _LEAD_VOTE) | ranked(by.likes, TASTE_DECAY, weight * _LIKE_VOTE)
        votes |= ranked(by.favourites, TITLE_DECAY, weight) | ranked(by.loves, TASTE_DECAY, weight * _LOVE_VOTE)
        return self._drafted(self.notes, votes)

    def borrowing(self, other: "ItemAgent", weight: float) -> "ItemAgent":
        """With another item's fans before its own, the first of them with `weight` votes."""
        order = _led_by(_led_by(other.memory.fans, tuple(other.notes)), self.memory.fans)
        return self._drafted({}, ranked(order, FAN_DECAY, weight))

    def _drafted(self, notes: Votes, votes: dict[str, float]) -> "ItemAgent":
        for own in (self.memory.title, *self.memory.traits):
            votes.pop(own, None)
        notes = _voted(notes, votes)
        return ItemAgent(self.memory._replace(fans=_first(notes, FANS)), notes)


def ranked(phrases: Phrases, decay: float, first: float = 1.0) -> dict[str, float]:
    return {text: first * decay**place for place, text in enumerate(phrases)}


def _voted(notes: Votes, votes: Votes, fade: float = 1.0) -> Votes:
    """The phrases with the most votes, in that order."""
    total = {text: fade * count for text, count in notes.items()}
    for text, count in votes.items():
        total[text] = total.get(text, 0.0) + count
    return {text: total[text] for text in sorted(total, key=total.__getitem__, reverse=True)[:_NOTES]}


def _first(notes: Votes, count: int, without: Container[str] = ()) -> Phrases:
    return tuple([text for text in notes if text not in without][:count])


def _led_by(new: Phrases, old: Phrases, without: Container[str] = ()) -> Phrases:
    return tuple([text for text in dict.fromkeys(new + old) if text not in without])
