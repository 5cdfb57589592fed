"""A log of ten million rows from the command line, and memory over a long run."""

import os
import re
import subprocess
import sys
import tempfile
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import gymnasium as gym
from common import print_table

from recgym.llm import load_llm
from timings.measuring import FAMILIES, empty_cache, resident, settings_for

_LANES, _STEPS = 100, 100_000


def _run(*arguments: object) -> list[str]:
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return [f"{time.perf_counter() - started:.0f}", f"{usage.ru_maxrss / 2**20:.1f}"]


def main(options: Namespace) -> None:
    with tempfile.TemporaryDirectory() as folder, empty_cache():
        _run(Path(__file__).parents[1] / "synthetic.py", folder)
        cli = "-c", "from recgym.cli import main; main()"
        evaluate = *cli, "evaluate", "Agent4Rec-v0", "--data", folder, "--llm", options.llm
        commands = {
            "`load_dataset`": ("-c", f"import recgym; recgym.load_dataset({folder!r})"),
            "`recgym evaluate`, with all fitting": evaluate,
            "The same again": evaluate,
        }
        rows = ([name, *_run(*command)] for name, command in commands.items() if re.search(options.only, name))
        print_table(["", "Seconds", "Peak GB"], rows)


def _memory(options: Namespace) -> Iterator[list[object]]:
    llm = load_llm(options.llm, dtype=options.dtype)
    for env_id in FAMILIES:
        envs, sizes = gym.make_vec(env_id, _LANES, **settings_for(env_id, 1, llm=llm, user_model="distilled")), []
        envs.reset(seed=0)
        for _ in range(4):
            for _ in range(_STEPS // _LANES // 4):
                envs.step(envs.action_space.sample())
            sizes.append(resident())
        yield [env_id.removesuffix("-v0"), *(f"{size - sizes[0]:+.0f}" for size in sizes[1:])]


def memory(options: Namespace) -> None:
    print_table(["MB more than after 25,000 steps", "50,000", "75,000", "100,000"], _memory(options))
