"""Experiments given as files: TOML, or a stored run's manifest."""

import contextlib
import inspect
import sys
import tomllib
from pathlib import Path
from typing import Any

import recgym
from recgym.envs.registration import core_recipe
from recgym.experiments.output.result import Result
from recgym.experiments.output.runs import MANIFEST, Folder, read_manifest
from recgym.experiments.output.storing import write_results
from recgym.utils.checks import InputError, one_of
from recgym.utils.progress import say

COMMANDS = ("evaluate", "train", "audit", "study")
_MAX_BYTES = 16 * 2**20


def run(path: Folder, /, *, out: Folder | None = None, **changes: Any) -> Result:
    """Run the experiment in a TOML file, or repeat that of a stored run's folder or manifest.

    Paths and modules are found from the TOML file's folder, or from where the stored run was started.

    Args:
        path: The file or folder.
        out: Where to store the run, in place of a TOML file's own `out`.
        changes: Arguments to replace, and those that were Python objects, which a manifest cannot hold.
    """
    path = Path(path).expanduser()
    path = path / MANIFEST if path.is_dir() else path
    if not path.is_file():
        raise InputError(f"there is no file {path}; give a TOML file or a stored run's folder")
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path} is larger than {_MAX_BYTES // 2**20} MiB, and so no experiment")
    is_manifest = path.suffix.lower() == ".json"
    manifest: dict[str, Any] = read_manifest(path) if is_manifest else {"experiment": _read_toml(path)}
    if missing := [name for name in manifest.get("objects", []) if name not in changes]:
        raise InputError(f"that run was given Python objects; pass them again: recgym.run(path, {missing[0]}=...)")

    arguments = manifest["experiment"] | changes | ({} if out is None else {"out": Path(out).expanduser().absolute()})
    experiment = getattr(recgym, one_of(f"command in {path}", str(arguments.pop("command", "")).lower(), COMMANDS))
    if "env" not in arguments:
        raise InputError(f'{path} must name an environment, as in env = "Agent4Rec-Demo-v0"')
    arguments["env_id"] = arguments.pop("env")
    try:
        call = inspect.signature(experiment).bind(**arguments)
    except TypeError as error:
        raise InputError(f"{path}: {experiment.__name__} is {error}") from error

    if experiment is not recgym.study:  # which names its own arguments
        known = [name for name in call.signature.parameters if name not in ("env_id", "settings")]
        known += core_recipe(arguments["env_id"], {})[0].argument_names()
        for name in call.arguments.get("settings", {}):
            one_of(f"a name in {path}", name, dict.fromkeys(known))

    with contextlib.chdir(home if (home := path.parent / manifest.get("started_in", "")).is_dir() else path.parent):
        sys.path.append(here := str(Path.cwd()))  # for module:name
        say(f"Paths are found from {here}")
        try:
            result: Result = experiment(**arguments)
        finally:
            sys.path.remove(here)
    if other := [name for name, value in manifest.get("simulator", {}).items() if result.simulator.get(name) != value]:
        result.notes.append(f"The simulator is not the stored run's: its {', '.join(other)} changed.")
        if out is not None:
            write_results(arguments["out"], result)
    return result


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        given = tomllib.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise InputError(f"{path} is not TOML in UTF-8: {error}") from error
    if len(experiment := {name.lower(): value for name, value in given.items()}) < len(given):
        raise InputError(f"{path} gives a name twice, in different letter cases")
    return experiment
