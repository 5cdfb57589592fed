"""The Last.fm and sequence readers, the next-item split, and cases."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recgym.data import Dataset, load_dataset
from recgym.data.cases import Cases, Distractors
from recgym.utils.checks import InputError

HEADER = "seq\tlen_seq\tnext\n"
SEQUENCES = {
    "id2name.txt": "0::Café\n1::B :: Two\n2::C &amp; D\n3::E\n4::F\n",
    "train.tsv": HEADER + "5 5\t1\t0\n0 5\t1\t1\n0 1\t2\t2\n1 2\t2\t3\n5 5\t1\t3\n3 5\t1\t4\n",
    "val.tsv": HEADER + "4 2\t2\t0\n",
    "test.tsv": HEADER + "0 1\t2\t2\n1 2\t2\t4\n",
}


def write(folder, files, change=lambda text: text):
    for name, text in files.items():
        (folder / name).write_bytes(change(text).encode())
    return folder


def histories(dataset):
    ids = dataset.item_ids
    return {user: ids[dataset.rows.history(index).items].tolist() for index, user in enumerate(dataset.user_ids)}


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text,
        lambda text: re.sub(r"(?m)^(.*)\t(.*)\t(.*)$", r'x\t\3\t"\1"\t\2', text),
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(HEADER, "My split\n" + HEADER.upper()).replace("0 1\t", "[0, 1]\t"),
    ],
)
def test_sliding_training_rows_are_joined_and_held_out_rows_are_not(tmp_path, saved):
    dataset = load_dataset(write(tmp_path, SEQUENCES, saved))
    assert dataset.titles[:3] == ["Café", "B :: Two", "C & D"]
    assert histories(dataset) == {
        "test-0": [0, 1, 2],
        "test-1": [1, 2, 4],
        "train-0": [0, 1, 2, 3],
        "train-1": [3, 4],
        "val-0": [4, 2, 0],
    }
    split = dataset.next_item_split()
    assert sorted(split.user_ids[split.users("evaluation")]) == ["test-0", "test-1"]
    assert (split.public.items.tolist(), split.test.items.tolist()) == ([0, 1, 2, 3], [2, 4, 3, 4, 0])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("test.tsv", HEADER + "0 9\t2\t2\n", "test.tsv, line 2: expected ids from id2name.txt, found '9'"),
        ("test.tsv", "seq,len_seq,next\n0 1,2,2\n", "line 1: expected seq<tab>len_seq<tab>next"),
        ("test.tsv", HEADER + "1 0\t1\t2\n", "line 2: expected 1 items padded with 5"),
        ("train.tsv", HEADER + "2 3\t2\t4\n1 2\t2\t3\n0 1\t2\t2\n", "restore their order"),
        ("id2name.txt", "0::A\n0::B\n", "line 2: expected id::name"),
        ("train-old.tsv", HEADER, "one file train"),
        ("ab_test.jsonl", "{}\n", "line 1: expected JSON"),
    ],
)
def test_a_damaged_sequence_file_is_named(tmp_path, name, text, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write(tmp_path, SEQUENCES | {name: text}))


def test_lastfm_orders_artists_by_their_first_tag_and_drops_rare_ones(tmp_path):
    events = [(user, artist, 1, 1, 13 - artist, 2009) for user in range(4) for artist in range(1, 5)]
    events += [(0, 1, 2, 1, 1, 2005), (0, 7, 1, 1, 1, 2009)]
    files = {
        "user_taggedartists.dat": "userID\tartistID\ttagID\tday\tmonth\tyear\n"
        + "".join("\t".join(map(str, event)) + "\n" for event in events),
        "artists.dat": "id\tname\turl\tpictureURL\n"
        + "".join(
            f"{n}\t{name}\tu\t\n" for n, name in zip((1, 2, 3, 4, 7), ('"Al" Y', 311, "Björk", "NA", "X"), strict=True)
        ),
    }
    dataset = load_dataset(write(tmp_path, files))
    assert dataset.titles == ['"Al" Y', "311", "Björk", "NA"]
    assert (histories(dataset)[0], histories(dataset)[1]) == ([1, 4, 3, 2], [4, 3, 2, 1])


@pytest.mark.parametrize(
    ("name", "items", "groups"),
    [
        ("hetrec2011-lastfm-2k", 4606, [976, 122, 122]),
        ("afl-lastfm", 4606, [976, 122, 122]),
        ("llara-steam", 3581, [1000, 1194, 1194]),
    ],
)
def test_the_real_files_have_the_papers_sizes(real_folder, name, items, groups):
    dataset = load_dataset(real_folder(name)).next_item_split()
    assert len(dataset.item_ids) == items
    assert [len(dataset.users(group)) for group in ("training", "calibration", "evaluation")] == groups


def test_the_newest_users_are_held_out_whole(small_data):
    split = small_data.next_item_split((0.5, 0.25, 0.25))
    training, calibration, evaluation = (
        split.times[split.rows.starts[split.users(g)]] for g in ("training", "calibration", "evaluation")
    )
    assert training.max() <= calibration.min() <= calibration.max() <= evaluation.min()
    assert set(split.public.users) == set(split.users("training"))
    assert split.test.items.tolist() == [split.rows.history(user).items[-1] for user in range(60)]
    assert np.array_equal(split.next_item_split().views, split.views)


def test_equal_times_fall_by_lot_and_without_times_only_a_telling_order_counts():
    log = pd.DataFrame({"user": np.repeat(range(200), 4), "item": np.tile(range(4), 200)})
    split = Dataset.from_frames(log.assign(time=log["user"])).next_item_split()
    assert np.bincount(split.test.items).min() > 30
    assert np.array_equal(split.next_item_split().rows.items, split.rows.items)
    assert np.bincount(Dataset.from_frames(log).next_item_split().test.items).min() > 30  # sorted by id
    assert set(Dataset.from_frames(log.assign(item=(log["item"] + 2) % 4)).next_item_split().test.items) == {1}
    undated = Dataset.from_frames(log.assign(time=log["item"].replace(3, np.nan))).next_item_split()
    assert undated.rows.history(0).items.tolist() == [3, 0, 1, 2]


def test_a_case_has_the_ten_items_before_its_target():
    rows = Dataset.from_frames(pd.DataFrame({"user": [0] * 12 + [1] * 4, "item": [*range(12), 3, 2, 1, 0]})).rows
    cases = Cases.at(rows, np.array([11, 15]))
    assert cases.histories.tolist() == [list(range(1, 11)), [3, 2, 1] + [-1] * 7]
    assert cases.targets.tolist() == [11, 0]


@given(users=st.lists(st.integers(0, 59), min_size=1, max_size=6), count=st.integers(1, 150), seed=st.integers(0, 99))
def test_distractors_are_distinct_unknown_and_independent_of_the_batch(small_data, users, count, seed):
    distractors, users = Distractors(small_data.rows), np.array(users)
    drawn = distractors.draw(users, count, seed)
    assert all(len(set(row)) == count for row in drawn)
    assert not small_data.rows.holds(users[:, None], drawn).any()
    assert np.array_equal(distractors.draw(users[-1:], count, seed)[0], drawn[-1])
