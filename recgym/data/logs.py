"""Anyone's log: a table of interactions, and tables of items and users beside it, told apart by their columns."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.columns import Options, recognise, simple
from recgym.data.dataset import Dataset
from recgym.data.files import files_like, plain_name, visible
from recgym.data.formats import SUFFIXES, TableFile
from recgym.utils.checks import InputError

_LOG_NAMES = re.compile(r"(ratings?|interactions?|reviews?|events?|log)\.\w+")
_WHOLE_NUMBER = r"(0|[1-9]\d{0,17})(\.0)?"


def read_log(path: Path, options: Options) -> Dataset:
    """From a file or a folder. Beside a file, only MovieLens's and Amazon's item tables are looked for."""
    if path.is_dir():
        paths = [file for file in visible(path) if file.is_file() and plain_name(file).endswith(SUFFIXES)]
    else:
        category = re.sub(r"^reviews_|(_5)?\.jsonl?$", "", plain_name(path))
        beside = "movies.csv" if plain_name(path) == "ratings.csv" else f"meta_{category}.json*"
        paths = [path, *files_like(path.parent, beside)]
    files = [TableFile.at(file, options) for file in paths if not file.name.lower().startswith(("readme", "licen"))]
    kinds = {file: _kind(file, strict=len(files) == 1) for file in files}
    log_file = _one(path, "interactions", kinds) if path.is_dir() else TableFile.at(path, options)
    log_file = log_file or (files[0] if len(files) == 1 else None)
    if log_file is None:
        raise InputError(
            f"{path} holds no table with columns for the user and the item, and is in no published layout. "
            "Give the file itself, or name its columns with the options user=NAME and item=NAME"
        )
    options, log = dict(options), _numbered(log_file.read("interactions", "items in a log"), "interactions", options)
    item_file = TableFile.at(Path(options.pop("items")).expanduser(), options) if "items" in options else None
    item_file, user_file = item_file or _one(path, "items", kinds), _one(path, "users", kinds)
    items = None if item_file is None else _numbered(item_file.read("items"), "items", options)
    users = None if user_file is None else _numbered(user_file.read("users"), "users", options)
    if items is not None:
        items = _amazon_products(items, log, options)
    dataset = Dataset.from_frames(log, items, users, **options)
    if unread := [file.name for file in paths if file.name not in dataset.reading.columns]:
        dataset.reading.notes.append(f"Not read: {', '.join(unread)}.")
    return dataset


def _kind(file: TableFile, strict: bool) -> str | None:
    """A file that may be the log or its items must open; notes and the like need not."""
    with suppress(*[] if strict or not plain_name(file.path).endswith((".txt", ".dat", ".json")) else [InputError]):
        if {"user", "item"} <= file.roles("interactions").keys():
            return "interactions"
        for kind, key in (("items", "item"), ("users", "user")):
            if (
                key in (roles := file.roles(kind))
                and roles.keys() - {key}
                and (kind == "users" or "user" not in file.roles("interactions"))
            ):
                return kind
    return None


def _one(path: Path, kind: str, kinds: dict[TableFile, str | None]) -> TableFile | None:
    found = [file for file in kinds if kinds[file] == kind]
    usual = [file for file in found if _LOG_NAMES.fullmatch(plain_name(file.path))]
    if len(found := usual or found) > 1:
        remedy = {"interactions": "give one of them", "items": "name one with the option items=FILE"}
        names = ", ".join(file.path.name for file in found)
        raise InputError(f"{path} holds several tables of {kind} ({names}); {remedy.get(kind, 'keep one')}")
    return found[0] if found else None


def _numbered(frame: pd.DataFrame, kind: str, options: Options) -> pd.DataFrame:
    """Ids that are all plain whole numbers become numbers, so that every format gives the same data set."""
    roles = recognise(kind, frame.columns, options)
    for place in {roles[role] for role in ("user", "item") if role in roles}:
        with suppress(TypeError):  # cells that hold lists are refused later
            codes, values = pd.factorize(frame.iloc[:, place])
            texts = pd.Index(np.asarray(values)).astype(str).str.strip()
            if texts.str.fullmatch(_WHOLE_NUMBER).all():
                numbers = pd.array(texts.str.removesuffix(".0").astype(np.int64), "Int64")
                frame.isetitem(place, numbers.take(codes, allow_fill=True))
    return frame


def _amazon_products(items: pd.DataFrame, log: pd.DataFrame, options: Options) -> pd.DataFrame:
    """Amazon describes far more products than it has reviews of, and their first category is the whole data set's."""
    own, logged = recognise("items", items.columns, options), recognise("interactions", log.columns, options)
    if "item" not in own or "item" not in logged or "asin" not in simple(items.columns[own["item"]]):
        return items
    reviewed = items.iloc[:, own["item"]].astype(str).isin(log.iloc[:, logged["item"]].astype(str))
    items = items[reviewed].copy() if reviewed.any() else items
    if "genres" in own:
        items.isetitem(own["genres"], items.iloc[:, own["genres"]].map(_subcategories))
    return items


def _subcategories(path: object) -> object:
    """2014's products have several paths."""
    if not isinstance(path, list):
        return path
    return _subcategories(path[0]) if path and isinstance(path[0], list) else path[1:]
