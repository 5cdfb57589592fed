"""Finding and opening data files. Any of them may be gzipped, and have its name in any letter case."""

import ast
import gzip
import json
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path
from typing import IO, Any

from recgym.utils.checks import InputError

MAX_TABLE_BYTES = 2 * 2**30  # of a delimited file, which is held in memory; unpacked
MAX_ARCHIVE_BYTES = 32 * 2**30


def plain_name(path: Path) -> str:
    return path.name.lower().removesuffix(".gz")


def visible(folder: Path) -> list[Path]:
    """A folder's entries, less what file managers and spreadsheets leave behind."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__MACOSX")))


def files_like(folder: Path, pattern: str) -> list[Path]:
    return [path for path in visible(folder) if path.is_file() and fnmatch(plain_name(path), pattern)]


def file_in(folder: Path, name: str) -> Path:
    if not (found := files_like(folder, name)):
        raise InputError(f"{folder / name} is missing; unpack the whole data set into {folder}")
    return found[0]


@contextmanager
def opened(path: Path, encoding: str = "utf-8-sig") -> Iterator[IO[str]]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding=encoding) as file:
            yield file
    except UnicodeError as error:
        remedy = "save it in UTF-8, or name its own with the option encoding, as in encoding=cp1252 or encoding=utf-16"
        raise InputError(f"{path} is not text in {encoding.removesuffix('-sig')} ({error}); {remedy}") from error
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} is damaged, cut short or cannot be read ({error})") from error


def read_text(path: Path, encoding: str = "utf-8-sig") -> str:
    with opened(path, encoding) as file:
        parts: list[str] = []
        while max(path.stat().st_size, sum(map(len, parts))) <= MAX_TABLE_BYTES:
            if not (part := file.read(2**24)):
                return "".join(parts)
            parts.append(part)
    raise InputError(
        f"{path} is over the limit of {MAX_TABLE_BYTES / 2**30:g} GiB; save it as Parquet, or a part of it"
    )


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank."""
    return ((line, text) for line, text in enumerate(read_text(path).split("\n"), 1) if text.strip())


def json_lines(
    path: Path, expected: str, read: Callable[[dict[str, Any], str], Any], encoding: str = "utf-8-sig"
) -> Iterator[tuple[int, Any]]:
    """Each record's line number, and what `read` makes of the record and its line. Python's literals pass for JSON."""
    with opened(path, encoding) as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.startswith(("{'", "{u'")):
                    line = json.dumps(ast.literal_eval(line))
                if line.lstrip().startswith("["):
                    raise ValueError("it is a list; pandas writes a record to a line with lines=True")
                if not line.isspace():
                    yield number, read(json.loads(line), line)
            except (ValueError, SyntaxError, KeyError, TypeError, AttributeError, RecursionError) as error:
                cause = f"it has no {error}" if isinstance(error, KeyError) else error
                raise InputError(f"{path}, line {number}: expected {expected}, as one line of JSON; {cause}") from error


@contextmanager
def unpacked(path: Path) -> Iterator[Path]:
    """A zip file as a temporary folder. Errors name the files by their place in the archive."""
    with tempfile.TemporaryDirectory() as folder:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_ARCHIVE_BYTES:
                    raise InputError(f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES // 2**30} GiB")
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError) as error:
            raise InputError(f"{path} cannot be unpacked ({error})") from error
        try:
            yield Path(folder)
        except InputError as error:
            raise InputError(str(error).replace(folder, str(path))) from error
