"""Tables as delimited text. Each is indexed by line number, so that an error can name the file and the line."""

import csv
import io
from collections.abc import Callable, Collection, Mapping
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from recgym.data.columns import MAX_ROWS, within
from recgym.data.files import opened, read_text
from recgym.utils.checks import InputError

_SEPARATORS = ("\t", ";", ",", "|", "::")
_FIELD_CHARACTERS = 2**24
_HEADER_LINES, _HEADER_CHARACTERS = 50, 2**16  # within which a header is looked for


class Header(NamedTuple):
    line: int  # 0 if the file has none
    separator: str
    names: list[str]


def first_rows(path: Path, encoding: str = "utf-8-sig", separators: Collection[str] = _SEPARATORS) -> list[Header]:
    """Each of a file's first lines as the header that it would be, by each separator that it holds."""
    with opened(path, encoding) as file:
        lines = list(islice(io.StringIO(file.read(_HEADER_CHARACTERS)), _HEADER_LINES))
    return [
        Header(number, separator, [name.strip() for name in next(_records(line, separator))])
        for number, line in enumerate(lines, 1)
        for separator in sorted(separators, key=line.count, reverse=True)
        if separator in line
    ]


def read_cells(
    path: Path, header: Header, kinds: Mapping[int, str], encoding: str = "utf-8-sig", quotes: bool = True
) -> pd.DataFrame:
    """The rows below a header, in columns numbered from 0. `kinds` holds the dtypes of those that are text."""
    text, separator, width = read_text(path, encoding), header.separator, len(header.names)
    layout = separator.replace("\t", "<tab>").join(header.names)[:200]
    within(path, text.count("\n"), MAX_ROWS, "rows")
    text = text.split("\n", header.line)[-1] if text.count("\n") >= header.line else ""
    if "\0" in text:
        line = header.line + text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"{path}, line {line}: expected {layout}, found a zero byte, as in UTF-16 or a damaged file")
    lines = _record_lines(path, text, header) if quotes and '"' in text else None
    text = text.replace(separator, _character(separator))
    try:
        table = pd.read_csv(
            io.BytesIO(b"\n" + text.encode()),  # after a blank first row, pandas takes no column for an index
            sep=_character(separator),
            names=range(width + 1),  # a row may end in a separator
            dtype=dict(kinds),
            quoting=csv.QUOTE_NONE if lines is None else csv.QUOTE_MINIMAL,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )[1:]
        overlong = np.flatnonzero(table.pop(width).notna())
    except pd.errors.ParserError:
        rows = _records(text, separator, csv.QUOTE_NONE if lines is None else csv.QUOTE_MINIMAL)
        table, overlong = None, np.flatnonzero([len(row) > width + 1 for row in rows])
    if len(overlong):
        line = header.line + 1 + (overlong[0] if lines is None else lines[overlong[0]])
        raise InputError(f"{path}, line {line}: expected {layout}, found more fields")
    if table is None or table.isna().all(axis=None):
        raise InputError(f"{path} is empty; expected lines of {layout}")
    table.index = pd.Index(header.line + 1 + (np.arange(len(table)) if lines is None else lines), name="line")
    table.attrs["file"] = path
    return table.dropna(how="all")


def read_table(
    path: Path,
    separator: str,
    columns: list[str],
    texts: Collection[str] = (),
    encoding: str = "utf-8-sig",
    quotes: bool = False,
) -> pd.DataFrame:
    """A published layout, with numbers in all columns but `texts`. Those called "unused" are dropped.

    Under a header, columns are found by name; without one, by their order.
    """
    wanted = [column for column in columns if column != "unused"]
    named = _naming(wanted)
    header = next(filter(named, first_rows(path, encoding, [separator])), Header(0, separator, columns))
    places = {column: [name.lower() for name in header.names].index(column.lower()) for column in wanted}
    table = read_cells(path, header, {places[name]: "str" for name in wanted if name in texts}, encoding, quotes)
    table = table[list(places.values())].set_axis(wanted, axis=1)
    for column in (name for name in wanted if name not in texts):
        numbers = pd.to_numeric(table[column], errors="coerce")
        if (wrong := ~np.isfinite(numbers)).any():
            line, layout = wrong.idxmax(), separator.replace("\t", "<tab>").join(columns)
            found = read_text(path, encoding).split("\n", line)[line - 1][:200]
            raise InputError(f"{path}, line {line}: expected {layout} with a number as {column}, found {found!r}")
        table[column] = numbers
    return table


def _naming(columns: list[str]) -> Callable[[Header], bool]:
    return lambda header: set(map(str.lower, columns)) <= set(map(str.lower, header.names))


def _record_lines(path: Path, text: str, header: Header) -> np.ndarray | None:
    """The line at which each record begins, from 0. Between tabs, quotes that no CSV writer made are text: None."""
    records, ends = _records(text, header.separator, strict=True), [0]
    try:
        ends.extend(records.line_num for _ in records)
        if long := np.flatnonzero(np.diff(ends) > 1).tolist():
            lines = text.split("\n")
            for record in (record for record in long if _are_rows(lines[ends[record] : ends[record + 1]], header)):
                del ends[record + 1 :]
                raise csv.Error("it runs on into the next rows")
    except csv.Error as error:
        if header.separator in ("\t", "::"):
            return None
        where, remedy = f"{path}, line {header.line + ends[-1] + 1}", 'A quote within quotes is written ""'
        raise InputError(f"{where}: expected a quoted field that ends in a quote ({error}). {remedy}") from error
    return np.array(ends[:-1])


def _are_rows(lines: list[str], header: Header) -> bool:
    """Whether each line of a record looks like a row of its own, with numbers in the same columns as the others."""
    shapes = {tuple(cell.strip(' "')[:1].isdigit() for cell in line.split(header.separator)) for line in lines}
    return {len(shape) for shape in shapes} == {len(header.names)} and np.all(list(shapes), axis=0).any()


def _records(text: str, separator: str, quoting: Any = csv.QUOTE_MINIMAL, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), _FIELD_CHARACTERS))
    lines = io.TextIOWrapper(io.BytesIO(text.replace(separator, _character(separator)).encode()), "utf-8", newline="\n")
    return csv.reader(lines, delimiter=_character(separator), quoting=quoting, skipinitialspace=True, strict=strict)


def _character(separator: str) -> str:
    """The fast parsers take a separator of one character."""
    return separator if len(separator) == 1 else "\x1f"
