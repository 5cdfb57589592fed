"""Tables in the fixed layouts of published data sets. An error names the file, the line and what was expected."""

import csv
import io
from collections.abc import Collection
from pathlib import Path

import pandas as pd

from recgym.utils.checks import InputError

_SEPARATOR = "\x1f"  # one-character separators take pandas' fast parser


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    if not path.is_file():
        raise InputError(f"{path} is missing; unpack the whole data set into {path.parent}")
    try:
        return path.read_text(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8 ({error}); save it in that encoding") from error


def read_table(
    path: Path, separator: str, columns: list[str], texts: Collection[str] = (), encoding: str = "utf-8-sig"
) -> pd.DataFrame:
    """A table indexed by line number, with numbers in all columns but `texts`. Those called "unused" are dropped.

    If a line starts with the first two columns' names, it is the header, and it and the lines above it are skipped.
    """
    layout = separator.replace("\t", "<tab>").join(columns)
    try:
        table = pd.read_csv(
            io.BytesIO(read_text(path, encoding).replace(separator, _SEPARATOR).encode()),
            sep=_SEPARATOR,
            names=range(len(columns)),
            dtype={place: str for place, column in enumerate(columns) if column in texts},
            quoting=csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: expected lines of {layout} ({str(error).strip()})") from error
    if not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"{path}, line 1: expected {layout}, found more fields, such as row numbers")
    table = _below_header(table.set_axis(table.index + 1).dropna(how="all"), columns)
    if table.empty:
        raise InputError(f"{path} is empty; expected lines of {layout}")
    for place, column in enumerate(columns):
        if column in (*texts, "unused"):
            continue
        numbers = pd.to_numeric(table[place], errors="coerce")
        if numbers.isna().any():
            line = numbers.isna().idxmax()
            found = "" if pd.isna(table.at[line, place]) else table.at[line, place]
            raise InputError(f"{path}, line {line}: expected {layout} with a number as {column}, found {found!r}")
        table[place] = numbers
    return table.set_axis(columns, axis=1).drop(columns="unused", errors="ignore")


def _below_header(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    names = [column.lower() for column in columns[:2]]
    for line, *cells in table.iloc[:10, :2].itertuples():
        if [str(cell).strip().lower() for cell in cells] == names:
            return table.loc[line + 1 :].copy()
    return table
