"""The folder that holds a run: its manifest, results, and tables of steps and episodes."""

import inspect
import json
import os
import platform
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import wraps
from importlib.metadata import version
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from recgym.agents.agent4rec import Dynamics
from recgym.experiments.output.result import Result
from recgym.experiments.output.sections import Section
from recgym.experiments.visits import Visits
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole
from recgym.utils.progress import say

FORMAT = 1
MANIFEST, RESULTS, STEPS, EPISODES = "manifest.json", "results.json", "steps.parquet", "episodes.parquet"
REPORT, _FIGURE, _LOCK = "report.html", "figure.png", "run.lock"
_PACKAGES = ("recgym", "gymnasium", "stable-baselines3", "torch", "transformers", "numpy", "scipy", "pandas")

Folder = str | os.PathLike[str]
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
            raise InputError(f"{folder} already holds {what}; choose a new or empty folder")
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
    for name, table in ((STEPS, Visits.step_table), (EPISODES, Visits.episode_table)):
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


@dataclass(frozen=True, repr=False)
class Run:
    """A stored run, read back."""

    manifest: dict[str, Any]
    results: dict[str, Any]  # as `--json` prints them
    title: str
    sections: list[Section]
    folder: Path

    @property
    def steps(self) -> pd.DataFrame:
        return self._table(STEPS)

    @property
    def episodes(self) -> pd.DataFrame:
        return self._table(EPISODES)

    def __repr__(self) -> str:
        return f"Run({self.title!r} in {self.folder})"

    def _table(self, name: str) -> pd.DataFrame:
        try:
            return pd.read_parquet(self.folder / name)
        except (OSError, ValueError) as error:
            raise InputError(f"{self.folder / name} is missing or damaged ({error})") from error


def read_manifest(path: Path) -> dict[str, Any]:
    manifest = _read_json(path)
    if not {"format", "experiment", "simulator"} <= manifest.keys():
        raise InputError(f"{path} is not the manifest of a recgym run")
    if manifest["format"] != FORMAT:
        raise InputError(f"{path} is in run format {manifest['format']}, and this recgym reads {FORMAT}; upgrade it")
    return manifest


def load_run(folder: Folder) -> Run:
    """Open a folder that an experiment's `out` wrote. It needs neither the data nor any model."""
    folder = Path(folder).expanduser()
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} holds no finished run: it has no {MANIFEST}. Give a command --out to store one")
    manifest, results = read_manifest(folder / MANIFEST), _read_json(folder / RESULTS)
    try:
        title, sections = results.pop("title"), list(map(Section.from_json, results.pop("sections")))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / RESULTS} is damaged ({type(error).__name__}: {error})") from error
    return Run(manifest, results, title, sections, folder)


def _read_json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"{path} is missing or damaged ({error})") from error
