"""Writing files safely."""

import os
from pathlib import Path

from recgym.utils.checks import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Whatever interrupts this, `path` holds its old content or all of the new."""
    draft = path.with_name(f"{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if draft.is_file():
            draft.unlink()
        raise InputError(f"cannot write {path}: {error.strerror}. Put that right, and repeat the command") from error
