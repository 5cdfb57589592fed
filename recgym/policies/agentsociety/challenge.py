"""The challenge's programming interface, under its own names."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from recgym.data.platform import InteractionTool
from recgym.llm import Query
from recgym.llm.base import Conversation
from recgym.memory import Memory, Record
from recgym.utils import chance

_ROLES, _MOST_REPLIES = ("system", "user", "assistant"), 64
_TO_STORE = "review:"


class LLMBase:
    """An agent's `self.llm`. A call waits until it can be batched with those of the other agents."""

    def __init__(self, request: Callable[[str, list[Any]], Sequence[Any]], seed: int) -> None:
        self._request, self._seed, self._replies = request, seed, 0

    def __call__(
        self,
        messages: Sequence[Mapping[str, Any]],
        model: str | None = None,
        temperature: float = 0.0,
        max_tokens: int | None = 500,
        stop_strs: Sequence[str] | str | None = None,
        n: int = 1,
    ) -> str | list[str]:
        """A reply, or a list of `n`. `model` is ignored: the experiment's answers."""
        given = [message if isinstance(message, Mapping) else {} for message in messages]
        turns, max_tokens = tuple((m.get("role", ""), m.get("content", 0)) for m in given), max_tokens or 500
        if not 0 < len(turns) <= 100 or not all(role in _ROLES and isinstance(text, str) for role, text in turns):
            raise ValueError(f"messages must be 1 to 100 dicts, with a role among {_ROLES} and text as content")
        if not (temperature >= 0 and max_tokens >= 1 and 1 <= n <= _MOST_REPLIES):
            raise ValueError(
                f"temperature must not be negative, max_tokens at least 1, and n from 1 to {_MOST_REPLIES}"
            )
        seeds = (chance.uniform(self._seed, self._replies + np.arange(n)) * 2**53).astype(np.int64).tolist()
        self._replies += n
        replies = list(self._request("chat", [Conversation(turns, int(max_tokens), temperature, s) for s in seeds]))
        for stop in filter(None, [stop_strs] if isinstance(stop_strs, str) else stop_strs or ()):
            replies = [reply.partition(stop)[0] for reply in replies]
        return replies[0] if n == 1 else replies

    def score(self, queries: Sequence[Query]) -> np.ndarray:
        """The log-probability of each query's answer. The challenge has no such call."""
        return np.array(self._request("score", [Query(*map(str, query)) for query in queries]))

    def get_embedding_model(self) -> "LLMBase":
        return self

    def embed_documents(self, texts: Sequence[str]) -> list[list[float]]:
        return np.array(self._request("embed", list(map(str, texts)))).tolist()

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class Agent:
    """A new one is made for each task."""

    task: dict[str, Any]
    interaction_tool: InteractionTool

    def __init__(self, llm: LLMBase) -> None:
        self.llm = llm

    def set_interaction_tool(self, interaction_tool: InteractionTool) -> None:
        self.interaction_tool = interaction_tool

    def insert_task(self, task: dict[str, Any]) -> None:
        self.task = task

    def workflow(self) -> Any:
        raise NotImplementedError(f"{type(self).__name__} must define workflow()")


class SimulationAgent(Agent):
    """Its `workflow()` returns `{"stars": ..., "review": ...}` for the task's `user_id` and `item_id`."""


class RecommendationAgent(Agent):
    """Its `workflow()` returns the task's `candidate_list`, best first."""


class PlanningBase:
    def __init__(self, llm: LLMBase) -> None:
        self.llm, self.plan = llm, list[Any]()


class ReasoningBase:
    def __init__(self, profile_type_prompt: str, memory: Any, llm: LLMBase) -> None:
        self.profile_type_prompt, self.memory, self.llm = profile_type_prompt, memory, llm


class MemoryDILU:
    """A similarity memory. Called with text that holds `review:`, it stores the rest; else it recalls the nearest."""

    def __init__(self, llm: LLMBase) -> None:
        self.llm, self._memory, self._unwritten = llm, Memory(10**6, half_life=np.inf), list[str]()

    def __call__(self, current_situation: str = "") -> str | None:
        if _TO_STORE in current_situation:
            self.addMemory(current_situation.replace(_TO_STORE, ""))
            return None
        return self.retriveMemory(current_situation)

    def addMemory(self, current_situation: str) -> None:
        self.store([current_situation])

    def retriveMemory(self, query_scenario: str) -> str:  # the challenge's spelling
        return "".join(text for text, _ in self.recall([query_scenario], 1))

    def store(self, texts: Sequence[str]) -> None:
        self._unwritten += texts  # they are embedded together when first needed

    def recall(self, cues: Sequence[str], count: int) -> list[tuple[str, float]]:
        """The texts nearest to the mean of the cues, each with its closeness from 0 to 1."""
        texts, self._unwritten = self._unwritten, []
        if not cues or not (texts or self._memory.records):
            return []
        vectors = np.array(self.llm.embed_documents([*texts, *cues]), np.float32)
        if texts:
            self._memory.write([Record(text, 0) for text in texts], vectors[: len(texts)])
        found = self._memory.recall(vectors[len(texts) :].mean(axis=0), 0, count, relevance=(-1, 1))
        return [(record.text, float(strength)) for record, strength in found]
