import numpy as np
import pytest

from recgym.memory import Memory, Record

EAST, NORTH, NORTH_EAST = np.array([[1, 0], [0, 1], [0.6, 0.8]], np.float32)


def test_recall_weighs_relevance_by_recency():
    memory = Memory(half_life=2)
    assert memory.recall(EAST, now=0) == []
    memory.write([Record("old", 0), Record("near", 4), Record("unrelated", 4)], np.array([EAST, NORTH_EAST, NORTH]))
    found = memory.recall(EAST, now=4)
    assert [record.text for record, _ in found] == ["near", "old"]
    assert [strength for _, strength in found] == pytest.approx([0.6, 0.25])


def test_the_oldest_records_are_forgotten():
    memory = Memory(capacity=2)
    for time, vector in enumerate([EAST, NORTH, NORTH_EAST]):
        memory.write([Record(str(time), time)], vector[None])
    assert [record.text for record, _ in memory.recall(EAST, now=2)] == ["2"]
    assert [record.text for record in memory.records] == ["1", "2"]


def test_reflection_finds_the_main_cause_of_recent_feelings():
    memory = Memory()
    felt = [(0, 1.0, "joy"), (1, 0.9, "joy"), (1, -0.7, "dull"), (2, -0.4, "loud"), (2, -0.4, "loud")]
    memory.write([Record("", *values) for values in felt], np.array([EAST] * 5))
    assert memory.reflect(since=1) == (pytest.approx(-0.15), "loud")
