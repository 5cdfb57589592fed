"""A track's tasks on a data set: made by holding out reviews, or read from the challenge's folders."""

import json
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from recgym.data.dataset import PUBLIC, TEST, Dataset
from recgym.data.platform.records import Record, stars_of, time_of
from recgym.data.platform.store import Platform
from recgym.data.platform.task_files import CANDIDATES, RANK, REVIEW, read_tasks
from recgym.data.platform.tool import InteractionTool
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.progress import say

GROUPS = ("calibration", "training", "evaluation")
_SHORTEST = 3  # items of a user who gets a task
_MOST = 5000  # tasks made; every one hides a review from all agents
_FEWEST = 10


class Task(NamedTuple):
    given: Record  # what an agent is told, in the challenge's form
    truth: Any  # `{"stars", "review"}`, or the id of the true candidate
    user: int
    items: np.ndarray  # the item to review, or the candidates
    target: int
    group: str


@dataclass(frozen=True, eq=False)
class Tasks:
    listed: list[Task]
    dataset: Dataset  # with every task's target as a test row, and all others public
    platform: Platform
    hidden: frozenset[tuple[str, str]]
    notes: list[str]

    @classmethod
    def of(cls, dataset: Dataset, kind: str, folder: str | os.PathLike[str] | None = None) -> "Tasks":
        """Each user with enough items gets a task about its latest. A folder's tasks replace the evaluation users'."""
        if not isinstance(folder, str | os.PathLike | None):
            raise InputError(f"tasks must be a folder that holds tasks and groundtruth; got {type(folder).__name__}")
        given, notes = ([], []) if folder is None else _matched(dataset, kind, folder)
        platform, taken = Platform.of(dataset), {task.user for task in given}
        dataset = dataset.in_order()
        made = [task for task in _held_out(dataset, platform, kind) if task.user not in taken]
        listed = given + [task for task in made if not (given and task.group == "evaluation")]
        if len(made) < _FEWEST or {task.group for task in listed} != set(GROUPS):
            needs = "a rating and a text in their latest" if kind == REVIEW else f"{CANDIDATES - 1} others to rank"
            raise InputError(
                f"{dataset} is too small for tasks: it needs more users with {_SHORTEST} items, and {needs}"
            )
        hidden = frozenset(
            pair for task in listed for pair in _copies(platform, task, str(dataset.item_ids[task.target]))
        )
        rows, pairs = dataset.rows, np.array([(dataset.user_index(user), dataset.item_index(i)) for user, i in hidden])
        views = np.where(np.isin(rows.users * rows.n_items + rows.items, pairs @ [rows.n_items, 1]), TEST, PUBLIC)
        dataset = replace(dataset, rows=replace(rows, chronological=True), views=views.astype(np.int8))
        return cls(listed, dataset, platform, hidden, notes)

    def numbers(self, *groups: str) -> np.ndarray:
        return np.array([n for n, task in enumerate(self.listed) if task.group in groups or "all" in groups], np.int64)

    def tool(self, task: Task, budget: float = np.inf) -> InteractionTool:
        """No task's target shows, so an agent cannot learn in one task the answer to another."""
        return InteractionTool(self.platform, self.hidden, task.given, budget)

    def ranking(self, user: int, items: np.ndarray) -> Task:
        """A further task, whose truth means nothing."""
        return _ranking(self.dataset, user, items, items[0], "")

    def __deepcopy__(self, memo: dict) -> "Tasks":
        return self  # Gymnasium copies an environment's arguments


