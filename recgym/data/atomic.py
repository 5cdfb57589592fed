"""The reader of RecBole's atomic files, in which AgentCF released its samples."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.catalog import without_html
from recgym.data.dataset import Dataset
from recgym.data.delimited import files_like, numbered_lines, read_table, read_text
from recgym.data.interactions import EMPTY
from recgym.utils.checks import InputError

INTERACTIONS = "*.inter"
_STAGES = ("train", "valid", "test")
# Ours, and the fields that may hold them.
_LOG = {"user": ["user_id"], "item": ["item_id"], "before": ["item_id_list"], "rating": ["rating"]}
_LOG |= {"time": ["timestamp"]}
_ITEMS = {"item": ["item_id"], "title": ["title", "movie_title", "item_name", "name"], "year": ["release_year"]}
_ITEMS |= {"genres": ["category", "categories", "genre", "genres", "class"]}


def read_atomic(folder: Path) -> Dataset:
    """One `.inter` file or a train, valid and test one; optionally an `.item` file, and candidates in a `.random`."""
    log, lists = _log(folder), _lists(folder)
    wanted = {*log["item"], *(item for items in lists.values() for item in items)}
    items = pd.DataFrame({"item": sorted(wanted)})
    if (path := _optional(folder, "*.item")) is not None:
        described = _fields(path, _ITEMS, ["item"], _ITEMS).dropna(subset="item").drop_duplicates("item")
        if not described["item"].isin(wanted).any():
            raise InputError(f"no item_id in {path} occurs in the interactions")
        items = _cleaned(items.merge(described, how="left"))
    dataset = Dataset.from_frames(log, items)
    if not lists:
        return dataset
    if missing := [user for user in dataset.user_ids if user not in lists]:
        raise InputError(f"{_optional(folder, '*.random')} has no candidates for user {missing[0]}")
    candidates = np.full((len(dataset.user_ids), max(map(len, lists.values()))), EMPTY)
    for row, user in zip(candidates, dataset.user_ids, strict=True):
        row[: len(lists[user])] = list(map(dataset.item_index, lists[user]))
    return replace(dataset, candidates=candidates)


def _log(folder: Path) -> pd.DataFrame:
    paths = files_like(folder, INTERACTIONS)
    if len(paths) > 1:
        staged = [files_like(folder, f"*.{stage}.inter") for stage in _STAGES]
        if any(len(found) != 1 for found in staged):
            names = ", ".join(path.name for path in paths)
            raise InputError(f"{folder} must hold one .inter file, or a .train, .valid and .test one; it has {names}")
        paths = [found[0] for found in staged]
    log = pd.concat(_fields(path, _LOG, ["user", "item"], ["user", "item", "before"]) for path in paths)
    if "before" in log:
        # A row repeats the history before it. Of repeats the last counts, which leaves the test row's order.
        sequences = (log["before"].fillna("") + " " + log["item"]).str.split()
        log = pd.DataFrame({"user": log["user"], "item": sequences}).explode("item")
    return log if "time" in log else log.assign(time=np.arange(len(log)))


def _fields(path: Path, known: dict[str, list[str]], required: list[str], texts: Collection[str]) -> pd.DataFrame:
    """The known fields under our names. A header's fields are like `user_id:token`."""
    text = read_text(path)
    header = re.search(rf"^.*\b{known[required[0]][0]}\b.*$", text, re.IGNORECASE | re.MULTILINE)
    line = header[0] if header else text.partition("\n")[0]
    separator = next((mark for mark in "\t;," if mark in line), "\t")
    fields = {field.partition(":")[0].lower(): field for field in (part.strip(' "') for part in line.split(separator))}
    found = {ours: fields[name] for ours, names in known.items() for name in reversed(names) if name in fields}
    if any(name not in found for name in required):
        expected = "<tab>".join(f"{known[name][0]}:token" for name in required)
        raise InputError(f"{path}: expected a header with {expected}, found {line[:200]!r}")
    as_text = [found[name] for name in texts if name in found]
    quoted = separator != "\t" or line.startswith('"') or '""' in text  # as CSV writers do it
    table = read_table(path, separator, list(found.values()), as_text, quoted=quoted).set_axis(list(found), axis=1)
    for name in required:
        if table[name].isna().any():
            raise InputError(f"{path}, line {table[name].isna().idxmax()}: expected an id as {found[name]}")
    return table.assign(**{name: table[name].str.strip() for name in required})


def _cleaned(items: pd.DataFrame) -> pd.DataFrame:
    if "title" in items:
        items["title"] = items["title"].map(without_html, na_action="ignore")
    if "year" in items:
        items["year"] = pd.to_numeric(items["year"], errors="coerce")  # RecBole writes "unkonwn" for none
    if "genres" in items:
        cells = items["genres"].fillna("").map(without_html)
        separator = next((mark for mark in ";|," if cells.str.contains(mark, regex=False).any()), " ")
        items["genres"] = [[genre.strip(" '") for genre in cell.split(separator)] for cell in cells]
    return items


def _lists(folder: Path) -> dict[str, list[str]]:
    """Each line is a user's id, and then those of their candidates."""
    if (path := _optional(folder, "*.random")) is None:
        return {}
    lines = (re.findall(r'[^\s;,"]+', text) for _, text in numbered_lines(path))
    return {ids[0]: list(dict.fromkeys(ids[1:])) for ids in lines if ids}


def _optional(folder: Path, pattern: str) -> Path | None:
    if len(paths := files_like(folder, pattern)) > 1:
        raise InputError(f"{folder} may hold one file {pattern}; it has {', '.join(path.name for path in paths)}")
    return paths[0] if paths else None
