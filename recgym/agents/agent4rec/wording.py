"""Every word that the Agent4Rec user reads or says."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from recgym.agents.agent4rec.dynamics import Cause
from recgym.agents.persona import Persona
from recgym.data import Catalog
from recgym.llm import Chat, Query

# Fields in braces are filled from `Catalog.words`, before any of the data's own text is added.
_ACTIVITY = (
    "I seldom {use} {items}, and soon stop browsing.",
    "I {use} {items} now and then.",
    "I {use} a lot of {items}.",
)
_CONFORMITY = ("My ratings are my own.", "I often rate as others do.", "I nearly always rate as others do.")
_DIVERSITY = ("I keep to a few genres.", "I try another genre now and then.", "I want variety.")
_VERDICTS = ("hated", "disliked", "was lukewarm about", "liked", "loved")
_SKIPS = {
    Cause.OFF_TASTE: "is not to my taste",
    Cause.UNINVITING: "could suit me, but not today",
    Cause.ONE_GENRE: "is yet more of the same genre",
    Cause.LOW_RATED: "is poorly rated",
}
_GROUNDS = {
    Cause.ENJOYED: "I found {items} that I enjoyed",
    Cause.OFF_TASTE: "I was shown {items} that are not to my taste",
    Cause.UNINVITING: "some {items} did not tempt me",
    Cause.REPETITIVE: "some {items} felt repetitive",
    Cause.LOW_RATED: "some {items} were poor",
    Cause.ONE_GENRE: "I was shown too much of one genre",
    Cause.TIRED: "I got tired of browsing",
    Cause.LAST_PAGE: "there were no more pages",
}


def listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else "".join(words)


def persona(who: Persona, catalog: Catalog, titled: bool = True) -> str:
    favourites = [catalog.titles[item] for item in who.favourites if titled]
    sentences = [
        who.demographics and f"About me: {', '.join(who.demographics.values())}.",
        who.genres and f"I lean towards {listed(who.genres).lower()} {catalog.words['items']}.",
        favourites and f"My favourites include {listed(favourites)}.",
        who.likes and f"I like {listed(who.likes)}.",
        who.dislikes and f"I dislike {listed(who.dislikes)}.",
        who.rates and f"I give {who.mean_rating:.1f} stars on average. {_CONFORMITY[who.conformity]}",
        _ACTIVITY[who.activity].format_map(catalog.words),
        catalog.genre_names and _DIVERSITY[who.diversity],
    ]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


# Prompts that decisions are read from.


def favourites(who: Persona, catalog: Catalog) -> str:
    """The start of the user's list of favourites. Every token here is paid for on each visit."""
    about = f"Me: {', '.join(who.demographics.values())}. " if who.demographics else ""
    genres = f"I like {listed(who.genres).lower()}. " if who.genres else ""
    return f"{about}{genres}My favorite {catalog.words['kinds']}:" + "".join(
        f" {catalog.titles[item]}," for item in who.favourites
    )


def next_favourite(who: Persona, catalog: Catalog, items: np.ndarray) -> list[Query]:
    """Each title as the next of the user's favourites."""
    prefix = favourites(who, catalog)
    return [Query(prefix, "", f" {catalog.titles[item]}") for item in items]


def next_in_diary(who: Persona, catalog: Catalog, items: np.ndarray) -> list[Query]:
    """The same question in other words."""
    about = ", ".join([*who.demographics.values(), *(f"{genre.lower()} fan" for genre in who.genres)])
    prefix = f"{catalog.words['Item']} diary ({about})\n{catalog.words['Used']}:" + "".join(
        f" {catalog.titles[item]};" for item in who.favourites[::-1]
    )
    return [Query(prefix, "", f" {catalog.titles[item]}") for item in items]


def next_untitled(who: Persona, catalog: Catalog, items: np.ndarray) -> list[Query]:
    """The same question with every title hidden behind the item's year and genres."""

    def kind(item: int) -> str:
        return " ".join([" a", *catalog.genres_of(item), catalog.noun]).lower() + _year(catalog, item)

    prefix = favourites(replace(who, favourites=()), catalog) + "".join(f"{kind(item)}," for item in who.favourites)
    return [Query(prefix, "", kind(item)) for item in items]


LISTS = {"favourites": next_favourite, "diary": next_in_diary, "untitled": next_untitled}


def wish(who: Persona, catalog: Catalog, advert: str) -> Query:
    """An advert's text as what the user hopes for."""
    return Query(favourites(who, catalog), f" and others. What I want to {catalog.words['use']} next:", f" {advert}")


def deliberation(who: Persona, catalog: Catalog, item: int, memories: Sequence[str]) -> Chat:
    message = (
        f"{_role(catalog, persona(who, catalog), memories)}\nYou are offered {catalog.describe(item)}. "
        f"Say in one sentence how it suits your taste. Then answer Yes or No: would you {catalog.words['use']} it?"
    )
    return Chat(message, "Reason:")


def verdict(who: Persona, catalog: Catalog, item: int) -> Chat:
    asked = f"Would I like {catalog.describe(item)}? Answer Yes or No."
    return Chat(f"{favourites(who, catalog).rstrip(',')}.\n{asked}", "Answer:")


