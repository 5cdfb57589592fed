"""A causal Hugging Face model in this process."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch

from recgym.llm import onednn
from recgym.llm.base import Chat, Conversation, Query
from recgym.llm.remembering import Remembering
from recgym.llm.scoring import Branch, PackedScorer, Prefix, SeparateScorer, best_scorer
from recgym.llm.tokens import MAX_PREFIX_TOKENS, Encoder
from recgym.utils.cache import fingerprint
from recgym.utils.checks import InputError

_GENERATION_BATCH, _GENERATION_TOKENS = 16, 16_384  # the most prompts side by side, and their most tokens


class LocalModel(Remembering):
    """A `LanguageModel` made of a loaded transformers model and its tokenizer.

    If it `owns` the model, it may change the model's layers for speed, and compute them in `int8`.
    """

    offers = frozenset({"likelihood", "odds", "generation"})

    def __init__(
        self, model: Any, tokenizer: Any, owns: bool = False, revision: str | None = None, int8: bool = False
    ) -> None:
        super().__init__()
        if int8 and not onednn.supports(model):
            raise InputError("dtype int8 needs an x86 processor, and a model like Llama, Mistral, Qwen or Gemma")
        self._unprepared, self._revision = owns and onednn.supports(model), revision
        self.dtype = "int8" if int8 else str(model.dtype).removeprefix("torch.")
        self.model, self.tokenizer = model.eval(), tokenizer
        window = getattr(model.config.get_text_config(), "max_position_embeddings", MAX_PREFIX_TOKENS)
        self.encoder = Encoder(tokenizer, window)
        self.fingerprint = fingerprint(self.dtype, tokenizer.chat_template, *map(_sample, model.parameters()))
        self._own_attention = model.config._attn_implementation

    @property
    def about(self) -> dict[str, str | None]:
        """For the record of a run. A model from a folder has no revision."""
        name = self.model.name_or_path
        return {"model": name, "revision": self._revision, "dtype": self.dtype, "weights": self.fingerprint}

    @cached_property
    def scorer(self) -> PackedScorer | SeparateScorer:
        self._ready()
        with torch.inference_mode():
            scorer = best_scorer(self.model, exact=self.dtype == "float32")
        self._ready()
        return scorer

    @torch.inference_mode()
    def _score(self, queries: list[Query]) -> dict[Query, float]:
        prefixes = {text: tuple(self.encoder.prefix(text)) for text in {query.prefix for query in queries}}
        asked: dict[Prefix, list[Query]] = defaultdict(list)
        branches: dict[Prefix, list[Branch]] = defaultdict(list)
        for query in queries:
            if answer := self.encoder.part(query.answer):
                asked[prefixes[query.prefix]].append(query)
                branches[prefixes[query.prefix]].append(Branch(self.encoder.part(query.context), answer))
        scores = zip((query for group in asked.values() for query in group), self.scorer.score(branches), strict=True)
        return dict.fromkeys(queries, 0.0) | dict(scores)

    def generate(self, chats: Sequence[Chat], max_tokens: int) -> list[str]:
        plain = Conversation((), min(max_tokens, self.encoder.max_part))
        replies = self._continue(list(map(self.encoder.prefix, chats)), [plain] * len(chats))
        return [reply.lstrip("\n").partition("\n")[0].rstrip() for reply in replies]

    def chat(self, conversations: Sequence[Conversation]) -> list[str]:
        limited = [c._replace(max_tokens=min(c.max_tokens, self.encoder.max_reply)) for c in conversations]
        return self._continue([self.encoder.conversation(c.messages, c.max_tokens) for c in limited], limited)

    @torch.inference_mode()
    def _continue(self, prompts: list[list[int]], settings: list[Conversation]) -> list[str]:
        """Prompts of like lengths go together, which saves padding."""
        self._ready()
        padding, replies = self.tokenizer.eos_token_id, [""] * len(prompts)
        order = sorted(range(len(prompts)), key=lambda place: (settings[place].max_tokens, len(prompts[place])))
        size = int(np.clip(_GENERATION_TOKENS // max(map(len, prompts), default=1), 1, _GENERATION_BATCH))
        for start in range(0, len(order), size):
            places = order[start : start + size]
            batch, own = [prompts[place] for place in places], [settings[place] for place in places]
            width, longest = max(map(len, batch)), max(setting.max_tokens for setting in own)
            tokens = [[padding] * (width - len(prompt)) + prompt for prompt in batch]
            mask = [[0] * (width - len(prompt)) + [1] * len(prompt) for prompt in batch]
            output = self.model.generate(
                input_ids=torch.tensor(tokens, device=self.model.device),
                attention_mask=torch.tensor(mask, device=self.model.device),
                max_new_tokens=longest,
                do_sample=False,
                logits_processor=[_Draws(own)],
                repetition_penalty=1.0,  # a penalty would count the padding, and so depend on the batch
                pad_token_id=padding,
            )
            for place, row, setting in zip(places, output[:, width:], own, strict=True):
                replies[place] = self.tokenizer.decode(row[: setting.max_tokens], skip_special_tokens=True)
        return replies

    def forget(self) -> None:
        super().forget()
        if isinstance(self.scorer, PackedScorer):
            self.scorer.pasts.clear()

    def _ready(self) -> None:
        """Make the model ready for ordinary passes."""
        if self._unprepared:
            sample = torch.tensor(self.encoder.prefix(onednn.SAMPLE)) if self.dtype == "int8" else None
            onednn.prepare_linear_layers(self.model, sample)
            self._unprepared = False
        if self.model.config._attn_implementation != self._own_attention:
            self.model.set_attn_implementation(self._own_attention)


class _Draws:
    """Gumbel noise, which makes the likeliest token a sample. Each row has its own, whatever else is in the batch."""

    def __init__(self, settings: list[Conversation]) -> None:
        self._rows = [
            (row, s.temperature, np.random.default_rng(s.seed)) for row, s in enumerate(settings) if s.temperature
        ]

    def __call__(self, tokens: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        for row, temperature, rng in self._rows:
            scores[row] += temperature * torch.as_tensor(rng.gumbel(size=scores.shape[1])).to(scores)
        return scores


def _sample(weights: torch.Tensor) -> np.ndarray:
    """Some 256 values from all over a tensor: enough to tell revisions and fine-tunes apart."""
    return weights.detach().flatten()[:: weights.numel() // 256 + 1].float().cpu().numpy()
