"""The reader of the McAuley Lab's Steam reviews, in both versions."""

from pathlib import Path
from typing import Any

import pandas as pd

from recgym.data.columns import Options
from recgym.data.dataset import Dataset
from recgym.data.files import files_like, json_lines
from recgym.data.formats import TableFile

REVIEWS = ("steam_reviews.json", "steam_new.json", "australian_user_reviews.json")
_COLUMNS = ["user", "item", "recommend", "date", "review"]


def read_steam(folder: Path, options: Options) -> Dataset:
    path = next(found for name in REVIEWS for found in files_like(folder, name))
    rows = [(line, *row) for line, own in json_lines(path, "a Steam review", _reviews) for row in own]
    log = pd.DataFrame(rows, columns=["line", *_COLUMNS]).set_index("line")
    log.attrs["file"] = path
    games = [TableFile.at(found, {}).read("items") for found in files_like(folder, "*steam_games.json")]
    return Dataset.from_frames(log, *games[:1], **{"noun": "game", **options})


def _reviews(record: dict[str, Any], line: str) -> list[tuple]:
    """Version 2 has a review to a line, and no user_id in most. Version 1 has a user to a line."""
    if "reviews" not in record:
        return [(record["username"], record["product_id"], None, record.get("date"), record.get("text"))]
    return [
        (record["user_id"], review["item_id"], review.get("recommend"), _posted(review["posted"]), review["review"])
        for review in record["reviews"]
    ]


def _posted(text: str) -> str:
    """Steam leaves out the current year. The latest that the data names is 2015."""
    date = text.removeprefix("Posted ").rstrip(".")
    return date if "," in date else f"{date}, 2016"