def phrase_given_item(phrase: str, catalog: Catalog, item: int) -> list[Query]:
    """Two ways to ask whether a phrase describes an item."""
    name = catalog.titles[item] + _year(catalog, item)
    card = f"{catalog.words['Kind']}: {name}\nGenres: {', '.join(catalog.genres_of(item))}\n"
    return [Query(card, lead, f" {phrase}") for lead in ("Categories:", f"This {catalog.noun} belongs on a list of")]


def item_given_phrase(phrase: str, catalog: Catalog, item: int) -> Query:
    return Query(f"I love {phrase}, such as", "", f" {catalog.titles[item]}")


# Text that is state: memories, reflections and the interview, composed from what happened.


def fact(catalog: Catalog, item: int, page: int, stars: int) -> str:
    done = f"{catalog.words['used']} and rated {stars} of 5" if stars else "skipped"
    return f"Page {page} showed {catalog.titles[item]}, which I {done}."


def feeling(title: str, cause: Cause, stars: int, like: str | None) -> str:
    """`like` is the earlier title that made this one repetitive."""
    if stars:
        return f"I {_VERDICTS[stars - 1]} {title}."
    if cause is Cause.REPETITIVE:
        return f"{title} is too much like {like}." if like not in (None, title) else f"{title} is not new to me."
    return f"{title} {_SKIPS[cause]}."


def reflection(catalog: Catalog, valence: float, cause: str | None) -> str:
    if cause is None:
        return "The latest pages left me indifferent."
    return (
        f"I am {'satisfied' if valence > 0 else 'unsatisfied'} with the latest pages: {_ground(catalog, Cause(cause))}."
    )


def review(catalog: Catalog, satisfaction: int, examples: dict[Cause, list[str]]) -> str:
    """`examples` holds titles for each cause, the weightiest cause first."""
    sentences = [f"I give this visit {satisfaction} out of 10."]
    for cause, titles in examples.items():
        ground = _ground(catalog, cause)
        sentences.append(f"{ground[0].upper()}{ground[1:]}, such as {listed(titles)}.")
    return " ".join(sentences)


def farewell(catalog: Catalog, cause: Cause | None) -> str:
    return f"I stopped because {_ground(catalog, cause)}." if cause else "I am still browsing."


def watched(catalog: Catalog, rated: Sequence[tuple[str, int]]) -> str:
    """From titles and their stars."""
    named = [f"{title} ({stars} of 5)" for title, stars in rated]
    return f"In this visit I {catalog.words['used']} {listed(named) or 'nothing'}."


def best_and_worst(catalog: Catalog, rated: Sequence[tuple[str, int]]) -> str:
    """From titles and their stars, best first."""
    if len({stars for _, stars in rated}) < 2:
        return watched(catalog, rated)
    (best, most), (worst, fewest) = rated[0], rated[-1]
    return f"The best that I {catalog.words['used']} was {best} ({most} of 5), and the worst {worst} ({fewest} of 5)."


# Prompts for display text, which changes no outcome.


def elaboration(catalog: Catalog, item: int, stars: int) -> Chat:
    done = f"I {catalog.words['used']} {catalog.describe(item)} and rated it {stars} out of 5."
    message = f"{done} Write my one-sentence review."
    return Chat(message, f"I {_VERDICTS[stars - 1]} {catalog.titles[item]} because it was")


# Questions that the record answers, by topic. Others go to the language model.
_TOPICS = {
    "leaving": ("Why did you leave?", "What made you stop browsing or quit?"),
    # Sentence vectors hardly tell "favourite" from "least favourite", so one answer serves both.
    "best and worst": (
        "What did you like best?",
        "Which {item} was your favourite?",
        "Which {item} was the worst?",
        "Which {items} did you not like?",
        "What did you enjoy most, or least?",
    ),
    "watched": ("What did you {use}?", "Which {items} did you see, and how did you rate them?"),
    "review": ("How satisfied are you?", "What did you think of the recommendations?", "What could we do better?"),
    "taste": ("What kind of {items} do you like?", "What should we show you next?", "Tell me about yourself."),
}


def topics(catalog: Catalog) -> dict[str, list[str]]:
    return {topic: [question.format_map(catalog.words) for question in asked] for topic, asked in _TOPICS.items()}


def not_shown(catalog: Catalog) -> str:
    return f"I was not shown that {catalog.noun} in this visit."


def question(who: Persona, catalog: Catalog, memories: Sequence[str], asked: str) -> Chat:
    role = _role(catalog, persona(who, catalog, titled=False), memories)
    return Chat(f"{role}\nAnswer briefly, from your notes alone: {asked}", "I")


def _year(catalog: Catalog, item: int) -> str:
    return "" if np.isnan(catalog.years[item]) else f" ({catalog.years[item]:.0f})"


def _ground(catalog: Catalog, cause: Cause) -> str:
    return _GROUNDS[cause].format_map(catalog.words)


def _role(catalog: Catalog, persona: str, memories: Sequence[str]) -> str:
    notes = f"\nYour notes: {' '.join(memories)}" if memories else ""
    return f"You are browsing a {catalog.noun} site. In your own words: {persona}{notes}"