def _matched(dataset: Dataset, kind: str, folder: str | os.PathLike[str]) -> tuple[list[Task], list[str]]:
    tasks, missing = [], []
    for given, truth in (read := read_tasks(folder)):
        if given["type"] != kind:
            raise InputError(f"{folder} has tasks of the type {given['type']}, and this environment takes {kind}")
        names = [given["item_id"]] if kind == REVIEW else given["candidate_list"]
        try:
            user, items = dataset.user_index(given["user_id"]), np.array(list(map(dataset.item_index, names)))
            tasks.append(Task(given, truth, user, items, items[0 if kind == REVIEW else names.index(truth)], GROUPS[2]))
        except InputError as error:
            missing.append(str(error).partition(" in this")[0])
    notes = [f"The ground truth in {folder} is reported as real. If these are the challenge's examples, it is not."]
    if missing:
        found = f"{len(missing):,} of the {len(read):,} tasks name a user or an item that the data lacks"
        if not tasks:
            raise InputError(f"{found} ({missing[0]}); give the data that {folder} was made from")
        notes.append(f"{found}, and are left out: {'; '.join(missing[:3])}{'; ...' * (len(missing) > 3)}.")
        say(notes[-1])
    return tasks, notes


def _held_out(dataset: Dataset, platform: Platform, kind: str) -> list[Task]:
    rows = dataset.rows
    groups = np.empty(rows.n_users, object)
    for group in GROUPS:
        groups[dataset.users(group)] = group
    users = chance.shuffled(np.flatnonzero((rows.user_counts >= _SHORTEST) & np.isin(groups, GROUPS)), "tasks")[:_MOST]
    targets, tasks = rows.items[rows.starts[users + 1] - 1], []
    peers = [] if kind == REVIEW else _peers(dataset, platform)
    for user, target in zip(users.tolist(), targets.tolist(), strict=True):
        if kind == REVIEW:
            given = {"type": kind, "user_id": str(dataset.user_ids[user]), "item_id": str(dataset.item_ids[target])}
            if truth := _latest_review(platform, given):
                tasks.append(Task(given, truth, user, np.array([target]), target, groups[user]))
            continue
        had = rows.history(user).items
        pool = peers[target] if len(peers[target]) >= len(had) + CANDIDATES else np.arange(rows.n_items)
        others = np.random.default_rng(user).choice(pool, min(len(had) + CANDIDATES, len(pool)), replace=False)
        if len(others := others[~np.isin(others, had)][: CANDIDATES - 1]) == CANDIDATES - 1:
            items = chance.shuffled(np.append(others, target), user, "candidates")
            tasks.append(_ranking(dataset, user, items, target, groups[user]))
    return tasks


def _copies(platform: Platform, task: Task, target: str) -> list[tuple[str, str]]:
    """The target's user and item, and its copies': Amazon shows one review under all variants of a product."""
    user = task.given["user_id"]
    own = [(str(r["item_id"]), (time_of(r), r.get("text"))) for r in platform.reviews("user", user)]
    written = [when_and_what for item, when_and_what in own if item == target and when_and_what[1]]
    return [(user, target), *((user, item) for item, when_and_what in own if when_and_what in written)]


def _latest_review(platform: Platform, task: Record) -> Record | None:
    own = [review for review in platform.reviews("user", task["user_id"]) if str(review["item_id"]) == task["item_id"]]
    review = max(reversed(own), key=lambda review: time_of(review) or 0)
    stars, text = stars_of(review), str(review.get("text") or "")
    return {"stars": stars, "review": text} if stars and text.strip() else None


def _peers(dataset: Dataset, platform: Platform) -> list[np.ndarray]:
    """For each item, those of the same source and city: others would be too easy to rule out."""
    records = ((name, json.loads(line)) for name, line in platform.stream("SELECT id, record FROM item"))
    known = {name: (str(item.get("source")), str(item.get("city"))) for name, item in records}
    places, members = [tuple(known.get(str(name), ())) for name in dataset.item_ids], defaultdict(list)
    for item, place in enumerate(places):
        members[place].append(item)
    arrays = {place: np.array(items) for place, items in members.items()}
    return [arrays[place] for place in places]


def _ranking(dataset: Dataset, user: int, items: np.ndarray, target: int, group: str) -> Task:
    given: Record = {"type": RANK, "user_id": str(dataset.user_ids[user]), "candidate_category": dataset.catalog.noun}
    given |= {"candidate_list": list(map(str, dataset.item_ids[items])), "loc": [-1, -1]}
    return Task(given, str(dataset.item_ids[target]), user, items, target, group)
