"""Checks of users' arguments. Each raises an `InputError` that names the cause."""

from collections.abc import Collection
from numbers import Integral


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
