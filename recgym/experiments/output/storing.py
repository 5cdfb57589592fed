"""Writing a run: claiming its folder, and storing its manifest, results and tables."""

import inspect
import json
import os
import platform
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from functools import wraps
from importlib.metadata import version
from operator import methodcaller
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from recgym.agents.agent4rec import Dynamics
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import EPISODES, FORMAT, MANIFEST, REPORT, RESULTS, STEPS
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole
from recgym.utils.progress import say

_FIGURE, _LOCK = "figure.png", "run.lock"
_PACKAGES = ("recgym", "gymnasium", "stable-baselines3", "torch", "transformers", "numpy", "scipy", "pandas")

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result", bound=Result)


def stored(resumed_by: str | None = None) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Make an experiment store its run in the folder `out`, if given. That is claimed before anything slow starts.

    A folder that holds the file `resumed_by` may be used again; the experiment checks that the run is the same.
    """

    def decorate(experiment: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        @wraps(experiment)
        def run(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
            call = inspect.signature(experiment).bind(*args, **kwargs)
            call.apply_defaults()
            given = dict(call.arguments)
            if (out := given.pop("out")) is None:
                return experiment(*args, **kwargs)
            if not isinstance(out, str | os.PathLike):
                raise InputError(f"out must be a folder's path; got {out!r}")
            settings = given.pop("settings")
            with _claim(folder := Path(out).expanduser(), resumed_by):
                result = experiment(*args, **kwargs)
                say(f"{'Updating' if (folder / MANIFEST).exists() else 'Storing'} the run in {folder}")
                _write(folder, {"command": experiment.__name__, "env": given.pop("env_id")} | given | settings, result)
            return result

        return run

    return decorate


def _claim(folder: Path, resumed_by: str | None) -> Any:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        found = {path.name for path in folder.iterdir()} - {_LOCK}
        if found and resumed_by not in found:
            what = "another run" if MANIFEST in found else "other files"
            raise InputError(f"{folder} already holds {what}; choose a new or empty folder with --out")
        return FileLock(folder / _LOCK).acquire(timeout=0)
    except Timeout as error:
        raise InputError(f"another process is running in {folder}") from error
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error


def _write(folder: Path, experiment: dict[str, Any], result: Result) -> None:
    from recgym.experiments.output.charts import image  # matplotlib is slow to import

    plain, here = {}, Path.cwd()
    for name, value in experiment.items():
        try:
            plain[name] = _plain(value)
        except TypeError:
            continue
    manifest = {
        "format": FORMAT,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "experiment": plain,
        "objects": [name for name in experiment if name not in plain],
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


def _plain(value: Any) -> Any:
    """An argument as JSON, from which it can be given again. Other objects raise `TypeError`."""
    if isinstance(value, Mapping | Dynamics):
        entries = asdict(value) if isinstance(value, Dynamics) else value
        return {str(key): _plain(entry) for key, entry in entries.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(entry) for entry in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return json.loads(json.dumps(value.item() if isinstance(value, np.generic) else value))
