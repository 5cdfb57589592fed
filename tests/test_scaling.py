"""Workers and resumed runs give the results of one process."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import ray
from helpers import SMALL_LLM, Hashing
from ray.cluster_utils import Cluster

import recgym
from recgym.experiments.workers import on_loopback
from recgym.models import Popularity

FAMILIES = {
    "Agent4Rec-v0": ["pop", "sasrec-online"],
    "AFL-v0": ["pop", "afl"],
    "AgentCF-v0": ["pop", "agentcf-r"],
    "AgentSociety-Review-v0": ["mean", "agent"],
    "AgentSociety-Rank-v0": ["pop", "agent"],
}


class Mortal(Popularity):
    """Notes whom it ranks for, and in which process. The first to find the fuse, after some have ranked, is killed."""

    def score_all(self, histories):
        folder = Path(self.folder)
        if len(list(folder.glob("ranked-*"))) >= 4 and (folder / "fuse").exists():
            try:
                (folder / "fuse").unlink()
                os.kill(os.getpid(), signal.SIGKILL)
            except FileNotFoundError:
                pass
        for history in histories:
            with (folder / f"ranked-{history.user}").open("a") as notes:
                print(os.getpid(), file=notes)
        return super().score_all(histories)


def mortal(folder):
    policy = Mortal()
    policy.folder = str(folder)
    return {"pop": policy, "random": "random"}


def assert_same_run(folder, other):
    run, expected = recgym.load_run(folder), recgym.load_run(other)
    assert run.results["policies"] == expected.results["policies"]
    pd.testing.assert_frame_equal(run.episodes, expected.episodes)
    pd.testing.assert_frame_equal(run.steps, expected.steps)
    assert sorted(path.name for path in folder.iterdir()) == sorted(path.name for path in other.iterdir())


@pytest.fixture(scope="module")
def two_nodes():
    with on_loopback():
        cluster = Cluster(enable_token_auth=False)
        for _ in range(2):
            cluster.add_node(num_cpus=1, resources={"TPU": 0}, include_dashboard=False)
        yield cluster
        cluster.shutdown()


def test_two_local_workers_with_the_real_model_give_the_results_of_one_process(small_data, real_llm):
    settings = {"users": 6, "data": small_data, "llm": real_llm}
    alone, shared = (recgym.evaluate("Agent4Rec-v0", ["pop"], workers=n, **settings) for n in (1, 2))
    pd.testing.assert_frame_equal(shared.per_user["pop"], alone.per_user["pop"])
    assert not ray.is_initialized()
    assert real_llm.about["model"] == SMALL_LLM


def test_a_cluster_with_a_worker_killed_midway_gives_them_too(two_nodes, small_data, tmp_path, capsys):
    settings = {"users": 16, "batch_size": 2, "data": small_data, "llm": Hashing()}
    (tmp_path / "fuse").touch()
    recgym.evaluate("Agent4Rec-v0", mortal(tmp_path), ray_address=two_nodes.address, out=tmp_path / "a", **settings)
    assert "A worker died" in capsys.readouterr().err
    assert len({pid for path in tmp_path.glob("ranked-*") for pid in path.read_text().split()} - {str(os.getpid())}) > 1
    recgym.evaluate("Agent4Rec-v0", ["pop", "random"], out=tmp_path / "b", **settings)
    assert_same_run(tmp_path / "a", tmp_path / "b")


@pytest.mark.parametrize("env_id", FAMILIES)
def test_every_family_resumes_on_a_worker_after_a_full_disk(two_nodes, env_id, small_data, tmp_path, monkeypatch):
    settings, synced = {"users": 6, "batch_size": 2, "data": small_data, "llm": Hashing()}, []

    def fill(descriptor):
        if len(synced) == 4:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        synced.append(descriptor)

    recgym.evaluate(env_id, FAMILIES[env_id], out=tmp_path / "b", **settings)
    with monkeypatch.context() as patch, pytest.raises(recgym.InputError, match=r"No space left.*repeat the command"):
        patch.setattr(os, "fsync", fill)
        recgym.evaluate(env_id, FAMILIES[env_id], out=tmp_path / "a", **settings)
    assert len(list((tmp_path / "a" / "unfinished").iterdir())) == 4
    with pytest.raises(recgym.InputError, match=r"another unfinished run \(seed was 0\)"):
        recgym.evaluate(env_id, FAMILIES[env_id], out=tmp_path / "a", seed=1, **settings)
    recgym.evaluate(env_id, FAMILIES[env_id], out=tmp_path / "a", workers=1, ray_address=two_nodes.address, **settings)
    assert_same_run(tmp_path / "a", tmp_path / "b")


def test_a_killed_run_resumes_with_no_episode_lost_or_doubled(tmp_path, capsys):
    def run(name):
        return recgym.evaluate(
            "Agent4Rec-Demo-v0", mortal(tmp_path), users=10, batch_size=2, llm=Hashing(), out=tmp_path / name
        )

    script = "import sys, recgym; from test_scaling import *; folder = Path(sys.argv[1]); " + (
        "recgym.evaluate('Agent4Rec-Demo-v0', mortal(folder), users=10, batch_size=2, llm=Hashing(), out=folder / 'a')"
    )
    (tmp_path / "fuse").touch()
    path = os.pathsep.join(sys.path)
    assert (
        subprocess.run([sys.executable, "-c", script, tmp_path], env=os.environ | {"PYTHONPATH": path}).returncode == -9
    )
    batches = sorted((tmp_path / "a" / "unfinished").glob("*-2.json"))
    batches[0].write_bytes(batches[0].read_bytes()[:99])
    run("a")
    assert "Resuming with 6 of 20 episodes done" in capsys.readouterr().err
    run("b")
    assert_same_run(tmp_path / "a", tmp_path / "b")


def test_the_episodes_of_another_policy_of_the_same_name_are_not_resumed(small_data, tmp_path, monkeypatch):
    class Tilted:
        def __init__(self, sign):
            self._weights = [np.array(sign)]

        def score(self, histories, candidates):
            return self._weights[0] * candidates

    settings = {"users": 4, "data": small_data, "llm": Hashing()}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("recgym.experiments.output.storing._write", lambda *_: 1 / 0)
        recgym.evaluate("Agent4Rec-v0", [Tilted(1)], out=tmp_path / "a", **settings)
    for name in "ab":
        recgym.evaluate("Agent4Rec-v0", [Tilted(-1)], out=tmp_path / name, **settings)
    assert_same_run(tmp_path / "a", tmp_path / "b")


def test_a_workers_error_arrives_as_it_is(two_nodes, small_data):
    class Broken:
        def score(self, histories, candidates):
            return np.zeros(1)

    with pytest.raises(recgym.InputError, match=r"^Broken\.score must return"):
        recgym.evaluate(
            "Agent4Rec-v0", [Broken], users=1, data=small_data, llm=Hashing(), workers=1, ray_address=two_nodes.address
        )
