"""The challenge's folders of tasks and ground truth."""

import json
import os
import re
from pathlib import Path
from typing import Any

from recgym.data.files import files_like, read_text
from recgym.data.platform.records import Record
from recgym.utils.checks import InputError

REVIEW, RANK = "user_behavior_simulation", "recommendation"  # a task's type
CANDIDATES = 20
_MAX_TASKS = 100_000
_EXPECTED = {
    REVIEW: "user_id and item_id, and stars from 0 to 5 and a review as its ground truth",
    RANK: f"user_id and {CANDIDATES} ids as candidate_list, and one of them as its 'ground truth'",
}


def read_tasks(folder: str | os.PathLike[str]) -> list[tuple[Record, Any]]:
    """Each task and its truth, from `tasks/task_N.json` and `groundtruth/groundtruth_N.json`, in the order of N."""
    folder = Path(folder).expanduser()
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}")
    folder = folder.parent if folder.name in ("tasks", "groundtruth") else folder
    tasks, truths = _numbered(folder / "tasks", "task"), _numbered(folder / "groundtruth", "groundtruth")
    if lonely := tasks.keys() ^ truths.keys():
        raise InputError(f"{(tasks | truths)[min(lonely)]} has no counterpart: each task has one ground truth")
    return [_task(tasks[number], truths[number]) for number in sorted(tasks)]


def _numbered(folder: Path, stem: str) -> dict[int, Path]:
    paths = files_like(folder, f"{stem}_*.json") if folder.is_dir() else []
    numbered = {int(match[1]): path for path in paths if (match := re.fullmatch(r".*_(\d+)", path.stem))}
    if not 0 < len(numbered) == len(paths) <= _MAX_TASKS:
        raise InputError(f"{folder} must hold 1 to {_MAX_TASKS:,} files {stem}_N.json, each with its own number as N")
    return numbered


def _task(path: Path, truth_path: Path) -> tuple[Record, Any]:
    task, truth = _object(path), _object(truth_path)
    if (kind := task.get("type")) not in (REVIEW, RANK):
        raise InputError(f"{path}: expected {REVIEW} or {RANK} as its type, found {kind!r}")
    try:
        task["user_id"] = str(task["user_id"])
        if kind == REVIEW:
            task["item_id"], stars = str(task["item_id"]), float(truth["stars"])
            if 0 <= stars <= 5 and isinstance(truth["review"], str):
                return task, {"stars": stars, "review": truth["review"]}
        else:
            task["candidate_list"], target = list(map(str, task["candidate_list"])), str(truth["ground truth"])
            if len(task["candidate_list"]) == CANDIDATES and target in task["candidate_list"]:
                return task, target
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(f"{path} and {truth_path.name}: expected a task with {_EXPECTED[kind]}")


def _object(path: Path) -> Record:
    try:
        return dict(json.loads(read_text(path)))
    except (json.JSONDecodeError, TypeError) as error:
        raise InputError(f"{path}: expected a JSON object ({error})") from error
