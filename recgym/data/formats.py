"""A table from a file of delimited text, Parquet or JSON lines, under the file's own column names."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow.dataset import dataset

from recgym.data.columns import COLUMN_OPTIONS, MAX_ROWS, Options, candidates, encoding_of, recognise, within
from recgym.data.delimited import Header, first_rows, read_cells
from recgym.data.files import files_like, json_lines, plain_name
from recgym.utils.checks import InputError

_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")
_KEYED_RECORDS = 1000  # those by whose keys a JSON file is told from others
_RECORDS_AT_ONCE = 200_000


def is_table(path: Path) -> bool:
    """Spark writes a Parquet table as a folder of parts."""
    return bool(files_like(path, "part-*.parquet")) if path.is_dir() else plain_name(path).endswith(_SUFFIXES)


class TableFile(ABC):
    def __init__(self, path: Path, options: Options) -> None:
        self.path, self._options = path, options

    @staticmethod
    def at(path: Path, options: Options) -> "TableFile":
        suffix = Path(plain_name(path)).suffix
        if suffix in (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".tar", ".tgz"):
            raise InputError(f"recgym does not open {suffix} files such as {path}; save or unpack it as CSV or Parquet")
        kind = (
            _Parquet
            if path.is_dir() or suffix in (".parquet", ".pq")
            else _JsonLines
            if "json" in suffix
            else _Delimited
        )
        return kind(path, options)

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """Of the columns."""

    def roles(self, *kinds: str) -> dict[str, int]:
        return {role: place for kind in kinds for role, place in recognise(kind, self.names, self._options).items()}

    def read(self, *kinds: str) -> pd.DataFrame:
        """The columns that have a use in these kinds of table, and any others of the same names."""
        roles = self.roles(*kinds)
        keys = [candidates(kind, self.names, self._options).get(kind[:-1], []) for kind in kinds]  # of items or users
        used = {self.names[place].lower() for place in chain(roles.values(), *keys)}
        places = [place for place, name in enumerate(self.names) if name.lower() in used] or [0]
        frame = self._read(places, roles).set_axis([self.names[place] for place in places], axis=1)
        frame.attrs = {"file": self.path, "columns": self.names}
        return frame

    @abstractmethod
    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame: ...


class _Delimited(TableFile):
    @cached_property
    def _header(self) -> Header:
        """The first line that names the most columns. Where they are given by number, the file has none."""
        rows = first_rows(self.path, encoding_of(self._options))
        if not rows:
            raise InputError(f"{self.path} is empty, or has no columns set apart by commas, semicolons or tabs")
        named = max(rows, key=lambda row: self._recognised(row.names))
        if self._recognised(named.names) < 2 and any(
            isinstance(self._options.get(role), int) for role in COLUMN_OPTIONS
        ):
            return Header(0, rows[0].separator, [str(number + 1) for number in range(len(rows[0].names))])
        return named if self._recognised(named.names) else max(rows, key=lambda row: len(row.names))

    @property
    def names(self) -> list[str]:
        return self._header.names

    def _recognised(self, names: Collection[str]) -> int:
        options = {role: name for role, name in self._options.items() if not isinstance(name, int)}
        return max(len(recognise(kind, names, options)) for kind in ("interactions", "items", "users"))

    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame:
        numbers = [roles.get("rating"), roles.get("time")]
        kinds = {place: "str" for place in places if place not in numbers}
        cells = read_cells(self.path, self._header, kinds, encoding_of(self._options))[places]
        for place in (roles[role] for role in ("user", "item") if role in roles):
            if (broken := cells[place].str.contains("\n", regex=False, na=False)).any():
                expected = f"{self.names[place]} on one line, found a quote that a later line closes"
                raise InputError(f"{self.path}, line {broken.idxmax()}: expected {expected}")
        return cells


class _Parquet(TableFile):
    @cached_property
    def names(self) -> list[str]:
        try:
            self._parts = dataset(self.path, format="parquet")
            rows = self._parts.count_rows()
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged, or no Parquet file ({error})") from error
        within(self.path, rows, MAX_ROWS, "rows")
        return self._parts.schema.names

    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame:
        try:
            table = self._parts.to_table(columns=[self.names[place] for place in places])
            frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged ({error})") from error
        return frame.set_axis(np.arange(1, len(frame) + 1))


class _JsonLines(TableFile):
    @cached_property
    def names(self) -> list[str]:
        records = json_lines(self.path, "a record", lambda record, _: record.keys(), encoding_of(self._options))
        return list(dict.fromkeys(key for _, keys in islice(records, _KEYED_RECORDS) for key in keys)) or [""]

    def read(self, *kinds: str) -> pd.DataFrame:
        """A key that first occurs late may have a use, and then the file is read again."""
        roles, frame = self.roles(*kinds), super().read(*kinds)
        return frame if self.roles(*kinds) == roles else super().read(*kinds)

    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame:
        keys, known, parts = [self.names[place] for place in places], set(self.names), []

        def values(record: dict[str, object], line: str) -> list[object]:
            if not known.issuperset(record.keys()):
                self.names.extend(key for key in record if key not in known)
                known.update(record)
            return list(map(record.get, keys))

        rows = json_lines(self.path, "a record", values, encoding_of(self._options))
        while part := dict(islice(rows, _RECORDS_AT_ONCE)):
            parts.append(pd.DataFrame(part.values(), pd.Index(part, name="line"), dtype=object))
            within(self.path, sum(map(len, parts)), MAX_ROWS, "rows")
        if not parts:
            raise InputError(f"{self.path} is empty; expected a record of JSON to a line")
        return pd.concat(parts)
