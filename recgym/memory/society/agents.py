"""A user agent and an item agent, and the rewrites that they draft. An agent never changes: it is replaced.

Beside its memory, an agent keeps notes: votes for phrases, from which it drafts. Nobody else reads those.
"""

from collections.abc import Container, Mapping
from typing import NamedTuple

from recgym.memory.society.wording import Description, Phrases, Profile, phrase

Votes = Mapping[str, float]

FANS = 16
# Weights kept with each place down a list of titles, of an item's fans, and of a user's tastes.
TITLE_DECAY, FAN_DECAY, TASTE_DECAY = 0.95, 0.9, 0.8
_FAVOURITES, _LIKES, _DISLIKES, _LEADS = 10, 8, 3, 8
_VERSIONS = 32  # in long-term memory
_NOTES = 48  # phrases in each tally
_FADE = 0.75  # of a user's votes, with each reflection
_STATED = 40.0  # the votes of a taste that the user was given
_LIKE_VOTE, _LEAD_VOTE = 0.5, 0.15  # for an item's fans; an adopter's latest favourite has 1


class UserAgent(NamedTuple):
    memory: Profile = Profile()  # short-term
    earlier: tuple[Profile, ...] = ()  # long-term: the versions that it replaced, oldest first
    notes: tuple[Votes, Votes, Votes] = ({}, {}, {})  # for its likes, dislikes and leads

    def having(self, title: str, was: Profile) -> "UserAgent":
        """At the end of an interaction. The profile that it `was` before goes into its long-term memory."""
        likes, dislikes, leads, favourites = self.memory
        leads = tuple(lead for lead in leads if lead != title)
        profile = Profile(likes, dislikes, leads, tuple(dict.fromkeys((title, *favourites)))[:_FAVOURITES])
        return UserAgent(profile, (*self.earlier, was)[-_VERSIONS:], self.notes)

    def reflecting(self, liked: Description, mistaken: Description | None = None) -> "UserAgent":
        """New likes gain on old ones. After a wrong choice, what was chosen counts as a dislike unless it is liked."""
        likes, dislikes, leads = self.notes
        return self._drafted(
            _voted(likes, dict.fromkeys(liked.traits, 1.0), _FADE),
            _voted(dislikes, dict.fromkeys(mistaken.traits, 1.0), _FADE) if mistaken else dislikes,
            _voted(leads, ranked(liked.fans, FAN_DECAY), _FADE),
        )

    def told(self, likes: Phrases = (), dislikes: Phrases = ()) -> "UserAgent":
        """With stated tastes, which come before those that it inferred."""
        liked, disliked = (dict.fromkeys(map(phrase, stated), _STATED) for stated in (likes, dislikes))
        kept = {taste: votes for taste, votes in self.notes[0].items() if taste not in disliked}
        return self._drafted(_voted(kept, liked), _voted(self.notes[1], disliked), self.notes[2])

    def _drafted(self, likes: Votes, dislikes: Votes, leads: Votes) -> "UserAgent":
        favourites, liked = self.memory.favourites, _first(likes, _LIKES)
        disliked = _first(dislikes, _DISLIKES, likes)
        profile = Profile(liked, disliked, _first(leads, _LEADS, {*liked, *disliked, *favourites}), favourites)
        return UserAgent(profile, self.earlier, (likes, dislikes, leads))


class ItemAgent(NamedTuple):
    memory: Description
    notes: Votes

    def adopted(self, by: Profile, weight: float = 1.0) -> "ItemAgent":
        """Votes add up, so every adopter counts, whichever came first."""
        votes = ranked(by.leads, TASTE_DECAY, weight * _LEAD_VOTE) | ranked(by.likes, TASTE_DECAY, weight * _LIKE_VOTE)
        votes |= ranked(by.favourites, TITLE_DECAY, weight)
        for own in (self.memory.title, *self.memory.traits):
            votes.pop(own, None)
        notes = _voted(self.notes, votes)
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
