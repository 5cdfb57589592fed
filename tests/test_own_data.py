"""Anyone's log: every format, and every way of saving it, gives the same data set or names the cause."""

import gzip
import json
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from helpers import Hashing, Spy, visit
from hypothesis import given, settings
from hypothesis import strategies as st

import recgym
from recgym import Dataset, InputError, load_dataset
from recgym.data import files, formats, tables
from recgym.data.demo import demo_frames

LOG = "user_id,item_id,rating,date\n007,b,4.5,2020-01-20\n007,a,2,2020-01-03\n7,a,5,2020-02-01\n"
ITEMS = 'item_id,title,genres\na,"One, Two",X|Y\nb,Café,\n'
ROWS = [("007", "a", 2, 1578009600), ("007", "b", 4.5, 1579478400), ("7", "a", 5, 1580515200)]


def rows_of(dataset):
    rows = dataset.rows
    return list(
        zip(dataset.user_ids[rows.users], dataset.item_ids[rows.items], rows.ratings, dataset.times, strict=True)
    )


def saved(folder, **texts):
    for name, text in texts.items():
        (folder / name.replace("__", ".")).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def respelled(*dates):
    return LOG.replace("2020-01-20", dates[0]).replace("2020-01-03", dates[1]).replace("2020-02-01", dates[2])


@pytest.mark.parametrize(
    "text",
    [
        LOG,
        LOG.replace(",", "\t"),
        LOG.replace(",", ";").replace("4.5", "4,5"),
        LOG.replace("4.5", '"4,5"'),
        "\ufeff" + LOG.replace("\n", "\r\n"),
        LOG.replace("\n", "\r"),
        LOG.replace("\n", "\n\n,,,\n  \n"),
        LOG.replace("\n", ",\n"),
        LOG.replace(",", " , "),
        "Ratings, by user; item by item\n,,,\n" + LOG,
        "sep=;\n" + LOG.replace(",", ";"),
        LOG.replace("user_id,item_id,rating,date", '"Customer ID",ProductID,STARS,Timestamp'),
        LOG + LOG + ",,11.5,\n",
        respelled("20/01/2020", "03/01/2020", "01/02/2020"),
        respelled("1/20/20", "1/3/20", "2/1/20"),
        respelled("20.01.2020 00:00", "03.01.2020 00:00", "01.02.2020 00:00"),
        respelled('"Jan 20, 2020"', "3 January 2020", "2020/02/01"),
        respelled("2020-01-20T01:00:00+01:00", "2020-01-03T00:00:00Z", "2020-02-01"),
        respelled("20200120", "20200103", "20200201"),
        LOG + "NULL,a,3,\n",
        respelled("1579478400000", "1578009600", "1580515200000000"),
    ],
)
def test_a_file_as_people_save_it_is_the_clean_file(tmp_path, text):
    dataset = load_dataset(saved(tmp_path, log__csv=text, things__csv=ITEMS))
    assert rows_of(dataset) == ROWS
    assert list(map(dataset.catalog.describe, (0, 1))) == ["One, Two (X, Y)", "Café"]


@pytest.mark.parametrize("name", ["a.csv", "A.TSV", "a.csv.gz", "a.parquet", "a.jsonl", "a.json.gz", "a.zip"])
def test_every_format_gives_the_data_set_of_the_frames(tmp_path, name):
    log, items, _ = demo_frames(n_users=20)
    path, one = tmp_path / name, log.merge(items, on="item").rename(columns={"year": "release_year"})
    if "json" in name:
        one.to_json(path, orient="records", lines=True)
    elif "parquet" in name:
        one.to_parquet(path)
    elif "zip" in name:
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("set/log.csv", log.to_csv())
            archive.writestr("set/items.csv", items[items["item"].isin(log["item"])].to_csv())
            archive.writestr("__MACOSX/set/._log.csv", b"\0")
    else:
        one.to_csv(path, sep="\t" if "TSV" in name else ",")
    dataset, expected = load_dataset(path), Dataset.from_frames(log, items[items["item"].isin(log["item"])])
    assert dataset.rows.fingerprint == expected.rows.fingerprint
    assert rows_of(dataset) == rows_of(expected)
    assert dataset.rows.reviews.tolist() == expected.rows.reviews.tolist()


