"""Times as epochs or dates, in seconds since 1970. Numbers that are no epochs only give an order."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recgym.data.table import Table, per_row
from recgym.utils.checks import InputError

_ORDERS = ("day-first", "month-first")
EPOCHS_FROM, _SECONDS_UNTIL = 1e8, 1e11  # 1973, and 5138
_ISO = r"\d{4}-\d\d-\d\d"
_NUMERIC_DATE = r"^(?:\D*\s)?(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2}"
_WITH_YEAR = r"\d{4}\D+\d|\d\D+\d{4}|\d+[/.-]\w+[/.-]\d+|\d+ [A-Za-z]{3,} \d+"
_REMEDY = "For another spelling give the option dates, as in dates=%d.%m.%Y; to leave the column out, time=none"


def times_in(log: Table) -> np.ndarray:
    """NaN for a row without a time."""
    if "time" not in log:
        return np.full(len(log.frame), np.nan)
    spelling, column = log.options.get("dates"), log["time"]
    if spelling not in (None, *_ORDERS) and "%" not in str(spelling):
        raise InputError(f"the option dates must be day-first, month-first or a format like %d.%m.%Y; got {spelling!r}")
    if column.dtype.kind == "M":
        times = _seconds(pd.to_datetime(column, utc=True))
    elif column.dtype.kind in "iuf" and "%" not in str(spelling):
        times = _epochs(column.to_numpy(np.float64, na_value=np.nan))
        log.refuse("time", np.isinf(times), "a number or a date")
    else:
        texts = column.astype(str)  # the usual spelling needs none of the work that others take
        usual = (
            spelling is None and texts.str.match(_ISO).all() and np.isfinite(times := _dates(texts, "ISO8601")).all()
        )
        times = times if usual else _parsed(log, spelling)
    if 0 < (missing := np.isnan(times)).sum() < len(times):
        log.reading.notes.append(
            f"{missing.sum():,} of the rows have no time, first {log.place(missing)}. They count as the oldest."
        )
    return times


def _epochs(numbers: np.ndarray) -> np.ndarray:
    """A log may mix seconds with their thousandths and smaller parts."""
    if not (numbers[numbers > 0] >= EPOCHS_FROM).all():
        return numbers
    for _ in range(3):
        numbers = np.where(numbers >= _SECONDS_UNTIL, numbers / 1000, numbers)
    return numbers


def _parsed(log: Table, spelling: str | None) -> np.ndarray:
    codes, texts = log.texts("time")
    if "%" in str(spelling):
        times = _dates(texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True), spelling)
    else:
        times, numeric = np.full(len(texts), np.nan), texts.str.fullmatch(r"-?\d+([.,]\d+)?").to_numpy(bool)
        times[numeric] = _epochs(texts[numeric].str.replace(",", ".").to_numpy(np.float64))
        times[~numeric] = _dates(texts[~numeric], "ISO8601")
        if (left := np.isnan(times) & np.isin(np.arange(len(texts)), codes)).any():
            left[left] = texts[left].str.contains(_WITH_YEAR)  # pandas would fill in the missing parts
            times[left] = _other_dates(texts[left], _day_first(log, codes, texts, spelling))
        if np.isfinite(times[~numeric]).any():
            log.refuse(
                "time", per_row(numeric & (times < EPOCHS_FROM), codes, False), "a date like the others", _REMEDY
            )
    times = per_row(times, codes, np.nan)
    log.refuse("time", ~np.isfinite(times) & (codes >= 0), "a number or a date", _REMEDY)
    return times


def _day_first(log: Table, codes: np.ndarray, texts: pd.Series, order: str | None) -> bool:
    """For dates like 01/02/2024. Some must be readable in one way only, unless they are written with dots."""
    first, mark, second = (column for _, column in texts.str.extract(_NUMERIC_DATE).items())
    first, second = first.astype(np.float64), second.astype(np.float64)
    day_first = (
        order == _ORDERS[0] if order else (first > 12).any() or (mark.dropna() == ".").all() > (second > 12).any()
    )
    if order is None and not day_first and not (second > 12).any():
        unclear = per_row(first.notna() & (first != second), codes, False)
        log.refuse("time", unclear, "a date with one reading", "Give the option dates=day-first or dates=month-first")
    other_way = per_row((second if day_first else first) > 12, codes, False)
    log.refuse("time", other_way, f"a date with the {'day' if day_first else 'month'} first", _REMEDY)
    return bool(day_first)


def _other_dates(texts: pd.Series, day_first: bool) -> np.ndarray:
    """The first one's format is fast. Those that it does not fit are read one by one."""
    times, year_first = np.full(len(texts), np.nan), texts.str.match(r"\d{4}").to_numpy(bool)
    for part, days in ((year_first, False), (~year_first, day_first)):
        with warnings.catch_warnings(action="ignore"):
            if part.any() and (usual := guess_datetime_format(texts[part].iloc[0], days)):
                times[part] = _dates(texts[part], usual)
            left = part & np.isnan(times)
            times[left] = _dates(texts[left], "mixed", days)
    return times


def _dates(texts: pd.Series, spelling: str | None, day_first: bool = False) -> np.ndarray:
    try:
        return _seconds(
            pd.to_datetime(texts, format=spelling, dayfirst=day_first, utc=True, errors="coerce", cache=False)
        )
    except ValueError as error:
        raise InputError(f"the dates cannot be read as {spelling} ({error})") from error


def _seconds(moments: pd.Series) -> np.ndarray:
    return moments.dt.tz_localize(None).to_numpy("datetime64[us]").view("timedelta64[us]") / np.timedelta64(1, "s")
