"""Stored runs, experiments as files, and reports."""

import json
import shutil
from html import escape
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import recgym
from recgym.cli import app
from recgym.data.demo import demo_frames
from recgym.experiments.output.sections import Section
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate

DEMO = "Agent4Rec-Demo-v0"
HOSTILE = "<script>alert(1)</script> $\\x$"


@pytest.fixture(autouse=True)
def tiny_by_name(tiny_llm, monkeypatch):
    monkeypatch.setattr("recgym.envs.agent4rec.core.load_llm", lambda *arguments: tiny_llm)


@pytest.fixture
def stored(tmp_path):
    dynamics = recgym.Dynamics(patience=(3, 4, 5))
    return recgym.evaluate(DEMO, ["pop", "random"], users=6, seed=3, dynamics=dynamics, out=tmp_path / "run")


def test_a_run_holds_what_happened(stored, tmp_path, demo):
    run = recgym.load_run(tmp_path / "run")
    assert run.results == json.loads(json.dumps(stored.to_json()))
    assert [section.grids(4) for section in run.sections] == [section.grids(4) for section in stored.sections()]
    assert run.manifest["experiment"]["dynamics"]["patience"] == [3, 4, 5]
    assert {"data_hash", "model", "revision", "weights"} <= run.manifest["simulator"].keys()
    assert {"recgym", "torch", "transformers"} <= run.manifest["packages"].keys()

    returns = run.steps.groupby(["policy", "user"], sort=False)["reward"].sum()
    assert returns.tolist() == run.episodes["return"].tolist() == pd.concat(stored.per_user)["return"].tolist()
    first = run.episodes.iloc[0]
    assert demo.titles[demo.item_index(run.steps["items"][0][0])] in first["transcript"]
    assert first["interview"] in " ".join(first["transcript"].split())


def test_a_lopsided_interval_is_shown_by_its_ends():
    cells = {"even": Estimate(0.5, 0.4, 0.6), "lopsided": Estimate(0.5, 0.0, 0.6), "bare": 0.5, "count": 1200}
    assert Section("", {"row": cells}).grids(4)[0][1] == [
        "row",
        "0.500 ±0.100",
        "0.500 (0.000 to 0.600)",
        "0.500",
        "1,200",
    ]


def test_a_manifest_repeats_its_run_from_anywhere(stored, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    again = recgym.run("run", out="again")
    pd.testing.assert_frame_equal(recgym.load_run("again").steps, recgym.load_run("run").steps)
    assert (again.fingerprint, again.notes) == (stored.fingerprint, [])
    recgym.run("run/manifest.json", grounding=False, policies="pop", out="other")
    assert "fingerprint changed" in recgym.load_run("other").results["notes"][0]


def test_nothing_is_overwritten(stored, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for out, message in [("run", "a finished run"), ("mine", "other files"), ("mine/notes.txt", "cannot write")]:
        for experiment in (recgym.evaluate, recgym.audit, recgym.train):
            with pytest.raises(InputError, match=message):
                experiment(DEMO, out=tmp_path / out)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


def test_a_refused_call_leaves_the_folder_free(tmp_path):
    with pytest.raises(InputError, match="seed"):
        recgym.evaluate(DEMO, "pop", seed=-1, out=tmp_path)
    assert recgym.evaluate(DEMO, "pop", users=1, out=tmp_path).steps == len(recgym.load_run(tmp_path).steps)


def test_python_objects_are_asked_for_again(tmp_path, small_data):
    first = recgym.evaluate("Agent4Rec-v0", "pop", data=small_data, users=3, out=tmp_path)
    with pytest.raises(InputError, match="data="):
        recgym.run(tmp_path)
    assert recgym.run(tmp_path, data=small_data).policies == first.policies


def test_the_commands_run_a_toml_file_and_report_on_it(tmp_path):
    (tmp_path / "beside.py").write_text("class Newest:\n def score(self, histories, candidates):\n  return candidates")
    text = f'Command = "evaluate"\nenv = "{DEMO}"\npolicies = ["beside:Newest"]\nusers = 2\nout = "first"\npages = 1\n'
    (tmp_path / "try.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert json.loads(CliRunner().invoke(app, ["run", str(tmp_path / "try.toml"), "--json"]).stdout)["steps"] == 2
    written = json.loads(CliRunner().invoke(app, ["report", str(tmp_path / "first"), "--json"]).stdout)["report"]
    assert "beside:Newest" in Path(written).read_text("utf-8")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("command = evaluate", "line 1"),
        ('command = "plot"', "one of evaluate, train"),
        ('command = "audit"', "name an environment"),
        (f'command = "study"\nenv = "{DEMO}"', "'name'"),
        (f'command = "audit"\nenv = "{DEMO}"\nusres = 3', "users, seed.*usres"),
        (f'command = "audit"\nenv = "{DEMO}"\nout = 5', "out must be"),
    ],
)
def test_a_bad_experiment_file_names_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        recgym.run(tmp_path / "bad.toml")


@pytest.mark.parametrize("name", ["manifest.json", "results.json", "episodes.parquet"])
def test_a_damaged_run_names_the_file(tmp_path, name):
    folder = shutil.copytree(Path(__file__).parent / "formats/run-1", tmp_path / "run")
    (folder / name).write_bytes((folder / name).read_bytes()[:50])
    with pytest.raises(InputError, match=name):
        recgym.report(folder)


def test_run_format_1_opens_and_a_later_one_is_refused(tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "formats/run-1", tmp_path / "run")
    run = recgym.load_run(folder)
    assert run.sections[0].rows["pop"]["return"].mean == run.episodes.query("policy == 'pop'")["return"].mean()
    assert run.steps["reward"].sum() == run.episodes["return"].sum()
    assert "Exit interview" in recgym.report(folder).read_text("utf-8")
    assert recgym.run(folder).users == run.results["users"]
    (folder / "manifest.json").write_text(json.dumps(run.manifest | {"format": 2}))
    with pytest.raises(InputError, match="upgrade"):
        recgym.load_run(folder)


def test_a_report_is_self_contained_and_keeps_text_as_text(tmp_path):
    interactions, items, users = demo_frames(n_users=30)
    data = recgym.Dataset.from_frames(interactions, items.assign(title=escape(HOSTILE) + items["title"]), users)
    recgym.evaluate("Agent4Rec-v0", {HOSTILE: "pop"}, data=data, users=4, adverts={1: HOSTILE}, out=tmp_path)

    class Page(HTMLParser):
        text, scripts, links = "", 0, ()

        def handle_starttag(self, tag, attributes):
            self.scripts += tag == "script"
            self.links += tuple(value for name, value in attributes if name in ("src", "href"))

        def handle_data(self, data):
            self.text += data

    (page := Page()).feed(recgym.report(tmp_path).read_text("utf-8"))
    assert page.scripts == 1
    assert page.text.count(HOSTILE) > 16
    assert all(link.startswith(("#", "data:")) for link in page.links)
    assert "Commonest complaints" in page.text
