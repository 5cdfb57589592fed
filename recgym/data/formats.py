"""A table from a file of delimited text, Parquet or JSON lines, under the file's own column names."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from recgym.data.columns import COLUMN_OPTIONS, MAX_ROWS, Options, encoding_of, recognise
from recgym.data.delimited import Header, first_rows, read_cells
from recgym.data.files import json_lines, plain_name
from recgym.utils.checks import InputError

SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", ".json", ".jsonl", ".ndjson")
_KEYED_RECORDS = 1000  # those whose keys are a JSON file's columns
_RECORDS_AT_ONCE = 200_000


class TableFile(ABC):
    def __init__(self, path: Path, options: Options) -> None:
        self.path, self._options = path, options

    @staticmethod
    def at(path: Path, options: Options) -> "TableFile":
        suffix = Path(plain_name(path)).suffix
        if suffix in (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".tar", ".tgz"):
            raise InputError(f"recgym does not open {suffix} files such as {path}; save or unpack it as CSV or Parquet")
        kind = _Parquet if suffix in (".parquet", ".pq") else _JsonLines if "json" in suffix else _Delimited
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
        used = {self.names[place].lower() for place in roles.values()}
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
        for place in (roles[role] for role in ("user", "item", "title") if role in roles):
            broken = cells[place].str.contains("\n", regex=False, na=False)
            if broken.any() and (place != roles.get("title") or self._swallows(cells[place][broken])):
                expected = f"{self.names[place]} on one line, found a quote that a later line closes"
                raise InputError(f"{self.path}, line {broken.idxmax()}: expected {expected}")
        return cells

    def _swallows(self, texts: pd.Series) -> bool:
        return any(text.partition("\n")[2].count(self._header.separator) >= len(self.names) - 1 for text in texts)


class _Parquet(TableFile):
    @cached_property
    def names(self) -> list[str]:
        try:
            metadata = parquet.read_metadata(self.path)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged, or no Parquet file ({error})") from error
        if metadata.num_rows > MAX_ROWS:
            raise InputError(f"{self.path} is over the limit of {MAX_ROWS:,} rows; give a part of it")
        return metadata.schema.to_arrow_schema().names

    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame:
        try:
            table = parquet.read_table(self.path, columns=[self.names[place] for place in places])
            frame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
        except (OSError, pa.ArrowException) as error:
            raise InputError(f"{self.path} is damaged ({error})") from error
        return frame.set_axis(np.arange(1, len(frame) + 1))


class _JsonLines(TableFile):
    @cached_property
    def names(self) -> list[str]:
        records = json_lines(self.path, "a record", lambda record, _: record.keys(), encoding_of(self._options))
        return list(dict.fromkeys(key for _, keys in islice(records, _KEYED_RECORDS) for key in keys)) or [""]

    def _read(self, places: list[int], roles: dict[str, int]) -> pd.DataFrame:
        keys, parts = [self.names[place] for place in places], []
        rows = json_lines(
            self.path, "a record", lambda record, _: list(map(record.get, keys)), encoding_of(self._options)
        )
        while part := dict(islice(rows, _RECORDS_AT_ONCE)):
            parts.append(pd.DataFrame(part.values(), pd.Index(part, name="line"), dtype=object))
            if len(parts) * _RECORDS_AT_ONCE > MAX_ROWS:
                raise InputError(f"{self.path} is over the limit of {MAX_ROWS:,} rows; give a part of it")
        if not parts:
            raise InputError(f"{self.path} is empty; expected a record of JSON to a line")
        return pd.concat(parts)
