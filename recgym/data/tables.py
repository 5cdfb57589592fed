"""Checks that turn users' data frames into the columns a `Dataset` is built from."""

import numpy as np
import pandas as pd

from recgym.utils.checks import InputError

DEMOGRAPHICS = ["gender", "age", "occupation"]


def checked_interactions(interactions: pd.DataFrame) -> pd.DataFrame:
    """The log with `user`, `item`, a 1-5 or NaN `rating`, and a `time` that sorts."""
    log = _with_columns("interactions", interactions, ["user", "item"])
    if log.empty:
        raise InputError("the interactions table has no rows")
    log = log if "time" in log else log.rename(columns={"timestamp": "time"})
    log["rating"] = _numbers("interactions", log, "rating")
    _refuse("interactions", log["rating"], (log["rating"] < 1) | (log["rating"] > 5), "a rating from 1 to 5")
    if "time" in log and pd.api.types.is_datetime64_any_dtype(log["time"]):
        log["time"] = log["time"].rank()
    log["time"] = _numbers("interactions", log, "time", "a number, or a datetime as pd.to_datetime makes")
    return log


def checked_items(items: pd.DataFrame | None, logged: pd.Series) -> pd.DataFrame:
    """A row for each item of the item table or the log, sorted by id."""
    logged = logged.drop_duplicates().to_frame()
    if items is None:
        return logged.sort_values("item")
    items = _keyed("items", items, "item", logged["item"])
    items["year"] = _numbers("items", items, "year")
    return items.merge(logged, how="outer", on="item", sort=True)


def checked_users(users: pd.DataFrame | None, user_ids: pd.Index) -> pd.DataFrame:
    """The demographics in the order of `user_ids`."""
    if users is None:
        return pd.DataFrame(index=user_ids)
    return (
        _keyed("users", users, "user", user_ids).set_index("user").filter(DEMOGRAPHICS).astype(object).reindex(user_ids)
    )


def _with_columns(table: str, frame: pd.DataFrame, required: list[str]) -> pd.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"{table} must be a pandas DataFrame; got {type(frame).__name__}")
    given = list(frame.columns)
    frame = frame.rename(columns=lambda name: str(name).strip().lower()).dropna(how="all")
    for column in required:
        if column not in frame:
            raise InputError(f"the {table} table needs a column {column!r}; it has {given}")
        _refuse(table, frame[column], frame[column].isna(), "an id")
        if frame[column].dtype == object and frame[column].map(type).nunique() > 1:
            frame[column] = frame[column].astype(str)  # ids of several kinds cannot be sorted
        if pd.api.types.is_float_dtype(frame[column]) and (frame[column] % 1 == 0).all():
            frame[column] = frame[column].astype(np.int64)  # an empty row makes pandas read whole ids as floats
    return frame


def _keyed(table: str, frame: pd.DataFrame, key: str, logged: pd.Series | pd.Index) -> pd.DataFrame:
    frame = _with_columns(table, frame, [key])
    _refuse(table, frame[key], frame[key].duplicated(), "an id that no earlier row has")
    if not frame[key].isin(logged).any():
        kinds = f"{frame[key].dtype} there and {logged.dtype} in the interactions"
        raise InputError(f"no id in the {table} table occurs in the interactions (ids are {kinds})")
    return frame


def _numbers(table: str, frame: pd.DataFrame, column: str, expected: str = "a number") -> pd.Series:
    if column not in frame:
        return pd.Series(np.nan, frame.index)
    numbers = pd.to_numeric(frame[column], errors="coerce").astype(np.float64)
    _refuse(table, frame[column], numbers.isna() & frame[column].notna(), expected)
    return numbers


def _refuse(table: str, column: pd.Series, wrong: pd.Series, expected: str) -> None:
    if wrong.any():
        row, value = next(iter(column[wrong].items()))
        raise InputError(f"{table}, row {row}, column {column.name!r}: expected {expected}, found {value!r}")
