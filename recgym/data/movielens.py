"""Readers for MovieLens-1M and MovieLens-100K, in the layouts that GroupLens publishes."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.dataset import Dataset
from recgym.data.delimited import read_table

_RATING_COLUMNS = ["user", "item", "rating", "time"]
_TEXT_COLUMNS = ("title", "genres", "gender", "occupation")
_GENDERS = {"F": "female", "M": "male"}
_AGES_1M = {1: "under 18", 18: "18-24", 25: "25-34", 35: "35-44", 45: "45-49", 50: "50-55", 56: "56 or over"}
_OCCUPATIONS_1M = (
    "other, academic, artist, clerical worker, college student, customer service worker, health care worker, manager, "
    "farmer, homemaker, school student, lawyer, programmer, retired, sales worker, scientist, self-employed, "
    "engineer, craftsperson, unemployed, writer"
)
_GENRES_100K = (
    "Action, Adventure, Animation, Children's, Comedy, Crime, Documentary, Drama, Fantasy, Film-Noir, Horror, "
    "Musical, Mystery, Romance, Sci-Fi, Thriller, War, Western"
)
_YEAR = re.compile(r"\s*\((\d{4})\)(?: \(V\))?\s*$")
_OTHER_TITLE = re.compile(r"(?<=.) \(.*\)$")
_LATE_ARTICLE = re.compile(r"(.+), (The|An?|L[ae]s?|L'|El|Il|D(?:er|ie|as))(:.*)?")


def read_1m(folder: Path) -> Dataset:
    ratings = _read(folder / "ratings.dat", "::", _RATING_COLUMNS)
    films = _read(folder / "movies.dat", "::", ["item", "title", "genres"])
    users = _read(folder / "users.dat", "::", ["user", "gender", "age", "job", "unused"])
    users["age"] = users["age"].map(_AGES_1M)
    users["occupation"] = users["job"].map(dict(enumerate(_OCCUPATIONS_1M.split(", "))))
    return _dataset(ratings, films, users)


def read_100k(folder: Path) -> Dataset:
    genres = _GENRES_100K.split(", ")
    ratings = _read(folder / "u.data", "\t", _RATING_COLUMNS)
    films = _read(folder / "u.item", "|", ["item", "title", *["unused"] * 4, *genres])
    films["genres"] = [np.array(genres)[flags].tolist() for flags in films[genres].to_numpy(bool)]
    users = _read(folder / "u.user", "|", ["user", "age", "gender", "occupation", "unused"])
    return _dataset(ratings, films, users)


def parse_title(listed: str) -> tuple[str, float]:
    """`Matrix, The (1999)` becomes `The Matrix` and 1999: language models know titles as people write them."""
    year = _YEAR.search(listed)
    title = _OTHER_TITLE.sub("", _YEAR.sub("", html.unescape(listed)))
    if match := _LATE_ARTICLE.fullmatch(title):
        name, article, subtitle = match.groups("")
        title = article + ("" if article.endswith("'") else " ") + name + subtitle
    return title, float(year[1]) if year else np.nan


def _dataset(ratings: pd.DataFrame, films: pd.DataFrame, users: pd.DataFrame) -> Dataset:
    films["title"], films["year"] = zip(*map(parse_title, films["title"].fillna("")), strict=True)
    users["gender"] = users["gender"].str.upper().map(_GENDERS)
    return Dataset.from_frames(ratings, films, users).called("film")


def _read(path: Path, separator: str, columns: list[str]) -> pd.DataFrame:
    return read_table(path, separator, columns, _TEXT_COLUMNS, "latin-1")
