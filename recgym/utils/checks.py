"""Checks of users' arguments. Each raises an `InputError` that names the cause."""

from collections.abc import Collection
from numbers import Integral

MAX_PHRASES = 16
MAX_PHRASE_CHARACTERS = 200


class InputError(ValueError):
    """Something the user gave, or has to provide, cannot be used. The message says what to change."""


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}")
    return value


def whole_number(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}; got {value!r}")
    return int(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False; got {value!r}")
    return value


def text(name: str, value: object, limit: int) -> str:
    """Some text as one line."""
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be text that is not empty; got {value!r}")
    if len(value) > limit:
        raise InputError(f"{name} may have at most {limit:,} characters; got {len(value):,}")
    return one_line(value)


def phrases(name: str, value: object) -> tuple[str, ...]:
    """No phrase, one, or a list of them."""
    given = value if isinstance(value, list | tuple) else [] if value is None or value == "" else [value]
    if len(given) > MAX_PHRASES:
        raise InputError(f"{name} may have at most {MAX_PHRASES} phrases; got {len(given)}")
    return tuple(text(f"a phrase in {name}", phrase, MAX_PHRASE_CHARACTERS) for phrase in given)


def one_line(value: object) -> str:
    """Text without line breaks or control characters, which could forge a prompt's or a transcript's layout."""
    return " ".join("".join(character if character.isprintable() else " " for character in str(value)).split())
