"""AgentCF's data: atomic files, Amazon's files, and the samples drawn from any log."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recgym.data import Dataset, load_dataset
from recgym.data.samples import held_out_cases, rivals, sampled
from recgym.utils.checks import InputError

LOG = "user_id:token\titem_id:token\trating:float\ttimestamp:float\n007\tb\t4\t20\n007\ta\t5\t10\nx\ta\t1\t30\n"
ITEMS = (
    "item_id:token\ttitle:token_seq\tcategory:token_seq\n"
    'a\t"Heroes" &amp; <b>Villains</b>\tClassic Rock; Pop\nb\t<span class="cut\tPop\nunused\tNo\tJazz\n'
)


def folder_of(path, **files):
    for name, content in files.items():
        (path / f"set.{name.replace('_', '.')}").write_text(content, "utf-8")
    return path


def histories(dataset):
    return {user: dataset.item_ids[dataset.rows.history(n).items].tolist() for n, user in enumerate(dataset.user_ids)}


@pytest.mark.parametrize(
    "saved",
    [
        str,
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: "My export\n" + text.replace("_id:token", "_ID:Token").replace("\t", ","),
    ],
)
def test_atomic_files_give_their_ids_order_and_plain_titles(tmp_path, saved):
    dataset = load_dataset(folder_of(tmp_path, inter=saved(LOG), item=ITEMS))
    assert histories(dataset) == {"007": ["a", "b"], "x": ["a"]}
    assert dataset.rows.ratings.tolist() == [5, 4, 1]
    assert list(map(dataset.catalog.describe, (0, 1))) == ['"Heroes" & Villains (Classic Rock, Pop)', "Item b (Pop)"]


def test_titles_that_pandas_quoted_are_unquoted(tmp_path):
    items = pd.DataFrame({"item_id": ["a"], "title": ['The "Best" 12" Mix']}).to_csv(sep="\t")
    assert load_dataset(folder_of(tmp_path, inter=LOG, item=items)).titles[0] == 'The "Best" 12" Mix'


def test_a_released_split_keeps_its_order_and_its_own_candidates(tmp_path):
    header, users = "user_id:token\titem_id_list:token_seq\titem_id:token\n", range(10)
    stages = {"train": "{u}\tz\ty\n", "valid": "{u}\tz y\tv{u}\n", "test": "{u}\tz y v{u}\tt{u}\n"}
    files = {f"{name}_inter": header + "".join(row.format(u=u) for u in users) for name, row in stages.items()}
    lists = "".join(f"{u}\ty t{u} " + " ".join(f"n{n}" for n in range(20)) + "\n" for u in users)
    sample = sampled(load_dataset(folder_of(tmp_path, random=lists, **files)))
    assert histories(sample)["3"] == ["z", "y", "v3", "t3"]
    assert set(sample.item_ids[sample.public.items]) == {"y", "z"}
    for draw in (0, 1):  # the user's own items are passed over
        assert sample.item_ids[rivals(sample, np.array([3]), 0, draw)[0]].tolist() == [
            f"n{9 * draw + n}" for n in range(9)
        ]
    with pytest.raises(InputError, match="enough for 2 draw"):
        rivals(sample, np.array([3]), 0, 2)
    with pytest.raises(InputError, match="leave out sample"):
        sampled(sample, size=10)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"inter": "who\twhat\n1\t2\n"}, "expected a header with user_id:token"),
        ({"inter": LOG + "y\ta\tgood\t1\n"}, "line 5.*rating.*a number"),
        ({"inter": LOG, "more_inter": LOG}, "one .inter file"),
        ({"inter": LOG, "item": "item_id:token\ttitle:token\nq\tQ\n"}, "no item_id"),
        ({"inter": LOG, "random": "007\ta b\n"}, "no candidates for user x"),
        ({"json": '{"asin": "a"}\n'}, "needs a column for the user"),
        ({"json_gz": "not zipped"}, "damaged"),
    ],
)
def test_bad_files_are_refused_with_their_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(folder_of(tmp_path, **files))


@pytest.mark.parametrize(
    ("write", "paths"), [(json.dumps, {"category": ["All", "Pens"]}), (repr, {"categories": [["All", "Pens"]]})]
)
def test_amazons_files_of_both_years_are_read(tmp_path, write, paths):
    review = {"reviewerID": "u", "asin": "01", "overall": 4.0, "unixReviewTime": 9, "reviewText": "Fine."}
    (tmp_path / "Office_5.json").write_text(json.dumps(review) + "\n\n" + json.dumps(review | {"asin": "02"}))
    (tmp_path / "meta_Office.json.gz").write_bytes(
        gzip.compress(write({"asin": "01", "title": "A &amp; B"} | paths).encode())
    )
    dataset = load_dataset(tmp_path)
    assert (dataset.catalog.describe(0), dataset.titles[1], dataset.catalog.noun) == (
        "A & B (Pens)",
        "Item 02",
        "product",
    )
    assert dataset.rows.reviews.tolist() == ["Fine."] * 2


@given(st.sampled_from(["dense", "sparse"]), st.integers(15, 60), st.integers(4, 11))
def test_a_sample_is_its_users_latest_rows_with_the_last_two_held_out(small_data, kind, size, length):
    sample, whole = sampled(small_data, kind, size, length), histories(small_data.in_order())
    assert len(sample.user_ids) == size
    assert all(items == whole[user][-length:] for user, items in histories(sample).items())
    assert (sample.rows.item_counts > 0).all()
    assert (sample.public.user_counts == sample.rows.user_counts - 2).all()
    assert (held_out_cases(sample, "test").targets == sample.test.items).all()
    others = rivals(sample, users := np.arange(size), 0)
    assert not sample.rows.holds(users[:, None], others).any()


def test_a_dense_sample_has_fewer_items_and_owes_nothing_to_held_out_rows(demo):
    dense = sampled(demo, "dense", 30)
    assert len(set(dense.public.items)) < 0.6 * len(set(sampled(demo, "sparse", 30).public.items))
    rows = demo.in_order().rows
    held_out = rows.user_counts[rows.users] - rows.places() <= 2
    items = np.where(held_out, 1000 + rows.places(), rows.items)
    changed = Dataset.from_frames(
        pd.DataFrame({"user": demo.user_ids[rows.users], "item": items, "time": rows.places()})
    )
    assert sampled(changed, "dense", 30).user_ids.tolist() == dense.user_ids.tolist()


def test_the_authors_sample_and_amazons_own_files(real_folder):
    real_folder("agentcf")
    cds = sampled(load_dataset("cds"))
    assert repr(cds) == "Dataset(100 users, 269 items, 800 interactions)"
    assert histories(cds)["2867"] == ["10410", "4233", "213", "9798", "18245", "24746", "3510", "1370"]
    for name, reviews in (("amazon-2018", 2965), ("amazon-2014", 10_261)):
        whole = load_dataset(real_folder(name))
        assert (len(whole.rows), len(sampled(whole).user_ids)) == (reviews, 100)
