"""Text to tokens, such that text is only ever text and always fits the model."""

from collections.abc import Sequence
from typing import Any, TypeVar

from recgym.llm.base import Chat

MAX_PREFIX_TOKENS = 2048
MAX_PART_TOKENS = 128  # a context, an answer or a generated reply
MAX_CONVERSATION_TOKENS, MAX_REPLY_TOKENS = 32_768, 1024
_Text = TypeVar("_Text", list[int], str)
_PLACEHOLDER = "\x00message\x00"


class Encoder:
    """Spells out control tokens that occur in text, and cuts over-long text from its middle."""

    def __init__(self, tokenizer: Any, window: int) -> None:
        self.tokenizer = tokenizer
        self.max_part = min(MAX_PART_TOKENS, window // 4)
        self.max_prefix = min(MAX_PREFIX_TOKENS, window - 2 * self.max_part)
        self.max_reply, self._window = min(MAX_REPLY_TOKENS, window // 4), window
        self._start = [token for token in tokenizer.encode("a")[:1] if token == tokenizer.bos_token_id]
        self._before_message, self._after_message = self._frames(["user"])

    def part(self, text: str) -> list[int]:
        return cut(self._plain(text), self.max_part)

    def prefix(self, prefix: str | Chat) -> list[int]:
        """The start of a sequence: never empty."""
        if isinstance(prefix, str):
            return cut(self._start + self._plain(prefix), self.max_prefix) or [self.tokenizer.eos_token_id]
        ending = self._after_message + self.part(prefix.opening)
        room = self.max_prefix - len(self._before_message) - len(ending)
        return self._before_message + cut(self._plain(prefix.message), room) + ending

    def conversation(self, messages: Sequence[tuple[str, str]], reply: int) -> list[int]:
        """With room for a reply of so many tokens. The longest messages are cut first."""
        *frames, ending = self._frames([role for role, _ in messages])
        contents = [self._plain(content) for _, content in messages]
        room = min(MAX_CONVERSATION_TOKENS, self._window - reply) - sum(map(len, (*frames, ending)))
        for done, place in enumerate(sorted(range(len(contents)), key=lambda place: len(contents[place]))):
            contents[place] = cut(contents[place], max(room, 0) // (len(contents) - done))
            room -= len(contents[place])
        return [token for pair in zip(frames, contents, strict=True) for part in pair for token in part] + ending

    def _plain(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)

    def _frames(self, roles: Sequence[str]) -> list[list[int]]:
        """The tokens around messages. Only these, which hold none of the caller's text, may be control tokens."""
        if self.tokenizer.chat_template is None:
            return [self._start, *[self._plain("\n\n")] * len(roles)]
        frame = self.tokenizer.apply_chat_template(
            [{"role": role, "content": _PLACEHOLDER} for role in roles],
            tokenize=False,
            add_generation_prompt=True,
            enable_thinking=False,
        )
        return [self.tokenizer.encode(side, add_special_tokens=False) for side in frame.split(_PLACEHOLDER)]


def cut(tokens: _Text, limit: int) -> _Text:
    """Keep the start and the end, which say what is asked, in equal halves."""
    if len(tokens) <= limit:
        return tokens
    return tokens[: limit // 2] + tokens[len(tokens) - (limit - limit // 2) :]
