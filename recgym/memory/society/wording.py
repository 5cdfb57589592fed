"""Memories as text. One is a few lists of short phrases, each with the most important first."""

from typing import NamedTuple

from recgym.data import Catalog
from recgym.data.domain import plural
from recgym.utils.checks import InputError, phrases

Phrases = tuple[str, ...]
MAX_WORDS = 8  # of a phrase
MAX_PHRASES = 32  # of any list, also in a file that was edited

# What the language model may call an item.
MOODS = (
    *("artistic", "classic", "clever", "colorful", "complex", "dark", "elegant", "energetic", "epic", "experimental"),
    *("fast", "funny", "gentle", "gritty", "happy", "heroic", "intense", "intimate", "light", "loud", "mature"),
    *("modern", "mysterious", "nostalgic", "obscure", "playful", "political", "popular", "practical", "quiet"),
    *("realistic", "rebellious", "relaxing", "romantic", "sad", "satirical", "scary", "sentimental", "serious"),
    *("simple", "slow", "soulful", "spiritual", "strange", "traditional", "violent", "wholesome", "youthful"),
)


class Profile(NamedTuple):
    """A user's self-description."""

    likes: Phrases = ()
    dislikes: Phrases = ()
    leads: Phrases = ()  # what the fans of its favourites like
    favourites: Phrases = ()  # titles, the latest first
    loves: Phrases = ()  # tastes that it was given, which no rewrite changes
    hates: Phrases = ()

    def text(self, noun: str) -> str:
        stated = ("Above all I love", self.loves), ("I cannot stand", self.hates)
        learned = ("I like", self.likes), ("I avoid", self.dislikes), ("I am curious about", self.leads)
        return (
            _sentences(*stated, *learned, (f"My favorite {plural(noun)}", self.favourites))
            or f"I enjoy {plural(noun)}."
        )

    def prompt(self, noun: str) -> str:
        """The text as a list of favourites to be continued. A model would take dislikes for likes, so it has none."""
        tastes = self._replace(dislikes=(), hates=(), favourites=())
        favourites = "".join(f" {title}," for title in reversed(self.favourites))
        return f"{tastes.text(noun) + ' ' if any(tastes) else ''}My favorite {plural(noun)}:{favourites}"


class Description(NamedTuple):
    """An item's memory."""

    title: str
    traits: Phrases
    fans: Phrases = ()  # what its adopters like

    def text(self) -> str:
        return f"{self.title} ({'; '.join(self.traits)}). {_sentences(('Its fans also like', self.fans))}".strip()


def examples(noun: str) -> tuple[str, ...]:
    """All wording of memories, for fingerprints."""
    profile = Profile(*((name,) for name in Profile._fields))
    return profile.text(noun), profile.prompt(noun), Profile().text(noun), Description("a", ("b",), ("c",)).text()


def phrase(text: str) -> str:
    return " ".join(text.split()[:MAX_WORDS])


def stated(name: str, given: object) -> Phrases:
    """Tastes that someone gave. Cutting one short could reverse its meaning."""
    for taste in (tastes := phrases(name, given)):
        if taste != phrase(taste):
            raise InputError(f"a phrase in {name} may have at most {MAX_WORDS} words; got {taste!r}")
    return tastes


def decade(year: float) -> str:
    return f"the {year // 10 * 10:.0f}s"


def mood_question(catalog: Catalog, item: int) -> tuple[str, str]:
    """A prefix for all items, and this one's context, which one of the `MOODS` completes."""
    genres = ", ".join(catalog.genres_of(item)[:2])
    subject = phrase(catalog.titles[item]) + (f" ({genres})" if genres else "")
    return f"Each {catalog.noun} in one word.\n", f"{subject} is a very"


def _sentences(*parts: tuple[str, Phrases]) -> str:
    return " ".join(f"{opening}: {'; '.join(listed)}." for opening, listed in parts if listed)
