"""A folder of the challenge's files as a `Dataset`. The texts stay in the database."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from recgym.data.dataset import Dataset
from recgym.data.platform.records import categories_of, title_of
from recgym.data.platform.store import Platform
from recgym.utils.checks import InputError

MARKER = "review.json*"
_CATEGORIES = 256  # the commonest become genres
_ROWS_AT_ONCE = 500_000


def read_platform(folder: Path) -> Dataset:
    platform, parts = Platform.of(folder), []
    rows = platform.stream("SELECT user, item, stars, time FROM review INDEXED BY by_user")
    while part := list(islice(rows, _ROWS_AT_ONCE)):
        kinds = {"user": "string[pyarrow]", "item": "string[pyarrow]", "rating": float, "time": float}
        parts.append(pd.DataFrame(part, columns=list(kinds)).astype(kinds))
    if not parts:
        raise InputError(f"the review.json in {folder} is empty")
    records = ((name, json.loads(line)) for name, line in platform.stream("SELECT id, record FROM item"))
    try:
        described = [(name, title_of(item), categories_of(item), item.get("type")) for name, item in records]
    except (TypeError, KeyError) as error:
        raise InputError(f"the item.json in {folder} has malformed categories or shelves ({error!r})") from error
    items = pd.DataFrame(described, columns=["item", "title", "genres", "type"]).drop_duplicates("item", keep="last")
    common = set(items["genres"].explode().value_counts().index[:_CATEGORIES])
    items["genres"] = [[genre for genre in genres if genre in common] for genres in items["genres"]]
    dataset = Dataset.from_frames(pd.concat(parts, ignore_index=True), items.astype({"item": "string[pyarrow]"}))
    nouns = items["type"].dropna().unique()
    return replace(dataset.called(str(nouns[0])) if len(nouns) == 1 else dataset, folder=folder.resolve())
