"""Fitted arrays and other files on disk, keyed by a fingerprint of everything that produced them."""

import errno
import hashlib
import inspect
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
import platformdirs
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load, save

from recgym.utils.checks import InputError
from recgym.utils.progress import say

Arrays = dict[str, np.ndarray]
_CHECKSUM = "checksum"
_Content = TypeVar("_Content")


def fingerprint(*parts: object) -> str:
    """A short hash of numeric arrays and of values with a stable `repr`."""
    digest = hashlib.sha256()
    for part in parts:
        content = part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode()
        digest.update(len(content).to_bytes(8) + content)
    return digest.hexdigest()[:20]


def describe(thing: Any) -> str:
    """A stable description of a setting. A function's changes with its source."""
    if isinstance(thing, partial):
        return f"{describe(thing.func)} with {thing.args} {thing.keywords}"
    if inspect.isroutine(thing):
        with suppress(OSError, TypeError):  # one typed at a prompt has no source
            return f"{thing.__name__} ({fingerprint(inspect.getsource(thing))})"
        return thing.__name__
    return type(thing).__name__ if " at 0x" in str(thing) else str(thing)


def cached(name: str, key: str, build: Callable[[], Arrays]) -> Arrays:
    """Load the arrays stored under `key`, or build and store them."""

    def write(path: Path) -> None:
        arrays = {label: np.asarray(array, order="C") for label, array in build().items()}
        path.write_bytes(save(arrays | {_CHECKSUM: _checksum(arrays)}))

    return cached_file(name, f"{key}.safetensors", write, _read)


def cached_file(
    name: str, key: str, write: Callable[[Path], None], read: Callable[[Path], _Content | None]
) -> _Content:
    """Read the file stored under `key`, writing it first if `read` finds nothing of use.

    Of several processes, one writes while the others wait. A file appears whole or not at all.
    """
    folder = Path(os.environ.get("RECGYM_CACHE") or platformdirs.user_cache_dir("recgym")).expanduser()
    path = folder / f"{name}-{key}"
    if content := read(path):
        return content
    lock, draft = FileLock(path.with_suffix(".lock")), path.with_suffix(".draft")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except TimeoutError:
        say(f"Waiting for another process to prepare {name}")
        lock.acquire()
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); set RECGYM_CACHE to another folder") from error
    try:
        if not read(path):
            draft.unlink(missing_ok=True)
            write(draft)
            draft.replace(path)
        return cast(_Content, read(path))
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise InputError(f"there is no room in {folder}; make some, or set RECGYM_CACHE to another folder") from error
    finally:
        draft.unlink(missing_ok=True)
        lock.release()


def _read(path: Path) -> Arrays | None:
    try:
        arrays = load(path.read_bytes())
        return arrays if np.array_equal(arrays.pop(_CHECKSUM), _checksum(arrays)) else None
    except (OSError, SafetensorError, KeyError):
        return None


def _checksum(arrays: Arrays) -> np.ndarray:
    return np.array([zlib.crc32(arrays[label].tobytes(), zlib.crc32(label.encode())) for label in sorted(arrays)])
