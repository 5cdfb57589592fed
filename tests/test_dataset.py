import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recgym import Dataset
from recgym.utils.checks import InputError


def pairs(view):
    return set(zip(view.users.tolist(), view.items.tolist(), strict=True))


@given(
    st.lists(st.tuples(st.integers(0, 5), st.integers(0, 30)), min_size=1, max_size=80),
    st.sampled_from(["random", "time"]),
    st.sampled_from([(0.4, 0.4, 0.2), (0.4, 0, 0.6), (1, 0, 0), (0.1, 0.8, 0.1)]),
)
def test_views_partition_every_history(rows, how, shares):
    dataset = Dataset.from_frames(pd.DataFrame(rows, columns=["user", "item"]).assign(time=0)).split(how, shares)
    views = [dataset.public, dataset.private, dataset.test]
    assert sum(map(len, views)) == len(set(rows)) == len(set().union(*map(pairs, views)))
    assert dataset.public.user_counts.min() >= 1
    for view, share in zip(views, shares, strict=True):
        assert np.abs(view.user_counts - share * dataset.rows.user_counts).max() <= 1


def test_a_split_in_time_keeps_the_order(demo):
    dataset = demo.split("time")
    for user in range(20):
        parts = [view.history(user).items for view in (dataset.public, dataset.private, dataset.test)]
        assert np.array_equal(np.concatenate(parts), dataset.rows.history(user).items)


@pytest.mark.parametrize("how", ["random", "time"])
def test_calibration_holds_out_private_rows_of_calibration_users(demo, how):
    dataset = demo.split(how)
    fitted, held_out = dataset.calibration_split()
    assert pairs(held_out) <= pairs(dataset.private)
    assert pairs(fitted) == pairs(dataset.known) - pairs(held_out)
    assert set(held_out.users) == set(dataset.users("calibration"))


def test_user_groups_partition_the_users(demo):
    groups = [demo.users(group) for group in ("calibration", "training", "evaluation")]
    assert sorted(np.concatenate(groups)) == list(range(len(demo.user_ids)))


def test_string_ids_repeats_and_missing_metadata():
    log = pd.DataFrame(
        {
            "User ": ["007", "007", "007", None, "7"],
            "ITEM": ["b", "a", "b", None, "c"],
            "rating": [1, 2, 5, None, None],
            "time": pd.to_datetime(["2020-01-01", "2020-01-02", "2020-01-03", None, "2020-01-01"]),
        }
    )
    items = pd.DataFrame({"item": ["b", "a", "z"], "title": ["Two\nlines\x1b", "", "Z"], "genres": ["X|Y", None, "Y"]})
    dataset = Dataset.from_frames(log, items)
    history = dataset.rows.history(dataset.user_index("007"))
    assert dataset.user_ids.tolist() == ["007", "7"]
    assert (dataset.item_ids[history.items].tolist(), history.ratings.tolist()) == (["a", "b"], [2, 5])
    assert [dataset.catalog.describe(item) for item in range(4)] == ["Item a", "Two lines (X, Y)", "Item c", "Z (Y)"]


@pytest.mark.parametrize(
    ("log", "items", "message"),
    [
        ({"user": [1]}, None, "needs a column for the item"),
        ({"user": [], "item": []}, None, "no rows"),
        ({"user": [1], "item": [[1, 2]]}, None, "one value to a cell"),
        ({"user": [1], "item": [1], "time": ["soon"]}, None, "expected a number or a date, found 'soon'"),
        ({"user": [1], "item": [1]}, {"item": ["01"]}, "none of the log's items are in the items table.*like 01"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(log, items, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_frames(pd.DataFrame(log), items and pd.DataFrame(items))
