"""Anyone's log: a table of interactions, and tables of items and users beside it, told apart by their columns."""

import os
import re
from pathlib import Path

import pandas as pd

from recgym.data.columns import Options, recognise, simple
from recgym.data.dataset import Dataset
from recgym.data.files import files_like, plain_name, visible
from recgym.data.formats import TableFile, is_table
from recgym.utils.checks import InputError

_NOTES = re.compile("readme|licen[cs]e")
_LOG_NAMES = re.compile(r"(ratings?|interactions?|reviews?|events?|log)\.\w+")


def read_log(path: Path, options: Options, item_file: str | os.PathLike[str] | None = None) -> Dataset:
    """From a file or a folder. Beside a file, only MovieLens's and Amazon's item tables are looked for."""
    if is_table(path) or path.is_file():
        category = re.sub(r"^reviews_|(_5)?\.jsonl?$", "", plain_name(path))
        beside = "movies.csv" if plain_name(path) == "ratings.csv" else f"meta_{category}.json*"
        paths = [path, *files_like(path.parent, beside)]
    else:
        paths = [file for file in visible(path) if is_table(file) and not _NOTES.match(plain_name(file))]
    files = [TableFile.at(file, options) for file in paths]
    kinds = {file: _kind(file) for file in files}
    found = {kind: _one(path, kind, kinds) for kind in ("interactions", "users", *["items"] * (item_file is None))}
    if len(files) == 1 or paths[:1] == [path]:
        found = {kind: file for kind, file in found.items() if file is not files[0]} | {"interactions": files[0]}
    if found["interactions"] is None:
        faults = "".join(f"; {kind}" for kind in kinds.values() if isinstance(kind, InputError))
        raise InputError(
            f"{path} holds no table with columns for the user and the item, and is in no published layout{faults}. "
            "Give the file itself, or name its columns with the options user=NAME and item=NAME"
        )
    if item_file is not None:
        found["items"] = TableFile.at(Path(item_file).expanduser(), options)
    frames = {
        kind: file.read(kind, *["items in a log"] * (kind == "interactions")) for kind, file in found.items() if file
    }
    for frame in frames.values():
        frame.attrs["untyped"] = True
    if "items" in frames:
        frames["items"] = _amazon_products(frames["items"], frames["interactions"], options)
    dataset = Dataset.from_frames(**frames, **options)
    for file in (file for file in files if file not in found.values()):
        why = kinds[file] if isinstance(kinds[file], InputError) else "it is not needed, or its columns are not known"
        dataset.reading.notes.append(f"{file.path.name} is not read: {why}.")
    return dataset


def _kind(file: TableFile) -> str | InputError | None:
    """Or why it cannot be opened."""
    try:
        logged, items, users = map(file.roles, ("interactions", "items", "users"))
    except InputError as error:
        return error
    if "user" in logged and "item" in logged:
        return "interactions"
    if "user" not in logged and "item" in items and len(items) > 1:
        return "items"
    return "users" if "user" in users and len(users) > 1 else None


def _one(path: Path, kind: str, kinds: dict[TableFile, str | InputError | None]) -> TableFile | None:
    found = [file for file in kinds if kinds[file] == kind]
    usual = [file for file in found if _LOG_NAMES.fullmatch(plain_name(file.path))]
    if len(found := usual or found) > 1:
        remedy = {"interactions": "join them, or give one", "items": "name one with the option items=FILE"}
        names = ", ".join(file.path.name for file in found)
        raise InputError(f"{path} holds several tables of {kind} ({names}); {remedy.get(kind, 'keep one')}")
    return found[0] if found else None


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
