"""Ray actors that each hold a copy of a fitted simulation, and a language model of their own."""

import os
import sys
import sysconfig
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray import cloudpickle
from ray._private import node, ray_constants

from recgym.experiments.running import Job, Share
from recgym.experiments.visits import Episode
from recgym.utils.checks import InputError, one_line, text
from recgym.utils.progress import say
from recgym.utils.threads import use_threads

_DEATHS_PER_WORKER = 3
_PATIENCE = 60  # seconds without any worker, before that is said
_LOST = (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError, ray.exceptions.ObjectLostError)


class _Worker:
    def __init__(self, threads: int) -> None:
        use_threads(threads)

    def load(self, job: bytes) -> None:
        self._job: Job = cloudpickle.loads(job)

    def do(self, share: Share) -> bytes:
        return cloudpickle.dumps(self._job.do(share))  # Ray's own way would hand back read-only arrays


class Cluster:
    """The workers share the GPUs and the cores evenly. By default there is one to a GPU, or else to a node."""

    def __init__(self, size: int | None) -> None:
        nodes = [found["Resources"] for found in ray.nodes() if found["Alive"] and found["Resources"].get("CPU")]
        if not nodes:
            raise InputError("the Ray cluster has no node with a CPU to run workers on")
        nodes = [resources for resources in nodes if resources.get("GPU")] or nodes
        gpus = int(sum(resources.get("GPU", 0) for resources in nodes))
        self.size = size or gpus or len(nodes)
        cores = min(resources["CPU"] for resources in nodes) / -(-self.size // len(nodes))
        self._threads = max(int(cores), 1)
        gpu = _portion(gpus / self.size if gpus >= self.size else gpus and 1 / -(-self.size // gpus))
        self._kind = ray.remote(num_cpus=_portion(cores), num_gpus=gpu)(_Worker)
        self._actors = [self._kind.remote(self._threads) for _ in range(self.size)]

    def load(self, job: Job) -> float:
        """Hand all a job. Returns the seconds until the first is ready."""
        started, self._job = time.perf_counter(), ray.put(_pickled(job))
        self._busy: dict[Any, tuple[Any, Share | None]] = {a.load.remote(self._job): (a, None) for a in self._actors}
        self._next()
        return time.perf_counter() - started

    def results(self, shares: Sequence[Share]) -> Iterator[tuple[Share, dict[str, list[Episode]]]]:
        """As they come. A worker that dies is replaced, and its share goes to the next that is free."""
        waiting, idle, left, deaths = deque(shares), list[Any](), len(shares), 0
        while left:
            actor, share = self._busy.pop(ready := self._next())
            try:
                result = ray.get(ready)
                idle.append(actor)
            except _LOST as error:
                if (deaths := deaths + 1) > _DEATHS_PER_WORKER * self.size:
                    raise InputError(f"workers have died {deaths} times; try fewer. {one_line(error)[:500]}") from error
                say("A worker died; another takes over its episodes")
                ray.kill(actor)
                waiting.extendleft([share] if share else [])
                self._actors[self._actors.index(actor)] = actor = self._kind.remote(self._threads)
                self._busy[actor.load.remote(self._job)] = actor, None
                share = None
            except ray.exceptions.RayTaskError as error:
                raise (error.cause if isinstance(error.cause, InputError) else error) from None
            while idle and waiting:
                free, work = idle.pop(), waiting.popleft()
                self._busy[free.do.remote(work)] = free, work
            if share:
                left -= 1
                yield share, cloudpickle.loads(result)

    def _next(self) -> Any:
        while not (ready := ray.wait(list(self._busy), timeout=_PATIENCE)[0]):
            if not any(share for _, share in self._busy.values()):
                say("Waiting for a worker: none has a free node and a loaded model yet")
        return ready[0]

    def stop(self) -> None:
        for actor in self._actors:
            ray.kill(actor)


@contextmanager
def cluster(size: int | None, address: str | None) -> Iterator[Cluster]:
    """Workers on the Ray at `address`, the one that this process has joined, or else one of their own."""
    with ExitStack() as exits:
        if not ray.is_initialized():
            exits.enter_context(patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"))
            if address is None:
                exits.enter_context(on_loopback())
            given = "local" if address is None else text("ray_address", address, 200)
            own = {"include_dashboard": False, "resources": {"TPU": 0}} if given == "local" else {}
            if address == "local":
                raise InputError("for workers on this machine, leave out ray_address")
            try:
                ray.init(given, log_to_driver=False, logging_level="ERROR", **own)
            except (OSError, ValueError, ray.exceptions.RayError) as error:
                raise InputError(f"could not join Ray at {given}: {one_line(error)[:300]}") from error
            exits.callback(ray.shutdown)
        workers = Cluster(size)
        exits.callback(workers.stop)
        yield workers


@contextmanager
def on_loopback() -> Iterator[None]:
    """A Ray that starts within listens on loopback alone, and calls nobody.

    Ray has no setting for the latter: even with the dashboard and usage statistics off, its API server asks the
    metadata addresses of three clouds where it runs. Workers do not need that server, so it is not started.
    """
    with (
        patch.dict(os.environ, {"RAY_USAGE_STATS_ENABLED": "0", ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0"}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        patch.object(node.Node, "start_api_server", lambda *_, **__: None),
    ):
        yield


def _portion(amount: float) -> float:
    """Ray takes whole numbers, or fractions below one in steps of a ten-thousandth."""
    return int(amount) or int(amount * 1e4) / 1e4


def _pickled(job: Job) -> bytes:
    """With the code of the user's own modules, which a worker may not have."""
    installed = [Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib")] + [Path(__file__).parents[1]]
    installed += [Path(path) for path in sys.path if Path(path).name.endswith("-packages")]
    own = [
        module
        for name, module in list(sys.modules.items())
        if name != "__main__"
        and name == getattr(module, "__dict__", {}).get("__name__")
        and (path := str(vars(module).get("__file__"))).endswith(".py")
        and Path(path).is_absolute()
        and not any(map(Path(path).is_relative_to, installed))
    ]
    with ExitStack() as exits:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            exits.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            return cloudpickle.dumps(job)
        except (TypeError, RuntimeError, cloudpickle.pickle.PicklingError) as error:
            raise InputError(f"a policy or setting cannot be sent to workers ({error}); run without them") from error
