"""The challenge's platform: its index, its tool, and tasks."""

import json
import tarfile

import pytest
from helpers import platform_folder, task_folder

from recgym import InputError, InteractionTool
from recgym.data import load_dataset
from recgym.data.platform import BudgetError
from recgym.data.platform.task_files import RANK, REVIEW, read_tasks
from recgym.data.platform.tasks import Tasks


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return platform_folder(tmp_path_factory.mktemp("platform"))


def test_the_tool_has_the_challenges_methods(folder):
    tool = InteractionTool(folder, task={"user_id": "u1", "item_id": "i2"}, budget=8)
    assert (tool.get_user()["user_id"], tool.get_item()["name"], tool.get_item("nothing")) == ("u1", "Place 2", None)
    assert [review["item_id"] for review in tool.get_reviews(user_id="u1")] == ["i1", "i2", "i3", "i4"]
    assert {review["item_id"] for review in tool.get_reviews("i2", "u30")} == {"i2"}
    assert [review["text"] for review in tool.get_reviews("i9", "u9", "u1-i2")] == ["Visit 1 of u1."]
    assert tool.get_reviews() == tool.get_reviews(user_id="' OR 1 --") == []
    with pytest.raises(BudgetError):
        tool.get_user()


def test_no_call_tells_of_a_hidden_review(folder, tmp_path):
    def everything(tool):
        reviews = [tool.get_reviews(**by) for by in ({"user_id": "u1"}, {"item_id": "i4"}, {"review_id": "u1-i4"})]
        return tool.get_user("u1"), tool.get_item("i4"), reviews

    never_written = platform_folder(tmp_path, without={("u1", "i4")})
    assert everything(InteractionTool(folder)) != everything(InteractionTool(never_written))
    hiding = [everything(InteractionTool(data, {("u1", "i4")})) for data in (folder, never_written)]
    assert hiding[0] == hiding[1]


def test_any_data_set_is_a_platform(small_data):
    tool, had = InteractionTool(small_data), small_data.rows.history(small_data.user_index(3))
    reviews = tool.get_reviews(user_id="3")
    assert [(small_data.item_index(r["item_id"]), r["stars"]) for r in reviews] == list(
        zip(had.items, had.ratings, strict=True)
    )
    assert tool.get_item(reviews[0]["item_id"])["title"] == small_data.titles[had.items[0]]
    assert reviews[0]["text"] in small_data.rows.reviews


def test_amazons_and_goodreads_records_are_understood(tmp_path):
    shelves = {"popular_shelves": [{"count": "9", "name": "poetry"}], "ratings_count": "70", "average_rating": "3.87"}
    reviews = [
        {"item_id": "book", "stars": 0, "date_added": "Fri Aug 25 13:55:02 -0700 2017"},
        {"item_id": "amp", "stars": 5.0, "timestamp": 1_400_000_000_000},
    ]
    files = {
        "user": [],
        "item": [
            {"item_id": "book", "title": "Odes"} | shelves,
            {"item_id": "amp", "title": "A", "categories": ["Amps"]},
        ],
        "review": [{"review_id": n, "user_id": "u", "text": ""} | review for n, review in enumerate(reviews)],
    }
    for name, records in files.items():
        (tmp_path / f"{name}.json").write_text("\ufeff" + "\r\n\r\n".join(map(json.dumps, records)), "utf-8")
    dataset = load_dataset(tmp_path)
    assert list(map(dataset.catalog.describe, dataset.rows.items)) == ["A (Amps)", "Odes (poetry)"]
    assert len(dataset.rows.rated) == 1
    book = InteractionTool(dataset, {("u", "book")}).get_item("book")
    assert (book["ratings_count"], book["average_rating"]) == ("69", "3.9")


def test_the_index_follows_its_files_and_mends_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("RECGYM_CACHE", str(tmp_path / "cache"))
    InteractionTool(platform_folder(tmp_path))
    (index,) = tmp_path.glob("cache/*.sqlite")
    index.write_bytes(index.read_bytes()[:5000])
    assert len(InteractionTool(tmp_path).get_reviews(user_id="u1")) == 4
    with (tmp_path / "review.json").open("a") as file:
        file.write('{"review_id": "x", "user_id": "u1"}\n')
    with pytest.raises(InputError, match=r"review.json, line 161: .* no 'item_id'"):
        InteractionTool(tmp_path)
    assert not list(tmp_path.glob("cache/*.draft"))


@pytest.mark.parametrize("kind", [REVIEW, RANK])
def test_a_made_task_is_a_users_latest_review_and_no_agent_sees_any(folder, kind):
    tasks = Tasks.of(load_dataset(folder), kind)
    assert len(tasks.listed) == len(tasks.dataset.test) == 40
    for task in tasks.listed:
        user = task.given["user_id"]
        assert len(tasks.tool(tasks.listed[0]).get_reviews(user_id=user)) == 3
        if kind == REVIEW:
            assert task.truth["review"] == f"Visit 3 of {user}."
        else:
            assert len({*task.items} - {*tasks.dataset.public.history(task.user).items}) == 20
            assert task.truth == f"i{(int(user[1:]) + 3) % 30}" in task.given["candidate_list"]


def test_a_copy_of_a_target_under_another_item_is_hidden_too(tmp_path):
    copy = {
        "review_id": "c",
        "user_id": "u1",
        "item_id": "i0",
        "stars": 2,
        "text": "Visit 3 of u1.",
        "useful": float("nan"),
    }
    with (platform_folder(tmp_path) / "review.json").open("a") as file:
        file.write(json.dumps(copy | {"date": "2020-01-04 10:00:00"}))
    tasks = Tasks.of(load_dataset(tmp_path), RANK)
    assert len(tasks.tool(tasks.listed[0]).get_reviews(user_id="u1")) == 3 == len(tasks.dataset.test) - 38


def test_tasks_that_the_data_lacks_are_reported_at_once(folder, tmp_path, capsys):
    given = [
        ({"type": REVIEW, "user_id": user, "item_id": "i1"}, {"stars": 2, "review": "Hm."}) for user in ("u1", "x")
    ]
    tasks = Tasks.of(load_dataset(folder), REVIEW, task_folder(tmp_path, given))
    assert "1 of the 2 tasks name a user or an item that the data lacks" in capsys.readouterr().err
    assert [tasks.listed[number].truth["stars"] for number in tasks.numbers("evaluation")] == [2]
    assert ("u1", "i1") in tasks.hidden
    with pytest.raises(InputError, match="this environment takes recommendation"):
        Tasks.of(load_dataset(folder), RANK, tmp_path)
    (tmp_path / "groundtruth" / "groundtruth_1.json").write_text('{"stars": 9, "review": ""}')
    with pytest.raises(InputError, match=r"task_1.json.*stars from 0 to 5"):
        read_tasks(tmp_path)
    (tmp_path / "groundtruth" / "groundtruth_1.json").unlink()
    with pytest.raises(InputError, match="no counterpart"):
        read_tasks(tmp_path)


def test_all_official_example_tasks_load(real_folder, tmp_path):
    with tarfile.open(real_folder("agentsociety") / "example-tasks.tar.gz") as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (path := tmp_path.joinpath(*member.name.split("/")[-4:])).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(archive.extractfile(member).read())
    assert sum(len(read_tasks(folder)) for folder in tmp_path.glob("track*/*")) == 2372
    with pytest.raises(InputError, match="400 of the 400 tasks"):
        Tasks.of(load_dataset(real_folder("agentsociety") / "yelp-slice"), REVIEW, tmp_path / "track1" / "yelp")
