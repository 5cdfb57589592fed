"""Users' tables as the parts that a `Dataset` is built from."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from recgym.data.columns import MAX_ITEMS, MAX_ROWS, MAX_USERS, simple
from recgym.data.ratings import stars_in
from recgym.data.table import Table, per_row
from recgym.data.times import times_in
from recgym.utils.checks import InputError

_AGREEMENT = 0.9  # of a log's rows with their item's first, for a column to describe items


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
    _within(log, len(log.frame), MAX_ROWS, "rows")
    (users, user_ids), (items, item_ids) = _ids(log, "user"), _ids(log, "item")
    headings = [
        per_row(ids == log[role].name, codes, False)
        for role, codes, ids in (("user", users, user_ids), ("item", items, item_ids))
    ]
    for unusable, reason in (
        ((users < 0) | (items < 0), "no user or no item"),
        (np.all(headings, 0), "the header again"),
    ):
        if unusable.any():
            log.drop(unusable, reason)
            return checked_log(log)
    if not len(users):
        raise InputError(f"{log.source} has no rows with a user and an item")
    _within(log, len(user_ids), MAX_USERS, "users")
    _within(log, len(item_ids), MAX_ITEMS, "items")
    ratings, times = stars_in(log), times_in(log)

    order = np.lexsort((np.nan_to_num(times, nan=-np.inf), users))
    repeated = pd.Series(users[order] * len(item_ids) + items[order]).duplicated(keep="last").to_numpy()
    log.reading.drop(repeated.sum(), "a later row has the same user and item")
    order = order[~repeated]
    reviews = log["review"].to_numpy(object)[order] if "review" in log else None
    return Log(user_ids, item_ids, users[order], items[order], ratings[order].astype(np.float32), times[order], reviews)


def catalogue(log: Table, logged: pd.Index, items: Table | None) -> tuple[pd.Index, pd.DataFrame]:
    """The log's item ids, and what is known of them and of any other items in their table, sorted by id."""
    if items is None:
        return logged, _described_in_log(log, logged)
    items.require(*(role for role in ("title", "year", "genres") if items.options.get(role)))
    logged, facts = _described(items, "item", logged)
    _within(items, len(ids := facts.index.union(logged).sort_values()), MAX_ITEMS, "items")
    return logged, facts.reindex(ids)


def demographics(users: Table | None, user_ids: pd.Index) -> pd.DataFrame:
    if users is None:
        return pd.DataFrame(index=user_ids)
    logged, facts = _described(users, "user", user_ids)
    return facts.reindex(logged)


def _described(table: Table, key: str, logged: pd.Index) -> tuple[pd.Index, pd.DataFrame]:
    """The logged ids, and a table by id under our column names. Unless both have numbers for ids, both get text."""
    table.require(key)
    codes, ids = _ids(table, key)
    if (unusable := (codes < 0) | pd.Series(codes).duplicated().to_numpy()).any():
        table.drop(unusable, f"no {key}, or one that an earlier row has")
        codes = codes[~unusable]
    facts = pd.DataFrame({role: table[role].to_numpy(object) for role in table.places if role != key}, ids[codes])
    if ids.dtype.kind != logged.dtype.kind:
        facts.index, logged = facts.index.astype(str), logged.astype(str)
    if not (known := logged.isin(facts.index)).any():
        found = f"its ids are like {ids[0]}, and the log's like {logged[0]}" if len(ids) else "it has no rows"
        raise InputError(f"no {key} in {table.source} occurs in the interactions: {found}")
    if not known.all():
        table.reading.notes.append(
            f"{(~known).sum():,} of the {key}s are not in {table.name}, such as {logged[~known][0]}."
        )
    return logged, facts


def _described_in_log(log: Table, item_ids: pd.Index) -> pd.DataFrame:
    """What a log's own columns say of its items. A title that changes from row to row is a review's."""
    own = Table("items in a log", log.frame, log.options, log.reading)
    own.require(*(role for role in ("title", "year", "genres") if log.options.get(role)))
    facts, codes = pd.DataFrame(index=item_ids), _ids(log, "item")[0] if own.places else None
    for role in own.places:
        firsts = own[role].groupby(codes).first()
        texts = pd.factorize(own[role].astype(str) if own[role].dtype == object else own[role])[0]
        agreeing = (texts == pd.Series(texts).where(texts >= 0).groupby(codes).first().to_numpy()[codes])[texts >= 0]
        of_reviews = "asin" in simple(log["item"].name) and simple(own[role].name) == "title"
        if role in log.options or (len(agreeing) and agreeing.mean() >= _AGREEMENT and not of_reviews):
            facts[role] = firsts.to_numpy(object)
        elif own.places[role] != log.places["item"]:
            log.reading.columns[log.name][str(own[role].name)] = ""
    if "title" not in facts and item_ids.dtype.kind != "i" and item_ids.str.contains(" ").any():
        facts["title"] = item_ids  # names in place of ids
    return facts


def _ids(table: Table, role: str) -> tuple[np.ndarray, pd.Index]:
    """Each row's place among the sorted ids, or -1, and those: whole numbers, or else text."""
    codes, values = table.distinct(role)
    if values.dtype.kind == "f" and (values % 1 == 0).all():  # an empty row makes pandas read whole ids as floats
        table.refuse(role, per_row(values.abs() > 2**53, codes, False), "an id that kept all its digits")
        values = values.astype(np.int64)
    if values.dtype.kind != "i":
        values = values.astype(str).str.strip()
        rounded = per_row(values.str.fullmatch(r"\d[.,]\d+E\+\d+"), codes, False)
        table.refuse(role, rounded, "an id", "A spreadsheet has rounded it; export the column as text")
        values = values.mask(values == "")
    places, ids = pd.factorize(values, sort=True)
    return per_row(places, codes, -1).astype(np.int64), ids


def _within(log: Table, count: int, limit: int, things: str) -> None:
    if count > limit:
        raise InputError(f"{log.source} has {count:,} {things}, and the limit is {limit:,}; give a part of it")
