"""Fitted arrays on disk, keyed by a fingerprint of everything that produced them."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from safetensors import SafetensorError
from safetensors.numpy import load, save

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


def cached(name: str, key: str, build: Callable[[], Arrays]) -> Arrays:
    """Load the arrays stored under `key`, or build and store them.

    Of several processes, one builds while the others wait. A file appears whole or not at all, and one that cannot
    be read is built again.
    """
    folder = Path(os.environ.get("RECGYM_CACHE") or platformdirs.user_cache_dir("recgym")).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}-{key}.safetensors"
    lock = FileLock(path.with_suffix(".lock"))
    try:
        lock.acquire(timeout=1)
    except TimeoutError:
        say(f"Waiting for another process to fit {name}")
        lock.acquire()
    try:
        with suppress(FileNotFoundError, SafetensorError):
            return load(path.read_bytes())
        content = save({label: np.asarray(array, order="C") for label, array in build().items()})
        write_whole(path, content)
        return load(content)
    finally:
        lock.release()
