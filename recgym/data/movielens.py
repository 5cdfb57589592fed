"""Readers for MovieLens-1M and MovieLens-100K, in the layouts that GroupLens publishes."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.columns import Options
from recgym.data.dataset import Dataset
from recgym.data.delimited import read_table
from recgym.data.files import file_in, files_like
from recgym.data.logs import read_log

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


def read_1m(folder: Path, options: Options) -> Dataset:
    """Or MovieLens-10M, which has no users.dat and is in UTF-8."""
    if not files_like(folder, "movies.dat"):
        return read_log(file_in(folder, "ratings.dat"), options)
    described = bool(files_like(folder, "users.dat"))
    read = partial(_read, folder, options.get("encoding", "latin-1" if described else "utf-8-sig"))
    ratings, films = read("ratings.dat", "::", _RATING_COLUMNS), read("movies.dat", "::", ["item", "title", "genres"])
    if not described:
        return _dataset(ratings, films, None, options)
    users = read("users.dat", "::", ["user", "gender", "age", "job", "unused"])
    users["age"] = users["age"].map(_AGES_1M)
    users["occupation"] = users.pop("job").map(dict(enumerate(_OCCUPATIONS_1M.split(", "))))
    return _dataset(ratings, films, users, options)


def read_100k(folder: Path, options: Options) -> Dataset:
    genres, read = _GENRES_100K.split(", "), partial(_read, folder, options.get("encoding", "latin-1"))
    films = read("u.item", "|", ["item", "title", *["unused"] * 4, *genres])
    films["genres"] = [np.array(genres)[flags].tolist() for flags in films[genres].to_numpy(bool)]
    users = read("u.user", "|", ["user", "age", "gender", "occupation", "unused"])
    return _dataset(read("u.data", "\t", _RATING_COLUMNS), films.drop(columns=genres), users, options)


def _dataset(ratings: pd.DataFrame, films: pd.DataFrame, users: pd.DataFrame | None, options: Options) -> Dataset:
    if users is not None:
        users["gender"] = users["gender"].str.upper().map(_GENDERS)
    return Dataset.from_frames(ratings, films, users, **{"noun": "film", **options})


def _read(folder: Path, encoding: str, name: str, separator: str, columns: list[str]) -> pd.DataFrame:
    return read_table(file_in(folder, name), separator, columns, _TEXT_COLUMNS, encoding)
