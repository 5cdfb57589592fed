"""Running challenge agents side by side: each in a thread, with their calls to the models batched."""

import ctypes
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

from recgym.data.platform import InteractionTool
from recgym.data.platform.records import Record
from recgym.data.platform.task_files import REVIEW
from recgym.envs.agentsociety import Answer
from recgym.llm import LanguageModel, load_embedder
from recgym.llm.base import ChatModel
from recgym.policies.agentsociety.challenge import Agent, LLMBase
from recgym.utils.checks import InputError

_DESCRIPTIONS = {
    True: "As the user with this user_id, give stars and write a review for the item with this item_id.",
    False: "Order the candidate_list for the user with this user_id, with the likeliest next item first.",
}


@dataclass(frozen=True)
class Contestant:
    """A challenge agent's class, as a policy."""

    agent: type[Agent]

    def answers(
        self,
        tasks: Sequence[tuple[Record, InteractionTool, int]],
        model: Callable[[], LanguageModel],
        timeout: float,
    ) -> list[Answer]:
        """For each task with its tool and seed. `timeout` is in seconds, without those spent waiting for a model."""
        changed = threading.Condition()
        seats = [_Seat(self.agent, *task, changed) for task in tasks]
        try:
            for seat in seats:
                seat.start()
            while waiting := _settled(seats, changed, timeout):
                _serve(waiting, model)
        finally:
            for seat in seats:
                seat.dismiss("it was stopped")
        return [seat.answer or Answer() for seat in seats]


@dataclass
class _Request:
    kind: str
    inputs: list[Any]
    result: Future = field(default_factory=Future)


class _Seat(threading.Thread):
    def __init__(
        self, agent: type[Agent], task: Record, tool: InteractionTool, seed: int, changed: threading.Condition
    ) -> None:
        super().__init__(daemon=True)  # one that hangs in a system call cannot be stopped, and must not block the exit
        self._agent, self._task, self._tool, self._seed, self._changed = agent, task, tool, seed, changed
        self.answer: Answer | None = None
        self.requests: list[_Request] = []
        self.seconds = 0.0

    def run(self) -> None:
        try:
            agent = self._agent(llm=LLMBase(self._request, self._seed))
            agent.set_interaction_tool(self._tool)
            agent.insert_task({"description": _DESCRIPTIONS[self._task["type"] == REVIEW]} | deepcopy(self._task))
            answer = Answer(agent.workflow())
        except BaseException as error:  # whatever an agent does costs it this task only
            answer = Answer(failure=f"raised {type(error).__name__}: {str(error)[:200]}")
        with self._changed:
            self.answer = self.answer or answer
            self._changed.notify()

    def dismiss(self, why: str) -> None:
        """End an agent that has not answered, at the next line of Python that it runs."""
        with self._changed:
            if self.answer is None:
                self.answer = Answer(failure=why)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(
                    ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit)
                )
                for request in self.requests:
                    request.result.cancel()

    def _request(self, kind: str, inputs: list[Any]) -> Sequence[Any]:
        self._tool.spend()  # or an agent could ask for ever
        with self._changed:
            self.requests.append(request := _Request(kind, inputs))
            self._changed.notify()
        return request.result.result()


def _settled(seats: list[_Seat], changed: threading.Condition, timeout: float) -> list[_Seat]:
    """Wait until each agent has answered, run out of time or asked a model; and return those that asked."""
    with changed:
        while working := [seat for seat in seats if seat.answer is None and not seat.requests]:
            started = time.monotonic()
            changed.wait(timeout - max(seat.seconds for seat in working))
            for seat in working:
                seat.seconds += time.monotonic() - started
                if seat.seconds >= timeout:
                    seat.dismiss(f"it took longer than {timeout} s")
        return [seat for seat in seats if seat.answer is None]


def _serve(seats: list[_Seat], model: Callable[[], LanguageModel]) -> None:
    """Agents go on only when all calls are answered, so that none is charged for another's."""
    requests, results = [(seat, request) for seat in seats for request in list(seat.requests)], {}
    for kind in {request.kind for _, request in requests}:
        results[kind] = iter(_method(kind, model)([x for _, r in requests if r.kind == kind for x in r.inputs]))
    for seat, request in requests:
        seat.requests.remove(request)
        request.result.set_result([next(results[request.kind]) for _ in request.inputs])


def _method(kind: str, model: Callable[[], LanguageModel]) -> Callable[[list[Any]], Any]:
    if kind == "embed":
        return load_embedder().embed
    if kind == "chat" and not isinstance(model(), ChatModel):
        raise InputError("a challenge agent's self.llm needs a language model with a method chat")
    return getattr(model(), kind)
