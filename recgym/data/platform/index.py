"""Writing a platform's database, from the challenge's three files or from a `Dataset`."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from recgym.data.dataset import Dataset
from recgym.data.files import files_like, json_lines
from recgym.data.platform.records import Record, stars_of, time_of
from recgym.utils.checks import InputError

VERSION = 1
TABLES = ("user", "item", "review")
Rows = dict[str, Iterable[tuple]]  # by table

_SCHEMA = """
    PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;
    CREATE TABLE user (id TEXT, record TEXT);
    CREATE TABLE item (id TEXT, record TEXT);
    CREATE TABLE review (id TEXT, user TEXT, item TEXT, stars REAL, time REAL, record TEXT);
"""
# The index by user holds all but the text, so that the log is read without touching the records.
_INDEXES = f"""
    CREATE INDEX user_id ON user (id); CREATE INDEX item_id ON item (id); CREATE INDEX review_id ON review (id);
    CREATE INDEX by_user ON review (user, item, stars, time); CREATE INDEX by_item ON review (item, user, stars);
    PRAGMA user_version = {VERSION};
"""


def write(rows: Rows, path: Path) -> None:
    """Rows stream through, so memory does not grow with the files."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.executescript(_SCHEMA)
            for table, width in zip(TABLES, (2, 2, 6), strict=True):
                database.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", rows[table])
            database.executescript(_INDEXES)
    except sqlite3.OperationalError as error:
        raise InputError(f"cannot write the index in {path.parent} ({error}); set RECGYM_CACHE elsewhere") from error


def files_in(folder: Path) -> dict[str, Path]:
    found = {table: files_like(folder, f"{table}.json") for table in TABLES}
    if missing := [f"{table}.json" for table in TABLES if not found[table]]:
        raise InputError(f"{folder} has no {' or '.join(missing)}; a platform has user.json, item.json and review.json")
    return {table: paths[0] for table, paths in found.items()}


def rows_of_files(files: dict[str, Path]) -> Rows:
    numbered = {
        "user": json_lines(files["user"], "a user with a user_id", lambda user, line: (str(user["user_id"]), line)),
        "item": json_lines(files["item"], "an item with an item_id", lambda item, line: (str(item["item_id"]), line)),
        "review": json_lines(
            files["review"], "a review with review_id, user_id, item_id and any date in ISO form", _review_row
        ),
    }
    return {table: (row for _, row in rows) for table, rows in numbered.items()}


def rows_of_dataset(dataset: Dataset) -> Rows:
    user_ids, item_ids, catalog = list(map(str, dataset.user_ids)), list(map(str, dataset.item_ids)), dataset.catalog
    users = ({"user_id": name, **dataset.attributes(user)} for user, name in enumerate(user_ids))
    items = (
        {"item_id": name, "title": catalog.titles[item], "categories": catalog.genres_of(item)}
        | ({} if np.isnan(catalog.years[item]) else {"year": int(catalog.years[item])})
        for item, name in enumerate(item_ids)
    )
    return {
        "user": ((user["user_id"], _line(user)) for user in users),
        "item": ((item["item_id"], _line(item)) for item in items),
        "review": (_review_row(review, _line(review)) for review in _reviews(dataset, user_ids, item_ids)),
    }


def _reviews(dataset: Dataset, user_ids: list[str], item_ids: list[str]) -> Iterator[Record]:
    rows = dataset.rows
    texts = [""] * len(rows) if rows.reviews is None else rows.reviews
    columns = (values.tolist() for values in (rows.users, rows.items, rows.ratings, dataset.times))
    for user, item, stars, time, text in zip(*columns, texts, strict=True):
        review = {
            "review_id": f"{user_ids[user]}:{item_ids[item]}",
            "user_id": user_ids[user],
            "item_id": item_ids[item],
        }
        numbers = {name: value if value == value else None for name, value in (("stars", stars), ("timestamp", time))}
        yield review | numbers | {"text": text if isinstance(text, str) else ""}


def _line(record: Record) -> str:
    return json.dumps(record | {"source": "dataset"})


def _review_row(review: Record, line: str) -> tuple:
    return (
        str(review["review_id"]),
        str(review["user_id"]),
        str(review["item_id"]),
        stars_of(review),
        time_of(review),
        line,
    )
