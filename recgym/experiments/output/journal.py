"""The episodes of an unfinished run, written as they end, from which the same command resumes."""

import json
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from recgym.experiments.visits import Episode
from recgym.utils.checks import InputError
from recgym.utils.files import write_whole

FOLDER, FORMAT = "unfinished", 1
_RECIPE = "experiment.json"


class Journal:
    """A file per batch, whose episodes are known by their place in the run. A damaged file is simulated again."""

    def __init__(self, run: Path, experiment: dict[str, Any]) -> None:
        self._folder, self._recipe = run / FOLDER, experiment | {"format": FORMAT}
        stored = self._recipe
        with suppress(OSError, ValueError):
            stored = json.loads((self._folder / _RECIPE).read_bytes())
        if other := [
            f"{n} was {stored.get(n)!r}" for n in stored | self._recipe if stored.get(n) != self._recipe.get(n)
        ]:
            raise InputError(
                f"{run} holds another unfinished run ({'; '.join(other)}); repeat its command or choose a new folder"
            )

    def read(self, key: str) -> tuple[dict[int, Episode], float]:
        """With the seconds that they took."""
        episodes, seconds = dict[int, Episode](), 0.0
        for path in self._folder.glob(f"{key}-*.json"):
            with suppress(OSError, ValueError, KeyError, TypeError):
                stored = json.loads(path.read_bytes(), object_hook=_decoded)
                episodes |= {int(place): Episode(**episode) for place, episode in stored["episodes"].items()}
                seconds += stored["seconds"]
        return episodes, seconds

    def write(self, key: str, episodes: Mapping[int, Episode], seconds: float) -> None:
        batch = {"seconds": seconds, "episodes": {place: vars(episode) for place, episode in episodes.items()}}
        if not (self._folder / _RECIPE).exists():
            write_whole(self._folder / _RECIPE, json.dumps(self._recipe).encode())
        text = json.dumps(batch, default=_encoded, skipkeys=True)
        write_whole(self._folder / f"{key}-{min(episodes)}.json", text.encode())

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _encoded(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return {"__array__": value.tolist(), "dtype": value.dtype.str}
    return value.item() if isinstance(value, np.generic) else str(value)


def _decoded(stored: dict[str, Any]) -> Any:
    return np.array(stored["__array__"], stored["dtype"]) if "__array__" in stored else stored
