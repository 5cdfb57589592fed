"""Running batches of episodes: here or on workers, and with a journal where the run is stored."""

import inspect
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from recgym.experiments.output.journal import Journal
from recgym.experiments.visits import Episode
from recgym.llm import LanguageModel
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError, whole_number
from recgym.utils.progress import progress, say
from recgym.utils.threads import serial_numpy

_MAX_WORKERS = 1024
_DEPTH = 5  # of the objects within a policy that tell it from another
_SHARES_PER_WORKER = 2  # at least, so that one who is done early finds more to do
Share = dict[str, list[int]]  # by policy: the places of some episodes


class Job(NamedTuple):
    """Each policy has an episode at each place."""

    label: str
    policies: Mapping[str, Any]
    play: Callable[[Any, np.ndarray], list[Episode]]  # from a policy and some places
    length: int
    batch_size: int

    @serial_numpy()
    def do(self, share: Share) -> dict[str, list[Episode]]:
        return {name: self.play(self.policies[name], np.array(places)) for name, places in share.items()}


class Runner:
    def __init__(self, workers: int | None = None, ray_address: str | None = None) -> None:
        self._workers = None if workers is None else whole_number("workers", workers, 1, _MAX_WORKERS)
        self._address, self._exits, self._jobs = ray_address, ExitStack(), 0
        self._cluster: Any = None
        self._met: dict[str, str] = {}
        self.journal: Journal | None = None
        self.extra_seconds = 0.0  # those of resumed episodes, less those spent on starting workers

    @staticmethod
    def current() -> "Runner":
        return _CURRENT.get(None) or Runner()

    @contextmanager
    def in_charge(self) -> Iterator[None]:
        """Of all simulation within. Workers are found before anything slow starts."""
        with self._exits:
            self._exits.callback(_CURRENT.reset, _CURRENT.set(self))
            if self._address is not None or (self._workers or 1) > 1:
                try:
                    from recgym.experiments.workers import cluster
                except ModuleNotFoundError as error:
                    raise InputError('workers need Ray: in a clone of recgym, pip install ".[ray]"') from error
                self._cluster = self._exits.enter_context(cluster(self._workers, self._address))
            yield

    def meet(self, things: Mapping[str, Any]) -> None:
        """Policies before they are fitted, and under no name the simulator's parts. Only their episodes resume."""
        if self.journal:
            self._met |= {name: _identity(thing) for name, thing in things.items()}

    def episodes(self, job: Job, identity: Callable[[], object]) -> dict[str, list[Episode]]:
        """`identity` tells all but the policies that moves the episodes."""
        self._jobs += 1
        done, keys = {name: dict[int, Episode]() for name in job.policies}, {}
        if self.journal:
            key = fingerprint(self._jobs, identity())
            for name in job.policies:
                keys[name] = fingerprint(key, name, self._met.get(name), self._met.get(""))
                done[name], seconds = self.journal.read(keys[name])
                self.extra_seconds += seconds
        total, resumed = job.length * len(done), sum(map(len, done.values()))
        if resumed:
            say(f"Resuming with {resumed:,} of {total:,} episodes done")

        with progress(job.label, total - resumed) as advance:
            clock = time.perf_counter()
            for share, results in self._results(job, self._shares(job, done)):
                seconds, clock = (time.perf_counter() - clock) / len(share), time.perf_counter()
                for name, places in share.items():
                    done[name] |= (episodes := dict(zip(places, results[name], strict=True)))
                    if self.journal:
                        self.journal.write(keys[name], episodes, seconds)
                    advance(len(places))
        return {name: [done[name][place] for place in range(job.length)] for name in done}

    def _shares(self, job: Job, done: Mapping[str, Mapping[int, Episode]]) -> list[Share]:
        """All policies meet one batch of users before the next, while the language model holds their prefixes."""
        left = [place for place in range(job.length) if any(place not in own for own in done.values())]
        size = job.batch_size
        if self._cluster:
            size = int(np.clip(-(-len(left) // (_SHARES_PER_WORKER * self._cluster.size)), 1, size))
        batches = (left[start : start + size] for start in range(0, len(left), size))
        shares = (
            {name: [place for place in batch if place not in own] for name, own in done.items()} for batch in batches
        )
        return [{name: places for name, places in share.items() if places} for share in shares]

    def _results(self, job: Job, shares: Sequence[Share]) -> Iterator[tuple[Share, dict[str, list[Episode]]]]:
        if self._cluster and shares:
            self.extra_seconds -= self._cluster.load(job)
            return self._cluster.results(shares)
        parts = ({name: places} for share in shares for name, places in share.items())
        return ((part, job.do(part)) for part in parts)


_CURRENT: ContextVar[Runner] = ContextVar("runner")


def _identity(thing: Any, depth: int = _DEPTH) -> str:
    """What can be seen of an object: the file of its code, and what it holds."""
    if isinstance(thing, int | float | str | bytes | np.generic | Path | None) or not depth:
        return repr(thing) if depth else ""
    if isinstance(thing, np.ndarray | torch.Tensor):
        values = thing if isinstance(thing, np.ndarray) else thing.detach().to_dense().float().cpu().numpy()
        return fingerprint(values.tolist() if values.dtype == object else values)
    if isinstance(thing, dict | list | tuple):
        parts = list(thing.items()) if isinstance(thing, dict) else thing
        return fingerprint([_identity(part, depth - isinstance(thing, list | dict)) for part in parts])
    if isinstance(thing, set | frozenset):
        return fingerprint(sorted(_identity(part, depth - 1) for part in thing))
    if isinstance(thing, partial):
        return _identity([thing.func, thing.args, thing.keywords], depth)
    if isinstance(thing, LanguageModel):
        return thing.fingerprint
    code, source = thing if inspect.isclass(thing) or inspect.isroutine(thing) else type(thing), b""
    with suppress(OSError, TypeError):
        source = Path(inspect.getfile(code)).read_bytes()
    state = thing.state_dict() if isinstance(thing, torch.nn.Module) else getattr(thing, "__dict__", None)
    return fingerprint(code.__qualname__, source, "" if code is thing else _identity(state, depth))
