"""Every reader, on 100,000 and a million rows, beside pandas merely parsing the same log as CSV."""

import re
import tempfile
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from common import print_table
from synthetic import synthetic_frames

from recgym import load_dataset
from timings.measuring import GROWTH, SCALES, cost_of, empty_cache, growth

_ROWS = 100_000
Writer = Callable[[Path, pd.DataFrame, pd.DataFrame], object]


def _text(frame: pd.DataFrame, path: Path, separator: str, header: bool = False) -> None:
    path.write_text(frame.to_csv(sep="\x1f", header=header, index=False).replace("\x1f", separator))


def _lines(frame: pd.DataFrame, path: Path) -> None:
    frame.to_json(path, orient="records", lines=True)


def _spreadsheet(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    dates = pd.to_datetime(log["timestamp"], unit="s").dt.strftime("%d.%m.%Y %H:%M")
    log.assign(timestamp=dates, rating=log["rating"] - 0.5).to_csv(folder / "log.csv", sep=";", decimal=",")


def _movielens(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    _text(log, folder / "ratings.dat", "::")
    _text(items, folder / "movies.dat", "::")


def _steam(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    records = log.set_axis(["username", "product_id", "hours", "date"], axis=1).to_dict("records")
    (folder / "steam_reviews.json").write_text("\n".join(map(repr, records)))


def _lastfm(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    _text(log.assign(timestamp=1, month=1, year=2000 + log["timestamp"] % 9), folder / "user_taggedartists.dat", "\t")
    _text(items.assign(picture=""), folder / "artists.dat", "\t")


def _sequences(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    _text(items.iloc[:, :2], folder / "id2name.txt", "::")
    windows = np.lib.stride_tricks.sliding_window_view(log["item_id"].astype(int).astype(str), 4)
    table = pd.DataFrame({"seq": list(map(" ".join, windows[:, :3])), "len_seq": 3, "next": windows[:, 3]})
    for name, part in (("train", table), ("val", table[:100]), ("test", table[:100])):
        _text(part, folder / f"{name}.tsv", "\t", header=True)


def _challenge(folder: Path, log: pd.DataFrame, items: pd.DataFrame) -> None:
    _lines(log.rename(columns={"rating": "stars"}).assign(review_id=log.index), folder / "review.json")
    _lines(items, folder / "item.json")
    _lines(log[["user_id"]].drop_duplicates(), folder / "user.json")


_WRITERS: dict[str, Writer] = {
    "CSV": lambda folder, log, items: (log.to_csv(folder / "log.csv"), items.to_csv(folder / "items.csv")),
    "CSV with semicolons and dates": _spreadsheet,
    "Parquet": lambda folder, log, items: log.to_parquet(folder / "log.parquet"),
    "Amazon's JSON, gzipped": lambda folder, log, items: _lines(
        log.rename(columns={"item_id": "asin"}), folder / "a.json.gz"
    ),
    "RecBole atomic": lambda folder, log, items: _text(log, folder / "a.inter", "\t", header=True),
    "MovieLens": _movielens,
    "Steam's Python literals": _steam,
    "Last.fm": _lastfm,
    "Sequence files": _sequences,
    "The challenge's files, with indexing": _challenge,
}


def _rows(only: str) -> Iterator[list[object]]:
    frames = [synthetic_frames(_ROWS * scale) for scale in SCALES]
    frames = [(log.assign(timestamp=log["timestamp"].dt.as_unit("s").astype("int64")), items) for log, items in frames]
    readers = {name: (write, load_dataset) for name, write in _WRITERS.items()}
    readers["`pandas.read_csv` alone"] = (
        _WRITERS["CSV"],
        lambda folder: pd.read_csv(folder / "log.csv", dtype={1: str, 2: str}),
    )
    for name, (write, read) in ((name, way) for name, way in readers.items() if re.search(only, name)):
        costs = []
        for log, items in frames:
            with tempfile.TemporaryDirectory() as folder, empty_cache():
                write(Path(folder), log, items)
                costs.append(cost_of(lambda read=read, folder=folder: read(Path(folder)))._replace(result=None))
        yield growth(name, *costs)


def main(options: Namespace) -> None:
    print_table(GROWTH, _rows(options.only))
