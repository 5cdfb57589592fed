"""Notes and progress bars. Both go to standard error, which leaves standard output to results."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

_LOG_SECONDS = 15  # between lines when standard error is a file or a pipe
_console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    _console.print(message, soft_wrap=True)


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar, or an occasional line where a bar cannot be drawn. Yields a function that advances it."""
    live = _console.is_terminal or _console.is_jupyter
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=_console, disable=not live, redirect_stdout=False)
    task = bar.add_task(label, total=total)
    logged = time.monotonic()

    def advance(steps: int) -> None:
        nonlocal logged
        bar.advance(task, steps)
        if not live and time.monotonic() - logged > _LOG_SECONDS:
            say(f"{label}: {bar.tasks[0].completed:.0f}/{total}")
            logged = time.monotonic()

    if not live:
        say(label)
        yield advance
        return
    with bar:
        yield advance
