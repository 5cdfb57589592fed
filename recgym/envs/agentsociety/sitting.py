"""One episode's state: a task, its tool, and the numeric actions so far."""

from dataclasses import dataclass, field

import numpy as np
from cachetools import LRUCache

from recgym.data.platform import InteractionTool
from recgym.data.platform.tasks import Task, Tasks
from recgym.envs.agentsociety.tracks import Track
from recgym.envs.core import Batch
from recgym.models.dossier import Dossier

_REMEMBERED = 50_000


@dataclass
class Sitting:
    number: int
    seed: int
    task: Task
    tool: InteractionTool
    order: np.ndarray  # the place in the task's own list of what each answering action picks
    used: np.ndarray  # per action
    picks: list[int | None] = field(default_factory=list)


class Findings:
    """What some of a track's queries find about a task. Training asks the same again and again, so it is kept."""

    def __init__(self, tasks: Tasks, track: Track) -> None:
        self._tasks, self._track = tasks, track
        self._found: LRUCache[tuple[int, bytes], tuple[Batch, int]] = LRUCache(_REMEMBERED)

    def __call__(self, sitting: Sitting) -> tuple[Batch, int]:
        """The observations of the queries used, in the task's own order, and the calls that they take."""
        asked = sitting.used[: len(self._track.queries)]
        if (key := (sitting.number, asked.tobytes())) not in self._found:
            dossier = Dossier.of(self._tasks.tool(sitting.task), sitting.task.given)
            for ask, wanted in zip(self._track.queries.values(), asked, strict=True):
                if wanted:
                    ask(dossier)
            found = {name: values.astype(np.float32) for name, values in self._track.observe(dossier).items()}
            self._found[key] = found, dossier.tool.calls
        return self._found[key]
