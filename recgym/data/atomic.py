"""The reader of RecBole's atomic files, in which AgentCF released its samples."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.columns import Options, recognise
from recgym.data.dataset import Dataset
from recgym.data.files import files_like, numbered_lines
from recgym.data.formats import TableFile
from recgym.data.interactions import EMPTY
from recgym.utils.checks import InputError

INTERACTIONS = "*.inter"
_STAGES = ("train", "valid", "test")


def read_atomic(folder: Path, options: Options) -> Dataset:
    """One `.inter` file or a train, valid and test one; optionally `.item` and `.user`, and candidates in `.random`."""
    log, lists = _log(folder, options), _lists(folder)
    items, users = (_described(folder, kind, options) for kind in ("item", "user"))
    if items is None:
        items = pd.DataFrame({"item": pd.Series([], dtype=str)})
    logged = log.iloc[:, recognise("interactions", log.columns, options)["item"]].dropna().unique()
    items = _only(items, {*map(str.strip, logged), *(item for listed in lists.values() for item in listed)}, options)
    dataset = Dataset.from_frames(log, items, users, **options)
    if not lists:
        return dataset
    if missing := [user for user in dataset.user_ids if user not in lists]:
        raise InputError(f"{_optional(folder, '*.random')} has no candidates for user {missing[0]}")
    candidates = np.full((len(dataset.user_ids), max(map(len, lists.values()))), EMPTY)
    for row, user in zip(candidates, dataset.user_ids, strict=True):
        row[: len(lists[user])] = list(map(dataset.item_index, lists[user]))
    return replace(dataset, candidates=candidates)


def _log(folder: Path, options: Options) -> pd.DataFrame:
    paths = files_like(folder, INTERACTIONS)
    if len(paths) > 1:
        staged = [files_like(folder, f"*.{stage}.inter") for stage in _STAGES]
        if any(len(found) != 1 for found in staged):
            names = ", ".join(path.name for path in paths)
            raise InputError(f"{folder} must hold one .inter file, or a .train, .valid and .test one; it has {names}")
        paths = [found[0] for found in staged]
    parts = []
    for file in (TableFile.at(path, options) for path in paths):
        if not {"user", "item"} <= file.roles("interactions").keys():
            found = ", ".join(file.names)[:200]
            raise InputError(f"{file.path}: expected a header with user_id:token and item_id:token, found {found!r}")
        parts.append(file.read("interactions", "sequences"))
    log = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
    roles = recognise("interactions", log.columns, options) | recognise("sequences", log.columns, options)
    if "before" not in roles:
        return log
    # A row repeats the history before it. Of repeats the last counts, which leaves the test row's order.
    user, before, item = (log.iloc[:, roles[role]].astype(object).fillna("") for role in ("user", "before", "item"))
    log = pd.DataFrame({"user": user, "item": (before + " " + item).str.split()}).explode("item")
    log = log.assign(time=np.arange(len(log))).drop_duplicates(["user", "item"], keep="last")
    taken = user.name, before.name, item.name
    log.attrs = {"file": paths[-1], "columns": [name for name in file.names if name not in taken]}
    return log


def _described(folder: Path, kind: str, options: Options) -> pd.DataFrame | None:
    path = _optional(folder, f"*.{kind}")
    return None if path is None else TableFile.at(path, options).read(f"{kind}s")


def _only(items: pd.DataFrame, wanted: set[str], options: Options) -> pd.DataFrame:
    """A row for each wanted item and no other. RecBole sets genres apart by spaces, unless they hold spaces."""
    roles = recognise("items", items.columns, options)
    ids = items.iloc[:, roles["item"]].astype(str).str.strip() if "item" in roles else None
    if ids is None or (len(ids) and not ids.isin(wanted).any()):
        raise InputError(f"no item_id in {items.attrs['file']} occurs in the interactions")
    kept = items.astype(object).set_axis(ids)[~ids.duplicated().to_numpy()].reindex(sorted(wanted))
    kept.isetitem(roles["item"], kept.index)
    if "genres" in roles and not (cells := kept.iloc[:, roles["genres"]].fillna("")).str.contains("[;|,]").any():
        kept.isetitem(roles["genres"], cells.str.split())
    return kept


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