@pytest.mark.parametrize(
    ("text", "message", "options"),
    [
        (respelled("02/01/2020", "01/01/2020", "01/02/2020"), "line 2.*dates=day-first", {"dates": "day-first"}),
        (respelled("20/01/2020", "01/13/2020", "01/02/2020"), "line 3.*day first", {"time": None}),
        (respelled("2020-01-20", "12:30", "2020-02-01"), "line 3, column 'date': expected a number or a date", None),
        (respelled("2020-01-20", "2020-02-30", "2020-02-01"), "line 3.*2020-02-30", None),
        (LOG.replace("user_id", "who"), "column for the user.*who.*user=NAME", {"user": "WHO"}),
        (LOG.partition("\n")[2], "column for the user", {"user": 1, "item": 2, "rating": 3, "time": 4}),
        (LOG.replace("date", "rating"), "two columns called 'rating'", None),
        (LOG.replace("4.5", "4,5"), "line 2: expected user_id,item_id,rating,date, found more", None),
        (LOG + "1,2,3,4,5,6,7\n", "line 5.*more fields", None),
        (
            "A title\n\n" + LOG.replace(",2,", ",good,"),
            "line 5, column 'rating': expected a number, found 'good'",
            None,
        ),
        ('user,item,review,rating\n007,1,"two\nlines",3\n007,2,,bad\n', "line 4.*'bad'", {"rating": None}),
        (LOG.replace("007,a", '007,"a'), "line 3: expected a quoted field", None),
        (LOG.replace("007,b", '007,"b').replace("007,a", '007,a"'), "line 2: expected", None),
        (LOG.replace("007,a", "1.23457E+11,a"), "line 3.*spreadsheet", None),
        (LOG.replace("b", "é").encode("cp1252"), "encoding=cp1252", {"encoding": "cp1252"}),
        (LOG.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
        (LOG + "".join(f"8,{n},4,\n" for n in range(20)) + "9,a,44,\n", "line 25.*scale=1..100", {"scale": "1..100"}),
        (LOG + "".join(f"8,{n},0,\n" for n in range(20)), "line 5.*unrated=0", {"unrated": 0}),
        (LOG + "".join(f"8,{n},{n % 6 or -1},\n" for n in range(90)), "line 5.*unrated=-1", {"unrated": -1}),
        (respelled("20012020", "03012020", "01022020"), "line 2.*dates=%d%m%Y", {"dates": "%d%m%Y"}),
        (respelled("20-01-20", "20-01-03", "20-02-01"), "line 2.*dates=%y-%m-%d", {"dates": "%y-%m-%d"}),
        ('user,item,rating,review\n1,1,4,"great\n1,2,3,so\n1,3,2,a 12"\n', "line 2.*runs on", None),
        (LOG.partition("\n")[0], "empty", None),
        ("", "empty", None),
    ],
)
def test_an_error_names_the_line_the_cause_and_the_option_that_settles_it(tmp_path, text, message, options):
    path = saved(tmp_path, log__csv=text) / "log.csv"
    with pytest.raises(InputError, match=f"log.csv.*{message}"):
        load_dataset(path)
    if options:
        assert load_dataset({"path": path} | options).user_ids[0] == "007"


@pytest.mark.parametrize(
    ("ratings", "stars"),
    [
        ([0.5, 3.5, 5], [0.5, 3.5, 5]),
        ([2, 5.5, 10], [13 / 9, 3, 5]),
        ([0, 50, 100], [1, 3, 5]),
        ([-1, 0, 1], [1, 3, 5]),
        ([True, False, True], [5, 1, 5]),
        ([100, 300, 900], [1, 2, 5]),
    ],
)
def test_any_scale_becomes_stars_and_is_reported_as_it_was(ratings, stars):
    dataset = Dataset.from_frames(pd.DataFrame({"user": 1, "item": [1, 2, 3], "rating": ratings}))
    assert dataset.rows.ratings == pytest.approx(stars)
    assert recgym.describe(dataset).to_json()["mean_rating"] == pytest.approx(np.mean(ratings))


def test_nothing_is_dropped_or_left_unread_silently(tmp_path):
    log = LOG.replace("date", "date,device") + "007,a,1,2019-01-01\n,a,3,\n8,c,N/A,\n"
    items = ITEMS + 'a,Again,\nd,"var aPageStart = (new Date());",\n'
    found = recgym.describe(saved(tmp_path, log__csv=log, items__csv=items, links__csv="a,b\n1,2\n")).to_json()
    assert (found["users"], found["items"], found["interactions"]) == (3, 4, 4)
    assert found["dropped"] == {
        "no user or no item, first in line 6 of log.csv": 1,
        "a later row has the same user and item": 1,
        "no item, or one that an earlier row has, first in line 4 of items.csv": 1,
    }
    assert found["columns"]["log.csv"]["device"] == ""
    for words in ("no rating, first line 7", "no time", "not in items.csv, such as c", "2 of the 4 items", "links.csv"):
        assert words in " ".join(found["notes"])


@pytest.mark.parametrize("header", ["id,isbn,title", "book_id,isbn,title", "id,book_id,title"])
def test_items_are_joined_by_the_column_that_holds_the_logs_ids(tmp_path, header):
    saved(tmp_path, log__csv="user,book_id\n1,1\n1,2\n", books__csv=f"{header}\n1,2,One\n2,9,Two\n")
    assert load_dataset(tmp_path).titles == ["One", "Two"]


def test_times_of_day_clicks_late_keys_and_parts(tmp_path):
    log = "user,item,date,time,click\n1,1,2020-01-01,14:00,1\n1,2,2020-01-01,9:30 AM,1\n1,3,2020-01-02,9:00,0\n"
    late = lines(*({"user": 1, "item": n} for n in range(1001)), {"user": 2, "item": 1, "rating": 4})
    dataset = load_dataset(saved(tmp_path, a__csv=log, b__jsonl=late) / "a.csv")
    assert (dataset.item_ids[dataset.rows.items].tolist(), (dataset.times % 86_400).tolist()) == (
        [2, 1],
        [34_200, 50_400],
    )
    assert load_dataset(tmp_path / "b.jsonl").rows.mean_rating == 4
    (parts := tmp_path / "spark").mkdir()
    for user in (1, 2):
        pd.DataFrame({"user": [user], "item": [1]}).to_parquet(parts / f"part-{user}.snappy.parquet")
    assert len(load_dataset(parts).rows) == 2


def test_the_later_movielens_layouts(tmp_path):
    movies = 'movieId,title,genres\n1,"Matrix, The (1999)",Action|Sci-Fi\n2,Amélie (2001),(no genres listed)\n'
    ratings, tags = "userId,movieId,rating,timestamp\n1,1,0.5,9\n1,2,4.5,8\n", "userId,movieId,tag,timestamp\n1,1,x,1\n"
    saved(tmp_path, ratings__csv=ratings, movies__csv=movies, tags__csv=tags, links__csv="movieId,imdbId\n1,01\n")
    (old := tmp_path / "10m").mkdir()
    listed = "1::Matrix, The (1999)::Action|Sci-Fi\n2::Amélie (2001)::(no genres listed)\n"
    saved(old, ratings__dat__gz=gzip.compress(b"1::1::0.5::9\n1::2::4.5::8\n"), movies__dat=listed)
    for dataset in map(load_dataset, (tmp_path, tmp_path / "ratings.csv", old)):
        catalog = dataset.catalog
        assert rows_of(dataset) == [(1, 2, 4.5, 8), (1, 1, 0.5, 9)]
        assert (catalog.describe(0), catalog.describe(1)) == ("The Matrix (Action, Sci-Fi)", "Amélie")
        assert (catalog.years.tolist(), catalog.noun) == ([1999, 2001], "film")


def lines(*records, write=json.dumps):
    return "\n".join(map(write, records)) + "\n"


@pytest.mark.parametrize("described", [True, False])
def test_amazon_2023_goes_by_the_parent_and_keeps_reviews_titles_apart(tmp_path, described):
    review = {"rating": 4.0, "title": "Nice", "text": "Works.", "asin": "B1", "parent_asin": "01", "user_id": "U"}
    saved(tmp_path, Toys__jsonl=lines(review | {"timestamp": 1588687728923}))
    product = {"main_category": "Toys", "title": "Kite", "categories": ["Toys", "Kites"], "parent_asin": "01"}
    if described:
        saved(tmp_path, meta_Toys__jsonl=lines(product, product | {"parent_asin": "02"}))
    for dataset in map(load_dataset, (tmp_path, tmp_path / "Toys.jsonl")):
        assert rows_of(dataset) == [("U", "01", 4, 1588687728.923)]
        assert list(map(dataset.catalog.describe, range(len(dataset.titles)))) == [
            "Kite (Kites)" if described else "Item 01"
        ]


@pytest.mark.parametrize(
    "reviews",
    [
        {"steam_reviews__json": "{u'username': u'Zo\\xeb', u'product_id': '10', 'date': '2011-11-05', 'text': 'Fun'}"},
        {
            "australian_user_reviews__json": repr(
                {
                    "user_id": "Zoë",
                    "reviews": [{"posted": "Posted November 5, 2011.", "item_id": "10", "review": "Fun"}],
                }
            )
        },
    ],
)
def test_both_versions_of_steams_reviews(tmp_path, reviews):
    game = {"app_name": "Lines", "genres": ["Indie"], "release_date": "2010-01-04", "id": "10"}
    dataset = load_dataset(saved(tmp_path, steam_games__json=lines(game, {"url": "x"}, write=repr), **reviews))
    assert (dataset.user_ids[0], dataset.times[0], dataset.rows.reviews[0]) == ("Zoë", 1320451200, "Fun")
    assert (dataset.catalog.describe(0), dataset.catalog.years[0], dataset.catalog.noun) == (
        "Lines (Indie)",
        2010,
        "game",
    )


def test_input_past_a_limit_is_refused(tmp_path, monkeypatch):
    saved(tmp_path, a__csv=LOG, a__csv__gz=gzip.compress(LOG.encode() * 100))
    pd.read_csv(tmp_path / "a.csv").to_parquet(tmp_path / "a.parquet")
    limits = [
        (files, "MAX_TABLE_BYTES", 999, "a.csv.gz"),
        (formats, "MAX_ROWS", 2, "a.parquet"),
        (tables, "MAX_ITEMS", 1, "a.csv"),
    ]
    for module, name, limit, file in limits:
        with monkeypatch.context() as patch, pytest.raises(InputError, match="limit"):
            patch.setattr(module, name, limit)
            load_dataset(tmp_path / file)


@pytest.mark.parametrize(("user", "suffix"), [("007", "csv"), ("=1+1", "parquet")])
def test_an_export_holds_every_row_once_in_the_files_own_terms(tmp_path, user, suffix):
    log = pd.DataFrame(
        {"user": user, "item": [f"0{n}" for n in range(10)], "rating": range(1, 11), "timestamp": range(10)}
    )
    recgym.describe(Dataset.from_frames(log), export=tmp_path / "out", split="time")
    parts = [
        load_dataset(tmp_path / "out" / f"{view}.{suffix}", scale="1..10") for view in ("public", "private", "test")
    ]
    assert [len(part.rows) for part in parts] == [4, 4, 2]
    assert [row for part in parts for row in rows_of(part)] == rows_of(Dataset.from_frames(log))
    with pytest.raises(InputError, match="new or empty folder"):
        recgym.describe("demo", export=tmp_path / "out")


def test_the_command_takes_options_and_prints_one_object(tmp_path):
    saved(tmp_path, log__csv=LOG.replace("user_id", "who"))
    command = [sys.executable, "-c", "from recgym.cli import main; main()", "data", tmp_path, "--json"]
    found = json.loads(
        subprocess.run([*command, "--read", "user=who", "--read", "noun=book"], capture_output=True).stdout
    )
    assert (found["users"], found["items"], found["interactions"]) == (2, 2, 3)
    assert found["mean_rating"] == pytest.approx(11.5 / 3)
    assert "books" in found["persona"]


def test_no_prompt_or_feeling_about_books_speaks_of_films(make):
    log, items, _ = demo_frames(n_users=60)
    items = items.assign(title=[f"Volume {{{n}}}" for n in range(len(items))]).drop(columns="genres")
    env = make(
        data=Dataset.from_frames(log, items, noun="book"),
        llm=(spy := Spy(Hashing())),
        action="slate",
        render_mode="ansi",
    )
    visit(env, actions=np.arange(20).reshape(5, 4), likes="poems")
    said = " ".join([env.render(), env.unwrapped.ask("Zzz?"), *env.unwrapped.feelings(), *map(repr, spy.asked)]).lower()
    assert "my favorite books" in said
    assert not [word for word in ("film", "movie", "watch") if word in said]


@pytest.mark.parametrize("env_id", ["Agent4Rec-v0", "AFL-v0", "AgentCF-v0", "AgentSociety-Rank-v0"])
def test_every_family_runs_on_a_bare_log_with_users_of_two_rows(tmp_path, env_id):
    log = demo_frames(n_users=60)[0][["user", "item"]]
    brief = pd.DataFrame({"user": np.repeat(np.arange(100, 130), 2), "item": np.tile([1, 2], 30)})
    pd.concat([log, brief]).to_csv(path := tmp_path / "log.csv", index=False)
    result = recgym.evaluate(env_id, ["pop"], users=3, data=path, llm=Hashing())
    assert np.isfinite(result.policies["pop"]["return"].mean)
    assert any("no title" in note for note in result.notes)


_SAMPLES = {
    "log.csv": LOG,
    "items.csv": ITEMS,
    "log.jsonl": lines({"user": 1, "asin": "a", "overall": 4, "date": "2020-01-01", "categories": [["A"]]}) * 2,
    "a.inter": "user_id:token\titem_id_list:token_seq\titem_id:token\n1\t2 3\t4\n",
    "a.item": "item_id:token\tclass:token_seq\n4\tA B\n",
    "ratings.dat": "1::20::5::200\n1::10::3::100\n",
    "movies.dat": "10::A (1999)::Drama|War\n",
    "steam_reviews.json": "{u'username': u'a', u'product_id': u'10', u'date': u'2011-11-05'}\n",
    "user_taggedartists.dat": "".join(f"{u}\t{a}\t1\t1\t1\t2009\n" for u in range(4) for a in range(4)),
    "artists.dat": "".join(f"{a}\tA\tu\tp\n" for a in range(4)),
}
_FOLDERS = [("log.csv", "items.csv"), ("log.jsonl",), ("a.inter", "a.item"), ("ratings.dat", "movies.dat")]
_FOLDERS += [("steam_reviews.json",), ("user_taggedartists.dat", "artists.dat")]
_DEBRIS = st.sampled_from([*",;\t\n\"'{}[]:-.e0 \0é", "", "1e999", "null", "nan", "::", "9" * 30, "[1]", "{}"])


@settings(max_examples=400)
@given(
    st.sampled_from(_FOLDERS),
    st.lists(st.tuples(st.integers(0, 1), st.floats(0, 1), st.integers(0, 9), _DEBRIS), max_size=3),
)
def test_any_damage_gives_a_data_set_or_a_clear_error(tmp_path_factory, names, edits):
    folder, texts = tmp_path_factory.mktemp("fuzz"), [_SAMPLES[name] for name in names]
    for file, share, length, debris in edits:
        text = texts[file % len(texts)]
        start = int(share * len(text))
        texts[file % len(texts)] = text[:start] + debris + text[start + length :]
    try:
        rows = load_dataset(saved(folder, **dict(zip(names, texts, strict=True)))).rows
    except InputError:
        assert edits
    else:
        assert len(rows) and not ((rows.ratings < 0.5) | (rows.ratings > 5)).any()


@pytest.mark.parametrize(
    ("name", "interactions"),
    [("agentcf", 800), ("agentsociety", 3969), ("amazon-2014", 10_261), ("amazon-2018", 2965), ("llara-steam", 33_461)],
)
def test_real_folders_are_described(real_folder, name, interactions):
    assert recgym.describe(real_folder(name)).to_json()["interactions"] == interactions
