import functools
import hashlib
import http.server
import threading
import zipfile
from dataclasses import replace

import pytest

from recgym.data import load_dataset
from recgym.data.download import Archive
from recgym.data.titles import parse_title
from recgym.utils.checks import InputError

FILES = {
    "ratings.dat": "1::20::5::200\n1::10::3::100\n2::10::4::300\n",
    "movies.dat": '10::Café, The: A Story (1999)::Drama|War\n20::"Quoted (1950)::Comedy\n',
    "users.dat": "1::F::25::12::00000\n2::M::56::13::11111-2222\n",
}


def write(folder, **changes):
    for name, text in FILES.items():
        (folder / name).write_bytes(changes.get(name.removesuffix(".dat"), text).encode("latin-1"))
    return folder


@pytest.mark.parametrize(
    ("listed", "title", "year"),
    [
        ("Matrix, The (1999)", "The Matrix", 1999),
        ("Godfather: Part II, The (1974)", "The Godfather: Part II", 1974),
        ("City of Lost Children, The (Cité des enfants perdus, La) (1995)", "The City of Lost Children", 1995),
        ("Avventura, L' (1960) ", "L'Avventura", 1960),
        ("Paris, Texas (1984)", "Paris, Texas", 1984),
    ],
)
def test_titles_read_as_people_write_them(listed, title, year):
    assert parse_title(listed) == (title, year)


@pytest.mark.parametrize("ratings", [FILES["ratings.dat"], "\r\n" + FILES["ratings.dat"].replace("\n", "\r\n\r\n")])
def test_the_1m_layout(tmp_path, ratings):
    dataset = load_dataset(write(tmp_path, ratings=ratings))
    assert dataset.titles == ["The Café: A Story", '"Quoted']
    assert dataset.catalog.genres_of(0) == ["Drama", "War"]
    assert dataset.rows.history(dataset.user_index(1)).ratings.tolist() == [3, 5]
    assert dataset.attributes(0) == {"gender": "female", "age": "25-34", "occupation": "programmer"}


@pytest.mark.parametrize(
    ("ratings", "message"),
    [
        ("1::10::5::1\n1::20::good::2\n", "ratings.dat, line 2.*rating.*::good::"),
        ("1,10,5,1\n", "line 1: expected user::item::rating::time"),
        ("1::10::5::1::extra\n", "more fields"),
        ("1::10::5::1\n1::20::5\n", "line 2.*time"),
        ("", "empty"),
    ],
)
def test_a_damaged_file_is_named_with_its_line(tmp_path, ratings, message):
    with pytest.raises(InputError, match=message):
        load_dataset(write(tmp_path, ratings=ratings))


@pytest.mark.parametrize(
    ("name", "users", "items", "rows", "mean"),
    [("ml-1m", 6040, 3883, 1_000_209, 3.5816), ("ml-100k", 943, 1682, 100_000, 3.5299)],
)
def test_the_real_files(real_folder, name, users, items, rows, mean):
    dataset = load_dataset(real_folder(name))
    assert (len(dataset.user_ids), len(dataset.item_ids), len(dataset.rows)) == (users, items, rows)
    assert dataset.rows.mean_rating == pytest.approx(mean, abs=1e-4)
    assert dataset.catalog.describe(0) == "Toy Story (Animation, Children's, Comedy)"


@pytest.fixture
def served(tmp_path, monkeypatch):
    """An archive on a loopback server, the server, and the folder that the archive goes to."""
    with zipfile.ZipFile(tmp_path / "films.zip", "w") as archive:
        for name, text in FILES.items():
            archive.writestr(f"films/{name}", text.encode("latin-1"))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    monkeypatch.setenv("RECGYM_DATA", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        md5 = hashlib.md5((tmp_path / "films.zip").read_bytes()).hexdigest()
        url = f"http://127.0.0.1:{server.server_port}/films.zip"
        yield Archive("films", url, md5, "for tests only"), server, tmp_path / "home"
        server.shutdown()


def test_the_first_use_downloads_and_states_the_licence(served, capsys):
    archive, _, home = served
    assert len(load_dataset(archive.folder()).rows) == 3
    assert "for tests only" in capsys.readouterr().err
    assert replace(archive, url="not asked again").folder() == home / "films"


def test_a_wrong_checksum_keeps_nothing(served):
    archive, _, home = served
    with pytest.raises(InputError, match="checksum"):
        replace(archive, md5="0" * 32).folder()
    assert [path.name for path in home.iterdir() if path.suffix != ".lock"] == []


def test_offline_the_error_says_where_to_put_the_file(served, tmp_path):
    archive, server, home = served
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError) as error:
        archive.folder()
    assert archive.url in str(error.value)
    assert str(home / "films.zip") in str(error.value)
    (tmp_path / "films.zip").rename(home / "films.zip")
    assert (archive.folder() / "ratings.dat").is_file()
