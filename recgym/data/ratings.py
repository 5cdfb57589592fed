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
    notes.append(f"Ratings from {low:g} to {high:g} become 1 to 5 stars; the option scale sets another range.")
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
    """The first usual scale that holds all ratings, or else their range, unless some look like something else."""
    values, counts = np.unique(ratings[~np.isnan(ratings)], return_counts=True)
    spanned = (min(values[0], 0) if len(values) == 1 else values[0]), max(values[-1], values[0] == values[-1])
    low, high = next((ends for ends in _USUAL if ends[0] <= values[0] and values[-1] <= ends[1]), spanned)
    remedy = f"If the scale is from {low:g} to {high:g}, give the option scale={low:g}..{high:g}"
    for narrow_low, narrow_high in ((1, 5), (1, 10)):
        stray = (ratings < min(narrow_low, max(low, 0))) | (ratings > narrow_high)
        if (
            values[values <= narrow_high].max(initial=0) > 1
            and stray.sum() <= max(_STRAYS * counts.sum(), 1) < counts.sum() / 5
        ):
            log.refuse("rating", stray, f"a rating up to {narrow_high} like nearly all others", remedy)
    if len(values) > 3 and values[0] == 0 and counts[0] > max(3 * counts[1], 10):
        log.refuse("rating", ratings == 0, "fewer zeros", f"If 0 means no rating, give the option unrated=0. {remedy}")
    return float(low), float(high)
