"""The words that go with a kind of item."""

from functools import cache

_VERBS = {
    ("watch", "watched"): ("film", "movie", "video", "show", "episode", "series", "anime"),
    ("read", "read"): ("book", "article", "story", "paper", "comic"),
    ("buy", "bought"): ("product",),
    ("play", "played"): ("game", "song", "track", "album", "artist", "podcast"),
    ("visit", "visited"): ("business", "place", "restaurant", "hotel"),
}


def plural(noun: str) -> str:
    if noun.endswith("y") and noun[-2:-1] not in "aeiou":
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("ss", "x", "sh", "ch")) else noun if noun.endswith("s") else f"{noun}s"


@cache
def words_for(noun: str) -> dict[str, str]:
    """The fields of a template. Language models' lists of films are mostly headed "movies", which is their `kind`."""
    verb, past = next((verbs for verbs, nouns in _VERBS.items() if noun in nouns), ("try", "tried"))
    kind = "movie" if noun == "film" else noun
    words = {"item": noun, "items": plural(noun), "kind": kind, "kinds": plural(kind), "use": verb, "used": past}
    return words | {name.title(): word.capitalize() for name, word in words.items()}
