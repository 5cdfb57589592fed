"""Users' tables as the parts that a `Dataset` is built from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recgym.data.columns import MAX_ITEMS, MAX_ROWS, MAX_USERS, simple, within
from recgym.data.ratings import stars_in
from recgym.data.table import Table, per_row
from recgym.data.times import times_in
from recgym.utils.checks import InputError

_AGREEMENT = 0.9  # of a log's rows with their item's first, for a column beside reviews to describe items
_NOBODY = ("", "NULL", "null", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "None", "\\N", "(not set)")
_NO = ("0", "0.0", "false", "no")
_WHOLE_NUMBER = r"(0|[1-9]\d{0,17})(\.0)?"


class Log(NamedTuple):
    """Sorted by user and then by time, with one row to a user and item."""

    user_ids: pd.Index
    item_ids: pd.Index
    users: np.ndarray
    items: np.ndarray
    ratings: np.ndarray
    times: np.ndarray
    reviews: np.ndarray | None


def checked_log(log: Table) -> Log:
    log.require("user", "item", *(role for role in ("rating", "time", "review") if log.options.get(role)))
    within(log.source, len(log.frame), MAX_ROWS, "rows")
    if "click" in log and "rating" not in log:
        codes, texts = log.texts("click")
        log.drop(per_row(texts.str.lower().isin(_NO), codes, False), "shown but not clicked")
    log.use("click", None if "rating" in log else log.places.get("click"))
    if log["user"].dtype == "str" == log["item"].dtype:
        log.drop(((log["user"] == log["user"].name) & (log["item"] == log["item"].name)).to_numpy(), "the header again")
    (users, user_ids), (items, item_ids) = _ids(log, "user"), _ids(log, "item")
    if (unusable := (users < 0) | (items < 0)).any():
        log.drop(unusable, "no user or no item")
        (users, user_ids), (items, item_ids) = _ids(log, "user"), _ids(log, "item")
    if not len(users):
        raise InputError(f"{log.source} has no rows with a user and an item")
    within(log.source, len(user_ids), MAX_USERS, "users")
    within(log.source, len(item_ids), MAX_ITEMS, "items")
    ratings, times = stars_in(log), times_in(log)
    for role in ("rating", "time"):
        if role not in log and role not in log.options and log.unused:
            others = ", ".join(log.unused)[:200]
            log.reading.notes.append(f"No column is read as the {role}. If one of {others} is it, give {role}=NAME.")

    order = np.lexsort((np.nan_to_num(times, nan=-np.inf), users))
    repeated = pd.Series(users[order] * len(item_ids) + items[order]).duplicated(keep="last").to_numpy()
    log.reading.drop(repeated.sum(), "a later row has the same user and item")
    order = order[~repeated]
    reviews = log["review"].to_numpy(object)[order] if "review" in log else None
    return Log(user_ids, item_ids, users[order], items[order], ratings[order].astype(np.float32), times[order], reviews)


def catalogue(log: Table, logged: pd.Index, items: Table | None) -> tuple[pd.Index, pd.DataFrame]:
    """The log's item ids, and what is known of them and of any other items in their table, sorted by id."""
    own = Table("items in a log", log.frame, log.options, log.reading)
    for role in ("title", "year", "genres"):
        if items is not None and role in items:
            own.use(role, None)
        elif log.options.get(role) and role not in own:
            (own if items is None else items).require(role)
    facts = _described_in_log(log, own, logged)
    if items is None:
        return logged, facts
    logged, listed = _described(items, "item", logged, log["item"].name)
    within(items.source, len(ids := listed.index.union(logged).sort_values()), MAX_ITEMS, "items")
    return logged, listed.reindex(ids).combine_first(facts.set_axis(logged).reindex(ids))


def demographics(log: Table, user_ids: pd.Index, users: Table | None) -> pd.DataFrame:
    if users is None:
        return pd.DataFrame(index=user_ids)
    logged, facts = _described(users, "user", user_ids, log["user"].name)
    return facts.reindex(logged)


