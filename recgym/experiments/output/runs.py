"""A stored run: the files of its folder, and reading them. It imports no model."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from recgym.experiments.output.sections import Section
from recgym.utils.checks import InputError

FORMAT = 1
MANIFEST, RESULTS, STEPS, EPISODES = "manifest.json", "results.json", "steps.parquet", "episodes.parquet"
REPORT = "report.html"

Folder = str | os.PathLike[str]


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
    folder = folder.parent if folder.name == MANIFEST else folder
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; a run is the folder that --out wrote")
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
