"""Writing a run: claiming its folder, and storing its manifest, results and tables."""

import inspect
import json
import os
import platform
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import wraps
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import pandas as pd
from filelock import FileLock, Timeout

from recgym.experiments.arguments import plain
from recgym.experiments.output.journal import FOLDER as JOURNAL
from recgym.experiments.output.journal import Journal
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import EPISODES, FORMAT, MANIFEST, REPORT, RESULTS, STEPS
from recgym.experiments.running import Runner
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole
from recgym.utils.progress import say

_FIGURE, _LOCK = "figure.png", "run.lock"
_PACKAGES = ("recgym", "gymnasium", "stable-baselines3", "torch", "transformers", "numpy", "scipy", "pandas")

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=Result)


def stored(resumed_by: str = JOURNAL) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Give an experiment its `workers`, and store its run in the folder `out`, which is claimed before it starts.

    A folder that holds `resumed_by` may be used again. Unless that is the journal, the experiment itself resumes.
    """

    def decorate(experiment: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        @wraps(experiment)
        def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            call = inspect.signature(experiment).bind(*args, **kwargs)
            call.apply_defaults()
            given = dict(call.arguments)
            out, settings = given.pop("out"), given.pop("settings")
            runner = Runner(given.pop("workers", None), given.pop("ray_address", None))
            if not isinstance(out, str | os.PathLike | None):
                raise InputError(f"out must be a folder's path; got {out!r}")
            if out is None:
                with runner.in_charge():
                    return experiment(*args, **kwargs)
            arguments = {"command": experiment.__name__, "env": given.pop("env_id")} | given | settings
            with _claim(folder := Path(out).expanduser(), resumed_by):
                runner.journal = Journal(folder, plain(arguments)) if resumed_by == JOURNAL else None
                with runner.in_charge():
                    result = experiment(*args, **kwargs)
                say(f"{'Updating' if (folder / MANIFEST).exists() else 'Storing'} the run in {folder}")
                _write(folder, arguments, result)
                if runner.journal:
                    runner.journal.remove()
            return result

        return run

    return decorate


def _claim(folder: Path, resumed_by: str) -> Any:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        found = {path.name for path in folder.iterdir()} - {_LOCK}
        if found and resumed_by not in found:
            what = "a finished run" if MANIFEST in found else "other files"
            raise InputError(f"{folder} already holds {what}; choose a new or empty folder with --out")
        return FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another process is running in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def _write(folder: Path, experiment: dict[str, Any], result: Result) -> None:
    from recgym.experiments.output.charts import image  # matplotlib is slow to import

    repeatable, here = {}, Path.cwd()
    for name, value in experiment.items():
        with suppress(TypeError):
            repeatable[name] = plain(value, describing=False)
    manifest = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "experiment": repeatable,
        "objects": [name for name in experiment if name not in repeatable],
        "started_in": os.path.relpath(here, folder.resolve()) if here.drive == folder.resolve().drive else str(here),
        "simulator": result.simulator,
        "packages": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
    }
    (folder / REPORT).unlink(missing_ok=True)  # of an earlier stage of a resumed run
    write_results(folder, result)
    for name, table in ((STEPS, methodcaller("step_table")), (EPISODES, methodcaller("episode_table"))):
        joined = pd.concat({policy: table(visits) for policy, visits in result.visits.items()}, names=["policy"])
        write_whole(folder / name, joined.reset_index("policy").to_parquet(index=False))
    write_whole(folder / _FIGURE, image(result.figure(), "png"))
    write_whole(folder / MANIFEST, json.dumps(manifest, indent=1).encode())  # last, so that it marks a whole run


def write_results(folder: Path, result: Result) -> None:
    page = {"title": result.title, "sections": [section.to_json() for section in result.sections()]}
    write_whole(folder / RESULTS, json.dumps(result.to_json() | page, indent=1).encode())
