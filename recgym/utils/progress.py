"""Notes and progress bars. Both go to standard error, which leaves standard output to results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

_LOG_SECONDS = 15  # between lines when standard error is a file or a pipe
_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    _console.print(message, soft_wrap=True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar, or an occasional line where a bar cannot be drawn. Yields a function that advances it."""
    live = _console.is_terminal or _console.is_jupyter
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    bar = Progress(*columns, console=_console, disable=not live, redirect_stdout=False, speed_estimate_period=600)
    task = bar.add_task(label, total=total)
    started = logged = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal logged
        bar.advance(task, steps)
        if not live and time.monotonic() - logged > _LOG_SECONDS:
            done, logged = max(bar.tasks[0].completed, 1), time.monotonic()
            say(
                f"{label}: {done:.0f}/{total}, {timedelta(seconds=round((logged - started) * (total / done - 1)))} left"
            )

    if not live:
        say(label)
        yield advance
        return
    with bar:
        yield advance
