"""The reader of the sequence format in which LLaRA and AFL released their splits, as tab-separated text."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.columns import Options
from recgym.data.dataset import Dataset
from recgym.data.delimited import read_table
from recgym.data.files import file_in, files_like, numbered_lines
from recgym.utils.checks import InputError

NAMES = "id2name.txt"
_SIMULATION_USERS = "ab_test.jsonl"
_FILES = {"training": "train", "calibration": "val", "evaluation": "test"}


def read_sequences(folder: Path, options: Options) -> Dataset:
    """Users are called `train-0`, `val-0`, `test-0` and so on, and keep the group that their file gives them."""
    titles = _titles(file_in(folder, NAMES))
    users: dict[str, tuple[str, list[int]]] = {}
    for group, stem in _FILES.items():
        paths = files_like(folder, f"{stem}*.tsv")
        if len(paths) != 1:
            raise InputError(f"{folder} must hold one file {stem}*.tsv, as text, beside {NAMES}; it has {len(paths)}")
        windows = list(_windows(paths[0], titles))
        histories = _joined(paths[0], windows) if group == "training" else windows
        users |= {f"{stem}-{n}": (group, items) for n, items in enumerate(histories)}
    if (path := folder / _SIMULATION_USERS).is_file():
        users |= {f"simulation-{n}": ("simulation", items) for n, items in enumerate(_simulation_users(path, titles))}

    log = pd.DataFrame([(user, item) for user, (_, items) in users.items() for item in items], columns=["user", "item"])
    dataset = Dataset.from_frames(log, pd.DataFrame(titles.items(), columns=["item", "title"]), **options)
    return replace(dataset, groups=np.array([users[user][0] for user in dataset.user_ids]))


def _titles(path: Path) -> dict[int, str]:
    titles: dict[int, str] = {}
    for line, text in numbered_lines(path):
        item, separator, title = text.partition("::")
        if not separator or not item.strip().isdecimal() or int(item) in titles:
            raise InputError(f"{path}, line {line}: expected id::name with a new whole number as id, found {text!r}")
        titles[int(item)] = title
    if not titles:
        raise InputError(f"{path} is empty; expected lines of id::name")
    return titles


def _windows(path: Path, titles: dict[int, str]) -> Iterator[list[int]]:
    """A row is some items, padded with one past the last id, and the item after them."""
    padding = max(titles) + 1
    table = read_table(path, "\t", ["seq", "len_seq", "next"], ["seq"], quotes=True)
    for line, window, length, following in table.fillna("").itertuples():
        given = [word for word in re.findall(r"[^\s,\[\]]+", window) if word != str(padding)]
        if max(len(given), 1) != max(length, 1):  # a history's first row has padding alone, and counts it as 1
            raise InputError(f"{path}, line {line}: expected {length:g} items padded with {padding}, found {window!r}")
        yield _items(path, line, [*given, f"{following:.15g}"], titles)


def _joined(path: Path, windows: list[list[int]]) -> list[list[int]]:
    """The histories that consecutive rows slide along."""
    histories: list[list[int]] = []
    for *before, item in windows:
        if before and histories and histories[-1][-len(before) :] == before:
            histories[-1].append(item)
        else:
            histories.append([*before, item])
    endings = {tuple(items) for window in windows for items in (window, window[1:])}
    strays = sum(tuple(window[:-1]) in endings for window in windows if window[:-1]) - (len(windows) - len(histories))
    if strays > len(windows) / 2:
        raise InputError(f"most rows of {path} continue another that is not right above them; restore their order")
    return histories


def _simulation_users(path: Path, titles: dict[int, str]) -> Iterator[list[int]]:
    """Each history ends in the sample that the authors asked about."""
    for line, text in numbered_lines(path):
        try:
            user = json.loads(text)
            words = [str(item) for item in user["full_list"] + user["artist_list"]]
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path}, line {line}: expected JSON with the lists full_list and artist_list") from error
        yield _items(path, line, words, titles)


def _items(path: Path, line: int, words: list[str], titles: dict[int, str]) -> list[int]:
    for word in words:
        if not word.isdecimal() or int(word) not in titles:
            raise InputError(f"{path}, line {line}: expected ids from {NAMES}, found {word!r}")
    return list(map(int, words))
