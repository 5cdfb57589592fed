"""A platform's database, opened for reading. It hides nothing, so agents get an `InteractionTool` instead."""

import json
import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from recgym.data.dataset import Dataset
from recgym.data.platform import index
from recgym.data.platform.records import Record
from recgym.utils.cache import cached_file, fingerprint
from recgym.utils.checks import InputError
from recgym.utils.progress import say


class Platform:
    def __init__(self, path: Path, source: Dataset | Path) -> None:
        self._source = source
        self.fingerprint, self._lock = path.stem, threading.Lock()
        self._database = sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True, check_same_thread=False)

    @classmethod
    def of(cls, data: Dataset | str | os.PathLike[str]) -> "Platform":
        """From a folder with the challenge's three files, or a data set. Either is indexed once, in the cache."""
        if isinstance(data, Dataset) and data.folder is None:
            texts = () if data.rows.reviews is None else data.rows.reviews
            ids = data.user_ids.tolist(), data.item_ids.tolist(), data.demographics.to_csv()
            key = fingerprint(data.rows.fingerprint, data.times, *ids, *texts)
            return cls._indexed(key, data, lambda: index.rows_of_dataset(data))
        folder = Path(str(data.folder) if isinstance(data, Dataset) else data).expanduser()
        if not folder.is_dir():
            raise InputError(f"there is no folder {folder}")
        files = index.files_in(folder)
        key = fingerprint([(path.resolve(), path.stat().st_size, path.stat().st_mtime_ns) for path in files.values()])
        return cls._indexed(key, folder.resolve(), lambda: index.rows_of_files(files))

    def record(self, table: str, record_id: str) -> Record | None:
        """A `"user"` or an `"item"`. Of several with one id, the last."""
        found = self.select(f"SELECT record FROM {table} WHERE id = ? ORDER BY rowid DESC LIMIT 1", record_id)
        return json.loads(found[0][0]) if found else None

    def reviews(self, column: str, value: str) -> list[Record]:
        """Those with this `"id"`, `"user"` or `"item"`, in the order of the file."""
        found = self.select(f"SELECT rowid, record FROM review WHERE {column} = ?", value)
        return json.loads(f"[{','.join(record for _, record in sorted(found))}]")

    def select(self, query: str, *values: str) -> list[tuple]:
        with self._lock:
            return self._database.execute(query, values).fetchall()

    def stream(self, query: str) -> Iterator[Any]:
        """For one thread, and answers too large to hold."""
        return self._database.execute(query)

    @classmethod
    def _indexed(cls, key: str, source: Dataset | Path, rows: Callable[[], index.Rows]) -> "Platform":
        def write(path: Path) -> None:
            say(f"Indexing {source}")
            index.write(rows(), path)

        return cached_file("platform", f"{key}-{index.VERSION}.sqlite", write, lambda path: cls._opened(path, source))

    @classmethod
    def _opened(cls, path: Path, source: Dataset | Path) -> "Platform | None":
        try:
            platform = cls(path, source) if path.is_file() else None
            return platform if platform and platform.select("SELECT max(rowid) FROM review") else None
        except sqlite3.DatabaseError:
            return None

    def __reduce__(self) -> tuple:
        return Platform.of, (self._source,)

    def __deepcopy__(self, memo: dict) -> "Platform":
        return self  # Gymnasium copies an environment's arguments; the database never changes
