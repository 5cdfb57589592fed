"""Ratings on any scale, as stars."""

import re

import numpy as np
import pandas as pd

from recgym.data.table import Table, per_row
from recgym.utils.checks import InputError

Scale = tuple[float, float]
_STARS = ((1.0, 5.0), (0.5, 5.0))  # kept as they are
_USUAL = ((0, 1), *_STARS, (0, 5), (-1, 1), (1, 7), (1, 10), (0, 10), (-10, 10), (1, 20), (0, 20), (1, 100), (0, 100))
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_FEW = 10
_STRAYS = 0.01  # fewer ratings than this share beyond a usual scale look like mistakes


def stars_in(log: Table) -> np.ndarray:
    """NaN for a row without a rating. It notes the scale in the log's reading."""
    ratings = _numbers(log) if "rating" in log else np.full(len(log.frame), np.nan)
    if (unrated := log.options.get("unrated")) is not None:
        if not isinstance(unrated, int | float):
            raise InputError(f"the option unrated must be a number; got {unrated!r}")
        ratings[ratings == unrated] = np.nan
    given, notes = ratings[~np.isnan(ratings)], log.reading.notes
    if not len(given):
        return ratings
    if "scale" not in log.options and (given == 1).all():
        notes.append("Every rating is 1, so the log is read as one without ratings.")
        return ratings * np.nan
    low, high = log.reading.scale = _given(log.options["scale"]) if "scale" in log.options else _inferred(log, ratings)
    log.refuse("rating", (ratings < low) | (ratings > high), f"a rating from {low:g} to {high:g}")
    if missing := len(ratings) - len(given):
        notes.append(f"{missing:,} of the rows have no rating, first {log.place(np.isnan(ratings))}. They still count.")
    if (low, high) in _STARS:
        return ratings
    other = "if 0 means none, give unrated=0" if (given == 0).any() else "the option scale sets another range"
    notes.append(f"Ratings from {low:g} to {high:g} become 1 to 5 stars; {other}.")
    return 1 + 4 * (ratings - low) / (high - low)


def on_scale(stars: np.ndarray, scale: Scale | None) -> np.ndarray:
    """The data's own ratings again, to the precision that stars are kept in."""
    low, high = (1, 5) if scale is None or scale in _STARS else scale
    return (low + (stars.astype(np.float64) - 1) * (high - low) / 4).round(6 - int(np.log10(high - low) + 1))


def _numbers(log: Table) -> np.ndarray:
    if log["rating"].dtype.kind in "iuf":
        ratings = log["rating"].to_numpy(np.float64, copy=True, na_value=np.nan)
        log.refuse("rating", np.isinf(ratings), "a number")
        return ratings
    codes, texts = log.texts("rating")
    numbers = pd.to_numeric(texts.str.lower().replace(_WORDS).str.replace(",", "."), errors="coerce")
    ratings = per_row(numbers.astype(np.float64), codes, np.nan)
    log.refuse("rating", ~np.isfinite(ratings) & (codes >= 0), "a number", "To leave the column out, give rating=none")
    return ratings


def _given(scale: object) -> Scale:
    number = r"(-?\d+(?:\.\d+)?)"
    ends = "..".join(map(str, scale)) if isinstance(scale, list | tuple) else str(scale)
    if not (match := re.fullmatch(rf"{number}\s*(?:\.\.|-|to|,)\s*{number}", ends)) or float(match[1]) >= float(
        match[2]
    ):
        raise InputError(f"the option scale must be the lowest and the highest rating, as in 1..10; got {scale!r}")
    return float(match[1]), float(match[2])


def _inferred(log: Table, ratings: np.ndarray) -> Scale:
    """The scale that holds all ratings, unless some look like mistakes, like a code for none, or like counts."""
    values, counts = np.unique(ratings[~np.isnan(ratings)], return_counts=True)
    low, high = _holding(values)
    remedy = f"If the scale is from {low:g} to {high:g}, give the option scale={low:g}..{high:g}"
    for top in (5, 10):
        stray = (ratings < 0) | (ratings > top)
        if ((values > 1) & (values <= top)).any() and stray.sum() <= max(_STRAYS * counts.sum(), 1) < counts.sum() / 5:
            log.refuse("rating", stray, f"a rating up to {top} like nearly all others", remedy)
    for end, inner, others in ((0, 1, values[1:]), (-1, -2, values[:-1])) if len(values) > 3 else ():
        apart = abs(values[end] - values[inner]) > 1.5 * np.diff(others).max()
        common = values[end] == 0 and counts[end] > 1.5 * counts[inner]
        if (apart or common) and counts[end] > _FEW and _holding(others) != (low, high):
            code = f"If that means no rating, give the option unrated={values[end]:g}. {remedy}"
            log.refuse("rating", ratings == values[end], "a rating like the others", code)
    if len(values) > 2 * _FEW and np.nanpercentile(ratings, 75) < low + (high - low) / 10:
        log.refuse("rating", ratings == values[-1], "a rating, not a count", f"For none, give rating=none. {remedy}")
    return low, high


def _holding(values: np.ndarray) -> Scale:
    """The first usual scale that holds these sorted values, or else their range."""
    low, high = next((ends for ends in _USUAL if ends[0] <= values[0] and values[-1] <= ends[1]), values[[0, -1]])
    return (float(low), float(high)) if low < high else (min(float(low), 0.0), max(float(high), 0.0))
