"""What agents may ask of a language model, whatever runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np


class Chat(NamedTuple):
    """A message to the model, and the words that its reply is made to start with."""

    message: str
    opening: str = ""


class Query(NamedTuple):
    """How likely is `answer` after `prefix` and `context`? Queries with one prefix share the work of reading it."""

    prefix: str | Chat
    context: str
    answer: str


class Conversation(NamedTuple):
    """Messages as (role, content), and how to answer them. With a temperature, `seed` settles the draws."""

    messages: tuple[tuple[str, str], ...]
    max_tokens: int
    temperature: float = 0.0
    seed: int = 0


@runtime_checkable
class LanguageModel(Protocol):
    fingerprint: str  # changes whenever the model's answers may
    offers: frozenset[str]  # of "likelihood" (any answer), "odds" (one-token answers) and "generation"

    def score(self, queries: Sequence[Query]) -> np.ndarray:
        """The log-probability of each query's answer."""

    def generate(self, chats: Sequence[Chat], max_tokens: int) -> list[str]:
        """The first line of the likeliest continuation of each reply, without its opening."""


@runtime_checkable
class ChatModel(Protocol):
    def chat(self, conversations: Sequence[Conversation]) -> list[str]:
        """The whole reply to each."""
