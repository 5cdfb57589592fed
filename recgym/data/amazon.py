"""The reader of the McAuley Lab's Amazon reviews of 2014 and 2018, with their metadata."""

from pathlib import Path
from typing import Any

import pandas as pd

from recgym.data.catalog import without_html
from recgym.data.dataset import Dataset
from recgym.data.delimited import files_like, json_lines
from recgym.utils.checks import InputError

REVIEWS = "*.json*"
_METADATA = "meta_*.json*"
_FIELDS = {"user": "reviewerID", "item": "asin", "rating": "overall", "time": "unixReviewTime"}


def read_amazon(folder: Path) -> Dataset:
    """One category: a file of reviews and, for titles and categories, its `meta_` file. Either may be gzipped."""
    metadata = files_like(folder, _METADATA)
    reviews = [path for path in files_like(folder, REVIEWS) if path not in metadata]
    if len(reviews) != 1 or len(metadata) > 1:
        names = ", ".join(path.name for path in reviews + metadata)
        raise InputError(f"{folder} must hold one Amazon category's reviews and at most its meta_ file; it has {names}")
    expected = f"an Amazon review with {', '.join(_FIELDS.values())}"
    log = pd.DataFrame(json_lines(reviews[0], expected, _review), columns=[*_FIELDS, "review"])
    items = None
    if metadata:
        products = json_lines(metadata[0], "an Amazon product with an asin", _product)
        items = pd.DataFrame(products, columns=["item", "title", "genres"]).drop_duplicates("item")
        items = items[items["item"].isin(log["item"])]
        if items.empty:
            raise InputError(f"{metadata[0]} describes none of the products in {reviews[0].name}")
    return Dataset.from_frames(log, items).called("product")


def _review(record: dict[str, Any], line: str) -> tuple:
    return *(record[field] for field in _FIELDS.values()), record.get("reviewText")


def _product(record: dict[str, Any], line: str) -> tuple:
    """The first of a path of categories is the whole data set's. 2014's products have several paths."""
    path = record.get("category") or (record.get("categories") or [[]])[0]
    return record["asin"], without_html(record.get("title") or ""), list(map(without_html, path[1:]))
