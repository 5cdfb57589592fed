"""Tables in the layouts of published data sets. An error names the file, the line and what was expected."""

import ast
import csv
import gzip
import io
import json
from collections.abc import Callable, Collection, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pandas as pd

from recgym.utils.checks import InputError

_SEPARATOR = "\x1f"  # one-character separators take pandas' fast parser
_HEADER_LINES = 10  # within which a header is looked for


def files_like(folder: Path, pattern: str) -> list[Path]:
    """A folder's files whose names match in any letter case, hidden ones aside."""
    visible = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    return sorted(path for path in visible if fnmatch(path.name.lower(), pattern))


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    if not path.is_file():
        raise InputError(f"{path} is missing; unpack the whole data set into {path.parent}")
    try:
        return path.read_text(encoding)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8 ({error}); save it in that encoding") from error


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank."""
    return ((line, text) for line, text in enumerate(read_text(path).split("\n"), 1) if text.strip())


def json_lines(path: Path, expected: str, read: Callable[[dict[str, Any], str], tuple]) -> Iterator[tuple]:
    """What `read` makes of each record and its line. The file may be gzipped, and hold Python's literals for JSON."""
    number = 0
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):  # noqa: B007
                if line.startswith("{'"):
                    line = json.dumps(ast.literal_eval(line))
                if line.lstrip().startswith("["):
                    raise ValueError("it is a list; pandas writes a record to a line with lines=True")
                if not line.isspace():
                    yield read(json.loads(line), line)
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged, cut short or not in UTF-8 ({error})") from error
    except (ValueError, SyntaxError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path}, line {number}: expected {expected}, as one line of JSON; {cause}") from error


def read_table(
    path: Path,
    separator: str,
    columns: list[str],
    texts: Collection[str] = (),
    encoding: str = "utf-8-sig",
    quoted: bool = False,
) -> pd.DataFrame:
    """A table indexed by line number, with numbers in all columns but `texts`. Those called "unused" are dropped.

    Under a header, columns are found by name; without one, by their order. Unless `quoted`, a quote is plain text.
    """
    layout, text = separator.replace("\t", "<tab>").join(columns), read_text(path, encoding)
    wanted = [column for column in columns if column != "unused"]
    skipped, header = _header(text, separator, wanted)
    fields = header or [column.lower() for column in columns]
    places = {column: fields.index(column.lower()) for column in wanted}
    try:
        table = pd.read_csv(
            io.BytesIO(text.replace(separator, _SEPARATOR).encode()),
            sep=_SEPARATOR,
            names=range(len(fields)),
            skiprows=skipped,
            dtype={place: str for column, place in places.items() if column in texts},
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"{path}: expected lines of {layout} ({str(error).strip()})") from error
    if len(table) and not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"{path}, line {skipped + 1}: expected {layout}, found more fields")
    table = table.set_axis(range(skipped + 1, skipped + 1 + len(table))).dropna(how="all")
    if table.empty:
        raise InputError(f"{path} is empty; expected lines of {layout}")
    table = table[list(places.values())].set_axis(wanted, axis=1)
    for column in (name for name in wanted if name not in texts):
        numbers = pd.to_numeric(table[column], errors="coerce")
        if numbers.isna().any():
            line = numbers.isna().idxmax()
            found = text.split("\n", line)[line - 1][:200]
            raise InputError(f"{path}, line {line}: expected {layout} with a number as {column}, found {found!r}")
        table[column] = numbers
    return table


def _header(text: str, separator: str, wanted: list[str]) -> tuple[int, list[str]]:
    """The number of the line that names all wanted columns, and its fields; else 0 and none."""
    for number, line in enumerate(text.split("\n", _HEADER_LINES)[:_HEADER_LINES], 1):
        fields = [field.strip(' "').lower() for field in line.split(separator)]
        if all(column.lower() in fields for column in wanted):
            return number, fields
    return 0, []
