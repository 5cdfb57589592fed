"""A folder of the challenge's files as a `Dataset`. The texts stay in the database."""

import json
from dataclasses import replace
from itertools import islice
from pathlib import Path

import pandas as pd

from recgym.data.columns import Options
from recgym.data.dataset import Dataset
from recgym.data.files import files_like
from recgym.data.platform.records import categories_of, title_of
from recgym.data.platform.store import Platform
from recgym.utils.checks import InputError

_ROWS_AT_ONCE = 500_000


def is_platform(folder: Path) -> bool:
    return bool(
        files_like(folder, "review.json") and (files_like(folder, "user.json") or files_like(folder, "item.json"))
    )


def read_platform(folder: Path, options: Options) -> Dataset:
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
    log, nouns = pd.concat(parts, ignore_index=True), items.pop("type").dropna().unique()
    log.attrs["file"], items.attrs["file"] = folder / "review.json", folder / "item.json"
    usual = {"noun": str(nouns[0]) if len(nouns) == 1 else "item", "scale": (1, 5)}
    return replace(Dataset.from_frames(log, items, **usual | dict(options)), folder=folder.resolve())
