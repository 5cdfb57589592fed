"""Times as epochs or dates, in seconds since 1970. Numbers that are no epochs only give an order."""

import warnings

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from recgym.data.table import Table, per_row
from recgym.utils.checks import InputError

_ORDERS = ("day-first", "month-first")
_DAY = 86_400
_COMPACT = {8: "%Y%m%d", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}  # by the number of digits
EPOCHS_FROM, SECONDS_UNTIL = 1e8, 1e11  # 1973, and 5138
_ISO = r"\d{4}-\d\d-\d\d"
_NUMERIC_DATE = r"^(?:\D*\s)?(\d{1,2})([/.-])(\d{1,2})[/.-]\d{2}"
_WITH_YEAR = r"\d{4}\D+\d|\d\D+\d{4}|\d+[/.-]\w+[/.-]\d+|\d+ [A-Za-z]{3,} \d+"  # pandas would make one up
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
        times = _from_numbers(log, column.to_numpy(np.float64, na_value=np.nan))
    else:
        texts = column.astype(str)  # the usual spelling needs none of the work that others take
        is_usual = spelling is None and texts.str.match(_ISO).all()
        if not is_usual or np.isnan(times := _dates(texts, "ISO8601")).any():
            times = _from_texts(log, spelling)
    if 0 < (missing := np.isnan(times)).sum() < len(times):
        undated = f"{missing.sum():,} of the rows have no time, first {log.place(missing)}"
        log.reading.notes.append(f"{undated}. They count as the oldest.")
    return times + _times_of_day(log, times) if "time of day" in log else times


def _times_of_day(log: Table, days: np.ndarray) -> np.ndarray | float:
    """From a column beside the dates, unless that holds something else, such as how long."""
    codes, texts = log.texts("time of day")
    seconds = per_row(_dates("1970-01-01 " + texts.where(texts.str.match(r"\d\d?:\d\d")), "mixed"), codes, np.nan)
    if np.isfinite(seconds[codes >= 0]).all() and not np.nan_to_num(days % _DAY).any():
        return np.nan_to_num(seconds)
    log.use("time of day", None)
    return 0.0


def _from_numbers(log: Table, numbers: np.ndarray) -> np.ndarray:
    """Dates like 20240131, epochs in any mix of units, or else only an order."""
    log.refuse("time", np.isinf(numbers), "a number or a date")
    if not len(given := numbers[numbers > 0]):
        return numbers
    for digits, spelling in _COMPACT.items():
        if 19 * 10 ** (digits - 2) <= given.min() and given.max() < 21 * 10 ** (digits - 2):
            dates = _dates(pd.Series(given.astype(np.int64)).astype(str), spelling)
            if np.isfinite(dates).all():
                return per_row(dates, np.where(numbers > 0, np.cumsum(numbers > 0) - 1, -1), np.nan)
    if given.min() >= 1_011_900 and given.max() <= 31_122_099 and (abs(given % 10_000 - 2000) < 100).all():
        log.refuse("time", numbers > 0, "a date with one reading", "Give the option dates=%d%m%Y or dates=%m%d%Y")
    if np.percentile(given, 10) < EPOCHS_FROM:
        return numbers
    log.refuse("time", (numbers > 0) & (numbers < EPOCHS_FROM), "an epoch like the others", _REMEDY)
    for _ in range(3):
        numbers = np.where(numbers >= SECONDS_UNTIL, numbers / 1000, numbers)
    return numbers


def _from_texts(log: Table, spelling: str | None) -> np.ndarray:
    codes, texts = log.texts("time")
    if "%" in str(spelling):
        digits = texts.str.replace(r"^(\d+)\.0$", r"\1", regex=True).str.replace(r"^\d{7}$", r"0\g<0>", regex=True)
        times = per_row(_dates(digits, spelling), codes, np.nan)
    else:
        numeric = texts.str.fullmatch(r"-?\d+([.,]\d+)?").to_numpy(bool)
        numbers = per_row(texts.where(numeric).str.replace(",", ".").astype(np.float64), codes, np.nan)
        dates = _dates(texts.mask(numeric), "ISO8601")
        if (left := np.isnan(dates) & texts.str.contains(_WITH_YEAR).to_numpy(bool) & ~numeric).any():
            dates[left] = _other_dates(texts[left], _day_first(log, codes, texts, spelling))
        numbers = _from_numbers(log, numbers)
        if np.isfinite(dates).any():
            log.refuse("time", numbers < EPOCHS_FROM, "a date like the others", _REMEDY)
        times = np.fmax(numbers, per_row(dates, codes, np.nan))
    log.refuse("time", ~np.isfinite(times) & (codes >= 0), "a number or a date", _REMEDY)
    return times


def _day_first(log: Table, codes: np.ndarray, texts: pd.Series, order: str | None) -> bool:
    """For dates like 01/02/2024. Some must be readable in one way only, unless they are written with dots."""
    first, mark, second = (column for _, column in texts.str.extract(_NUMERIC_DATE).items())
    first, second = first.astype(np.float64), second.astype(np.float64)
    if order is None:
        remedy = "Give the option dates=day-first or dates=month-first"
        any_order = per_row(texts.str.match(r"\d\d-\d\d-\d\d(?!\d)"), codes, False)
        log.refuse("time", any_order, "a date with one reading", f"{remedy}, or dates=%y-%m-%d")
        if (first > 12).any() or (second > 12).any():
            order = _ORDERS[0] if (first > 12).any() else _ORDERS[1]
        else:
            unclear = mark.isin(["/", "-"]) & (first != second)
            log.refuse("time", per_row(unclear, codes, False), "a date with one reading", remedy)
    day_first = order != _ORDERS[1]
    other_way = per_row((second if day_first else first) > 12, codes, False)
    log.refuse("time", other_way, f"a date with the {'day' if day_first else 'month'} first", _REMEDY)
    return day_first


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
