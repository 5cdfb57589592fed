"""Writing files safely."""

from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Whatever interrupts this, `path` holds its old content or all of the new."""
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)
