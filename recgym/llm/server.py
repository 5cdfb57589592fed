"""A language model behind an OpenAI-compatible server. What that offers is found out by trying."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
from cachetools.func import ttl_cache

from recgym.llm.base import Chat, Conversation, Query
from recgym.llm.connection import Connection
from recgym.llm.remembering import Remembering
from recgym.llm.tokens import MAX_PART_TOKENS, MAX_PREFIX_TOKENS, MAX_REPLY_TOKENS, cut
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError

_CONCURRENCY = 32  # unless the server tells its slots
_QUERIES_IN_A_ROW = 8  # with one prefix, which the server then has at hand
_SAME_SERVER_SECONDS = 10  # later it is asked again which model it runs
_TOP = 20  # the longest top list that vLLM gives by default
_CHARACTERS_PER_TOKEN = 3
_PARTIAL_TOKEN = -5.0  # nats for a token that is part of a character, which llama.cpp cannot be made to write
_CONTROL = re.compile(r"<(?=[^<>\s]+>)|\[(?=/?[A-Z_]{3,}\])")  # as in <|im_end|>, </s> and [INST]
_TRIAL = Query("One, two,", "", " three, four")
_MALFORMED = (LookupError, TypeError, ValueError, AttributeError)


class ServerModel(Remembering):
    """A `LanguageModel`. With `likelihood`, any answer can be scored; with `odds` alone, only one word."""

    def __init__(self, url: str) -> None:
        super().__init__()
        self._given, self._server, self._concurrency = url, Connection(url), _CONCURRENCY
        self._pieces = lru_cache(100_000)(self._tokenize)
        ways = {"echo": self._echoed, "forced tokens": self._forced, "top list": self._listed}
        if self._server.model.get("owned_by") == "llamacpp":
            self._concurrency = int(self._server.call(f"{self._server.root}/props").get("total_slots", _CONCURRENCY))
        else:
            del ways["forced tokens"]
        way = next((name for name, read in ways.items() if self._works(read)), "none")
        self._read = ways.get(way)
        reads = {"none": [], "top list": ["odds"]}.get(way, ["odds", "likelihood"])
        self.offers = frozenset({"generation", *reads})
        model = self._server.model
        self.fingerprint = fingerprint(model["id"], model.get("root"), (model.get("meta") or {}).get("size"), way)
        self.about = {"model": model["id"], "server": self._server.url, "scored_by": way, "weights": self.fingerprint}

    def generate(self, chats: Sequence[Chat], max_tokens: int) -> list[str]:
        def reply(chat: Chat) -> str:
            text = self._continue(chat, "", max_tokens=max_tokens)["message"]["content"] or ""
            return (
                text.removeprefix(_plain(chat.opening)).lstrip("\n").partition("\n")[0].rstrip()
            )  # llama.cpp repeats it

        return self._each(reply, chats)

    def chat(self, conversations: Sequence[Conversation]) -> list[str]:
        def reply(asked: Conversation) -> str:
            messages = [{"role": role, "content": _plain(content, 10**6)} for role, content in asked.messages]
            sampling = {"temperature": asked.temperature, "seed": asked.seed % 2**31}
            limit = min(asked.max_tokens, MAX_REPLY_TOKENS)
            return (
                self._ask("/chat/completions", messages=messages, max_tokens=limit, **sampling)["message"]["content"]
                or ""
            )

        return self._each(reply, conversations)

    def _score(self, queries: list[Query]) -> dict[Query, float]:
        if "likelihood" not in self.offers and not (self._read and all(q.answer.strip().isalpha() for q in queries)):
            raise InputError(
                f"this needs the likelihood of a text, and the server at {self._server.url} gives no log-probabilities "
                "of a prompt; use vLLM, a recent llama.cpp or a local model"
            )
        groups = [list(group) for _, group in groupby(sorted(queries, key=repr), attrgetter("prefix"))]
        size = (
            int(np.clip(len(queries) // self._concurrency, 2, _QUERIES_IN_A_ROW)) // 2 * 2
        )  # yes and no stay together
        runs = [group[start : start + size] for group in groups for start in range(0, len(group), size)]
        return {query: score for scores in self._each(self._score_run, runs) for query, score in scores.items()}

    def _score_run(self, queries: list[Query]) -> dict[Query, float]:
        tops = lru_cache(self._top_list)
        return {
            query: self._read(query)
            if self._read and "likelihood" in self.offers and isinstance(query.prefix, str)
            else _among(tops(query.prefix, query.context), query.answer)
            for query in queries
        }

    def _works(self, read: Callable[[Query], float]) -> bool:
        try:
            return bool(np.isfinite(read(_TRIAL)))
        except _MALFORMED:
            self._complete("One,", max_tokens=1)  # a server that is down must not pass for one that lacks a feature
            return False

    def _echoed(self, query: Query) -> float:
        """vLLM repeats the prompt with each token's log-probability, and then writes one more token."""
        before, answer = _prompt(query.prefix, query.context), _plain(query.answer, MAX_PART_TOKENS)
        told = self._complete(before + answer, echo=True, logprobs=1, max_tokens=1)
        offsets, scores = (told["logprobs"][name][:-1] for name in ("text_offset", "token_logprobs"))
        start = told["logprobs"]["text_offset"][-1] - len(answer)  # from the end, since a start token may take room
        if start < len(before) / 2:
            raise ValueError("the prompt was not echoed")
        return float(sum(scores[max(int(np.searchsorted(offsets, start, "right")) - 1, 1) :]))

    def _forced(self, query: Query) -> float:
        """llama.cpp has no echo. A grammar makes it write the answer's tokens, and it tells their odds without one."""
        prompt, total = _prompt(query.prefix, query.context), 0.0
        for whole, group in groupby(self._pieces(query.answer), lambda token: isinstance(token["piece"], str)):
            ids, pieces = zip(*((token["id"], token["piece"]) for token in group), strict=True)
            if not whole:
                prompt += b"".join(map(bytes, pieces)).decode(errors="ignore")
                total += _PARTIAL_TOKEN * len(ids)
                continue
            grammar = "root ::= " + " ".join(f"<[{token}]>" for token in ids)
            told = self._complete(prompt, grammar=grammar, logprobs=1, max_tokens=len(ids))["logprobs"]["content"]
            if tuple(token["id"] for token in told) != ids:
                raise ValueError("the grammar was not followed")
            prompt, total = prompt + "".join(pieces), total + sum(token["logprob"] for token in told)
        return total

    def _listed(self, query: Query) -> float:
        return _among(self._top_list(query.prefix, query.context), query.answer)

    def _top_list(self, prefix: str | Chat, context: str) -> list[tuple[str, float]]:
        if isinstance(prefix, Chat):
            told = self._continue(prefix, context, max_tokens=1, logprobs=True, top_logprobs=_TOP)["logprobs"]
        else:
            told = self._complete(_prompt(prefix, context), max_tokens=1, logprobs=_TOP)["logprobs"]
        if "content" in told:
            return [(entry["token"], entry["logprob"]) for entry in told["content"][0]["top_logprobs"]]
        return list(told["top_logprobs"][0].items())

    def _tokenize(self, answer: str) -> list[dict[str, Any]]:
        content = _plain(answer, MAX_PART_TOKENS)
        return self._server.call(f"{self._server.root}/tokenize", content=content, with_pieces=True)["tokens"]

    def _complete(self, prompt: str, **settings: Any) -> dict[str, Any]:
        return self._ask("/completions", prompt=prompt, temperature=0, **settings)

    def _continue(self, chat: Chat, context: str, **settings: Any) -> dict[str, Any]:
        messages = [{"role": "user", "content": _plain(chat.message)}]
        if opening := _plain(chat.opening + context):
            messages.append({"role": "assistant", "content": opening})
            settings |= {"continue_final_message": True, "add_generation_prompt": False}
        return self._ask("/chat/completions", messages=messages, temperature=0, **settings)

    def _ask(self, path: str, **body: Any) -> dict[str, Any]:
        if not (choices := self._server.call(path, model=self._server.model["id"], **body).get("choices")):
            raise InputError(f"the server at {self._server.url} answered {path} without choices")
        return choices[0]

    def _each(self, work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
        """Concurrently. The first failure ends the calls that have not begun."""
        pool = ThreadPoolExecutor(self._concurrency)
        try:
            return list(pool.map(work, parts))
        except InputError:
            raise
        except _MALFORMED as error:
            raise InputError(f"a reply of the server at {self._server.url} is malformed ({error!r})") from error
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def __reduce__(self) -> tuple:
        return connect, (self._given,)  # another process takes the key from its own environment


@ttl_cache(ttl=_SAME_SERVER_SECONDS)
def connect(url: str) -> ServerModel:
    return ServerModel(url)


def _among(top: list[tuple[str, float]], word: str) -> float:
    """A word's log-probability in any letter case. One that is not listed gets the most that it can have."""
    scores = np.array([score for _, score in top], np.float64)
    own = scores[[token.strip(" Ġ▁").lower() == word.strip().lower() for token, _ in top]]
    if len(own):
        return float(np.logaddexp.reduce(own))
    return float(min(scores.min(), np.log(max(1 - np.exp(scores).sum(), 1e-9))))


def _prompt(prefix: str | Chat, context: str) -> str:
    return _plain(str(prefix)) + _plain(context, MAX_PART_TOKENS) or "\n"


def _plain(text: str, tokens: int = MAX_PREFIX_TOKENS) -> str:
    """A server reads control tokens in any text, so a space is put into all that look like one."""
    return _CONTROL.sub(r"\g<0> ", cut(text, tokens * _CHARACTERS_PER_TOKEN))