def _described(table: Table, key: str, logged: pd.Index, called: object) -> tuple[pd.Index, pd.DataFrame]:
    """The logged ids, and a table by id under our column names. Unless both have numbers for ids, both get text.

    Of several columns of ids, the one that holds most of the logged counts; or else the one `called` as in the log.
    """
    table.require(key)

    def standing(place: int) -> tuple[float, bool, bool]:
        ids = table.frame.iloc[:, place].dropna().astype(str).str.strip().str.removesuffix(".0")
        name = simple(table.frame.columns[place])
        return logged.astype(str).isin(ids).mean(), name == simple(called), name == "id"

    table.use(key, max(table.candidates[key], key=standing))
    codes, ids = _ids(table, key)
    if (unusable := (codes < 0) | pd.Series(codes).duplicated().to_numpy()).any():
        table.drop(unusable, f"no {key}, or one that an earlier row has")
        codes = codes[~unusable]
    facts = pd.DataFrame({role: table[role].to_numpy(object) for role in table.places if role != key}, ids[codes])
    if ids.dtype.kind != logged.dtype.kind:
        facts.index, logged = facts.index.astype(str), logged.astype(str)
    known, column = logged.isin(facts.index), table[key].name
    if not known.any() or (known.mean() < 0.5 and simple(column) == "id" != simple(called)):
        found = f"its {column} is like {ids[0]}, and the log's {called} like {logged[0]}" if len(ids) else "it is empty"
        raise InputError(
            f"{'few' if known.any() else 'none'} of the log's {key}s are in {table.source}: {found}. "
            "Give both the same ids, or leave that table out"
        )
    if not known.all():
        missing = f"{(~known).sum():,} of the {len(known):,} {key}s"
        table.reading.notes.append(f"{missing} are not in {table.name}, such as {logged[~known][0]}.")
    return logged, facts


def _described_in_log(log: Table, own: Table, item_ids: pd.Index) -> pd.DataFrame:
    """What a log's `own` columns say of its items. A title that changes from row to row is a review's."""
    facts, codes = pd.DataFrame(index=item_ids), _ids(log, "item")[0] if own.places else None
    for role in list(own.places):
        texts = pd.Series(pd.factorize(own[role].astype(str).str.strip())[0])
        agreeing = (texts == texts.where(texts >= 0).groupby(codes).transform("first"))[texts >= 0]
        of_reviews = "asin" in simple(log["item"].name) and simple(own[role].name) == "title"
        if role in log.options or (agreeing.mean() > (_AGREEMENT if "review" in log else 0.5) and not of_reviews):
            facts[role] = own[role].groupby(codes).first().to_numpy(object)
        else:
            own.use(role, None)
    if "title" not in facts and item_ids.dtype.kind != "i" and item_ids.str.contains(" ").any():
        facts["title"] = item_ids  # names in place of ids
    return facts


def _ids(table: Table, role: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the sorted ids, or -1, and those: whole numbers, or else text.

    Where `attrs["untyped"]` is set, plain whole numbers in text count too, so that all formats give one data set.
    """
    codes, values = table.distinct(role)
    if values.dtype.kind == "f" and (values % 1 == 0).all():  # an empty row makes pandas read whole ids as floats
        table.refuse(role, per_row(values.abs() > 2**53, codes, False), "an id that kept all its digits")
        values = values.astype(np.int64)
    if values.dtype.kind != "i":
        values = values.astype(str).str.strip()
        rounded = per_row(values.str.fullmatch(r"\d[.,]\d+E\+\d+"), codes, False)
        table.refuse(role, rounded, "an id", "A spreadsheet has rounded it; export the column as text")
        values = values.mask(values.isin(_NOBODY))
        if table.frame.attrs.get("untyped") and values.dropna().str.fullmatch(_WHOLE_NUMBER).all():
            values = values.str.removesuffix(".0").astype("Int64")
    places, ids = pd.factorize(values, sort=True)
    return per_row(places, codes, -1).astype(np.int64), ids.astype(np.int64) if ids.dtype.kind == "i" else ids
