"""Fitted arrays on disk, keyed by a fingerprint of everything that produced them."""

import hashlib
import inspect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load, save

from recgym.utils.checks import InputError
from recgym.utils.files import write_whole
from recgym.utils.progress import say

Arrays = dict[str, np.ndarray]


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
    """Load the arrays stored under `key`, or build and store them.

    Of several processes, one builds while the others wait. A file appears whole or not at all, and one that cannot
    be read is built again.
    """
    folder = Path(os.environ.get("RECGYM_CACHE") or platformdirs.user_cache_dir("recgym")).expanduser()
    path = folder / f"{name}-{key}.safetensors"
    if arrays := _read(path):
        return arrays
    lock = FileLock(path.with_suffix(".lock"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=1)
    except TimeoutError:
        say(f"Waiting for another process to fit {name}")
        lock.acquire()
    except OSError as error:
        raise InputError(f"cannot write to {folder} ({error.strerror}); set RECGYM_CACHE to another folder") from error
    try:
        if arrays := _read(path):
            return arrays
        content = save({label: np.asarray(array, order="C") for label, array in build().items()})
        write_whole(path, content)
        return load(content)
    finally:
        lock.release()


def _read(path: Path) -> Arrays | None:
    try:
        return load(path.read_bytes())
    except (OSError, SafetensorError):
        return None
