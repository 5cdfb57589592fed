"""Seconds and peak memory of one call, and the inputs that the parts share."""

import ctypes
import gc
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

from synthetic import synthetic_frames

from recgym import Dataset
from recgym.llm import load_embedder

SCALES = (1, 10)
FAMILIES = ("Agent4Rec-v0", "AFL-v0", "AgentCF-v0", "AgentSociety-Rank-v0", "AgentSociety-Review-v0")
ROWS = 20_000  # of the small log


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak, above what the process held before
    result: Any

    def __str__(self) -> str:
        return f"{self.seconds:.{1 + (self.seconds < 1)}f} s, {self.megabytes:.0f} MB"


def cost_of(work: Callable[[], Any]) -> Cost:
    """It needs Linux."""
    before = resident()
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    started, result = time.perf_counter(), work()
    return Cost(time.perf_counter() - started, _status("VmHWM") - before, result)


def resident() -> float:
    """Megabytes, once what is free has gone back to the system."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    return _status("VmRSS")


def growth(name: str, small: Cost, large: Cost) -> list[object]:
    return [name, small, large, f"{large.seconds / small.seconds:.1f}"]


GROWTH = ["", "Small", "Ten times larger", "Growth in time"]


@cache
def log_of(scale: int) -> Dataset:
    return Dataset.from_frames(*synthetic_frames(ROWS * scale, reviews=True))


def settings_for(env_id: str, scale: int, **settings: Any) -> dict[str, Any]:
    return {"data": log_of(scale), **settings} | ({"size": 20 * scale} if env_id == "AgentCF-v0" else {})


def forget(llm: Any) -> None:
    llm.forget()
    load_embedder().forget()


@contextmanager
def empty_cache() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, RECGYM_CACHE=empty):
        yield


def _status(field: str) -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024
