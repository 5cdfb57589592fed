"""What the records of Yelp, Amazon, Goodreads and a `Dataset` call the same things."""

from contextlib import suppress
from datetime import UTC, datetime
from math import isfinite
from typing import Any

from recgym.data.titles import label, without_html

Record = dict[str, Any]
MEAN_FIELDS = ("stars", "average_stars", "average_rating")
COUNT_FIELDS = ("review_count", "rating_number", "ratings_count")
_SHELVES = 8  # of Goodreads' most used, which stand in for categories


def title_of(item: Record) -> str:
    return label(without_html(str(item.get("name") or item.get("title") or "")))


def categories_of(item: Record) -> list[str]:
    shelves = [shelf["name"] for shelf in (item.get("popular_shelves") or [])[:_SHELVES]]
    named = item.get("categories") or shelves
    names = named.split(",") if isinstance(named, str) else named if isinstance(named, list) else []
    return list(map(label, names))


def makers_of(item: Record) -> list[str]:
    """Goodreads' authors and series, and Amazon's store."""
    authors = [author["author_id"] for author in item.get("authors") or []]
    return [str(maker) for maker in (*authors, *(item.get("series") or []), item.get("store")) if maker]


def field_among(record: Record | None, names: tuple[str, ...]) -> tuple[str, float] | None:
    """The first of these fields that holds a number, and that number. Goodreads writes its numbers as text."""
    for name in names:
        with suppress(KeyError, TypeError, ValueError):
            if isfinite(number := float((record or {})[name])):
                return name, number
    return None


def stars_of(review: Record) -> float | None:
    """Goodreads has 0 for none."""
    stars = float(review.get("stars") or 0)
    if stars != stars:
        return None
    if not 0 <= stars <= 5:
        raise ValueError(f"stars must be from 0 to 5, not {stars:g}")
    return max(stars, 1.0) if stars else None


def time_of(review: Record) -> float | None:
    """In seconds."""
    stamp = review.get("timestamp", review.get("date"))
    if isinstance(stamp, str) and not stamp.isdecimal():
        return datetime.fromisoformat(stamp).replace(tzinfo=UTC).timestamp() if stamp else None
    if stamp is not None:
        return float(stamp) / (1000 if float(stamp) > 1e11 else 1)  # Amazon and pandas count milliseconds
    added = review.get("date_added")
    return datetime.strptime(added, "%a %b %d %H:%M:%S %z %Y").timestamp() if added else None
