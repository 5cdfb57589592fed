"""Sentence vectors, for memories."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from cachetools import LRUCache

_REMEMBERED_TEXTS = 20_000
_MAX_TOKENS = 128
_BATCH = 64


class Embedder:
    """The mean of an encoder's last hidden states, at unit length."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self.dimension: int = model.config.hidden_size
        self._vectors: LRUCache[str, np.ndarray] = LRUCache(_REMEMBERED_TEXTS)

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        vectors = {text: self._vectors[text] for text in texts if text in self._vectors}
        new = sorted((text for text in dict.fromkeys(texts) if text not in vectors), key=len)
        for start in range(0, len(new), _BATCH):
            batch = new[start : start + _BATCH]
            vectors.update(zip(batch, self._encode(batch), strict=True))
        self._vectors.update(vectors)
        return np.array([vectors[text] for text in texts], np.float32).reshape(len(texts), self.dimension)

    def forget(self) -> None:
        """Drop every remembered vector."""
        self._vectors.clear()

    @torch.inference_mode()
    def _encode(self, texts: list[str]) -> np.ndarray:
        inputs = self.tokenizer(
            texts, padding=True, truncation=True, max_length=_MAX_TOKENS, split_special_tokens=True, return_tensors="pt"
        )
        states = self.model(**inputs).last_hidden_state * inputs["attention_mask"][..., None]
        return torch.nn.functional.normalize(states.sum(dim=1)).numpy()
