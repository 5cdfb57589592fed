"""Running challenge agents. Each has a thread, they take turns, and their calls to the models are batched."""

import ctypes
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from jinja2 import TemplateError

from recgym.data.platform import InteractionTool
from recgym.data.platform.records import Record
from recgym.data.platform.task_files import REVIEW
from recgym.envs.agentsociety import Answer
from recgym.llm import LanguageModel, load_embedder
from recgym.llm.base import ChatModel
from recgym.policies.agentsociety.challenge import Agent, LLMBase
from recgym.utils.checks import InputError, one_line

_PACKAGE = Path(__file__).parents[2]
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
        """For each task with its tool and seed. `timeout` is in seconds, of its own turns."""
        seats = [_Seat(self.agent, *task, timeout) for task in tasks]
        try:
            asked = [(seat, seat.turn(seat.start)) for seat in seats]
            while waiting := [(seat, request) for seat, request in asked if request]:
                replies = _replies([request for _, request in waiting], model)
                asked = [
                    (seat, seat.turn(partial(r.reply.put, x))) for (seat, r), x in zip(waiting, replies, strict=True)
                ]
        finally:
            for seat in seats:
                seat.dismiss("it was stopped")
        return [seat.answer or Answer() for seat in seats]


class _Request(NamedTuple):
    kind: str
    inputs: list[Any]
    reply: SimpleQueue  # for its results, or an exception


class _Seat(threading.Thread):
    """It shares no lock with its host, so that it can be stopped anywhere."""

    def __init__(self, agent: type[Agent], task: Record, tool: InteractionTool, seed: int, timeout: float) -> None:
        super().__init__(daemon=True)  # one that hangs in a system call cannot be stopped, and must not block the exit
        self._agent, self._task, self._tool, self._seed, self._timeout = agent, task, tool, seed, timeout
        self._events: SimpleQueue[_Request | Answer] = SimpleQueue()
        self._seconds, self._asked = 0.0, list[_Request]()
        self.answer: Answer | None = None

    def run(self) -> None:
        try:
            agent = self._agent(LLMBase(self._request, self._seed))
            agent.set_interaction_tool(self._tool)
            agent.insert_task({"description": _DESCRIPTIONS[self._task["type"] == REVIEW]} | deepcopy(self._task))
            self._events.put(Answer(agent.workflow()))
        except BaseException as error:  # whatever an agent does costs it this task only
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)] or frames
            where = f"{Path(own[-1].filename).name}, line {own[-1].lineno}"
            self._events.put(Answer(failure=f"raised {type(error).__name__}: {one_line(error)[:200]} ({where})"))

    def turn(self, wake: Callable[[], None]) -> _Request | None:
        """Let the agent run until it asks a model, answers, or is out of time."""
        started = time.monotonic()
        wake()
        try:
            event = self._events.get(timeout=max(self._timeout - self._seconds, 0))
        except Empty:
            self.dismiss(f"it took longer than {self._timeout} s")
            return None
        self._seconds += time.monotonic() - started
        if isinstance(event, Answer):
            self.answer = event
            return None
        self._asked = [event]
        return event

    def dismiss(self, why: str) -> None:
        """End an agent that has not answered, at the next line of Python that it runs."""
        if self.answer is None:
            self.answer = Answer(failure=why)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self.ident or 0), ctypes.py_object(SystemExit))
            for request in self._asked:
                request.reply.put(SystemExit())

    def _request(self, kind: str, inputs: list[Any]) -> Sequence[Any]:
        self._tool.spend()  # or an agent could ask for ever
        self._events.put(request := _Request(kind, inputs, SimpleQueue()))
        if isinstance(reply := request.reply.get(), BaseException):
            raise reply
        return reply


def _replies(requests: list[_Request], model: Callable[[], LanguageModel]) -> list[Any]:
    """One batch per kind of call. If a model refuses one, each request is tried alone, and only its agent is told."""
    methods = {kind: _method(kind, model) for kind in {request.kind for request in requests}}
    try:
        inputs = {kind: [x for request in requests if request.kind == kind for x in request.inputs] for kind in methods}
        results = {kind: iter(method(inputs[kind])) for kind, method in methods.items()}
    except (TypeError, ValueError, TemplateError) as error:
        return [error] if len(requests) == 1 else [_replies([request], model)[0] for request in requests]
    return [[next(results[request.kind]) for _ in request.inputs] for request in requests]


def _method(kind: str, model: Callable[[], LanguageModel]) -> Callable[[list[Any]], Any]:
    if kind == "embed":
        return load_embedder().embed
    if kind == "chat" and not isinstance(model(), ChatModel):
        raise InputError("a challenge agent's self.llm needs a language model with a method chat")
    return getattr(model(), kind)
