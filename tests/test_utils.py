import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from recgym.utils import chance
from recgym.utils.cache import cached, fingerprint
from recgym.utils.per_user import PerUser


@given(st.integers(0, 2**63 - 1), st.lists(st.integers(0, 10**6), min_size=1, max_size=20))
def test_a_draw_does_not_depend_on_the_others_drawn_with_it(seed, items):
    together = chance.uniform(seed, "watch", np.array(items))
    assert together.tolist() == [chance.uniform(seed, "watch", item) for item in items]


def test_draws_are_uniform_and_independent_across_keys():
    items = np.arange(20_000)
    draws = [chance.uniform(*keys, items) for keys in [(0, "watch"), (1, "watch"), (0, "stars")]]
    assert all(stats.kstest(draw, "uniform").pvalue > 0.001 for draw in draws)
    assert np.abs(np.corrcoef([*draws, np.roll(draws[0], 1)]) - np.eye(4)).max() < 0.03


def test_fingerprints_tell_where_parts_begin():
    assert fingerprint(np.array([1, 2]), np.array([3])) != fingerprint(np.array([1]), np.array([2, 3]))


def slow_build(log):
    def build():
        with log.open("a") as file:
            file.write("built\n")
        time.sleep(1.5)
        return {"values": np.arange(3)}

    return cached("shared", "key", build)["values"].tolist()


def test_two_processes_build_once(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(slow_build, [tmp_path / "log"] * 2)) == [[0, 1, 2]] * 2
    assert (tmp_path / "log").read_text() == "built\n"


def test_a_failed_build_leaves_nothing_and_a_damaged_file_is_rebuilt(tmp_path, monkeypatch):
    monkeypatch.setenv("RECGYM_CACHE", str(tmp_path))
    with pytest.raises(ZeroDivisionError):
        cached("model", "key", lambda: 1 / 0)
    assert not list(tmp_path.glob("*.safetensors"))
    cached("model", "key", lambda: {"a": np.ones(100)})
    (path,) = tmp_path.glob("*.safetensors")
    path.write_bytes(path.read_bytes()[:-8])
    assert cached("model", "key", lambda: {"a": np.zeros(2)})["a"].tolist() == [0, 0]
    path.write_bytes(path.read_bytes()[:-9] + b"\xff" * 9)
    assert cached("model", "key", lambda: {"a": np.ones(2)})["a"].tolist() == [1, 1]


def test_users_beyond_the_table_are_computed_on_demand(monkeypatch):
    monkeypatch.setattr("recgym.utils.per_user._BYTES", 50)
    table = PerUser("multiples", "key", 10, lambda user: user * np.arange(3))
    assert table.pick(np.array([1, 2]), np.array([[2], [1]])).tolist() == [[2], [2]]
    assert table.pick(np.array([1, 9]), np.array([[2], [1]])).tolist() == [[2], [9]]
