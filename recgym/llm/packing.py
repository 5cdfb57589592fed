"""Many token trees in one forward pass.

The trees lie end to end in a single row, so the model's matrix products see no padding and no token twice. Only
attention has to know about them: it lets a token see its tree's prefix, its ancestors and itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "recgym_trees"


class UnpackableError(Exception):
    """The model's attention does something that packed attention does not."""


@dataclass(frozen=True)
class Past:
    """The keys and values of a prefix, per layer, each tokens x heads x dimension."""

    length: int = 0
    keys: Sequence[torch.Tensor] = ()
    values: Sequence[torch.Tensor] = ()

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in (*self.keys, *self.values))


@dataclass
class Tree:
    """Continuations of one prefix, merged where they begin alike."""

    past: Past = field(default_factory=Past)
    tokens: list[int] = field(default_factory=list)
    parents: list[int] = field(default_factory=list)
    _nodes: dict[tuple[int, int], int] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.tokens)

    def add(self, tokens: Sequence[int]) -> list[int]:
        """Add a continuation and return its tokens' nodes."""
        path = [-1]
        for token in tokens:
            node = self._nodes.setdefault((path[-1], token), len(self))
            if node == len(self):
                self.tokens.append(token)
                self.parents.append(path[-1])
            path.append(node)
        return path[1:]

    def ancestry(self) -> np.ndarray:
        """Whether node j is node i or lies on the way to it."""
        sees = np.eye(len(self), dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                sees[node] |= sees[parent]
        return sees


class Pack:
    """One forward pass over some trees. With `record`, it keeps their keys and values for `pasts`."""

    def __init__(self, trees: Sequence[Tree], device: torch.device, record: bool = False) -> None:
        self.trees, self.record = trees, record
        self.starts = np.cumsum([0, *map(len, trees)])
        past_starts = np.cumsum([0, *(tree.past.length for tree in trees)])
        n_queries = max(map(len, trees))
        n_keys = max(tree.past.length + len(tree) for tree in trees)

        # Attention regroups the row into a padded batch, a tree each. Keys index the row followed by all the pasts.
        queries = np.zeros((len(trees), n_queries), np.int64)
        keys = np.zeros((len(trees), n_keys), np.int64)
        distance = np.full((len(trees), n_queries, n_keys), -1, np.int32)  # how far back a key is; -1 if hidden
        distance[:, :, 0] = 0  # padding attends to something, and is dropped
        positions, unpadded = [], []
        for row, tree in enumerate(trees):
            size, past = len(tree), tree.past.length
            sees = np.hstack([np.ones((size, past), bool), tree.ancestry()])
            position = sees.sum(axis=1) - 1
            queries[row, :size] = self.starts[row] + np.arange(size)
            keys[row, :past] = self.starts[-1] + past_starts[row] + np.arange(past)
            keys[row, past : past + size] = queries[row, :size]
            key_position = np.concatenate([np.arange(past), position])
            distance[row, :size, : past + size] = np.where(sees, position[:, None] - key_position, -1)
            positions.append(position)
            unpadded.append(row * n_queries + np.arange(size))

        def tensor(values: Any) -> torch.Tensor:
            return torch.as_tensor(values, device=device)

        self.tokens = tensor([[token for tree in trees for token in tree.tokens]])
        self.positions = tensor(np.concatenate(positions))[None]
        self._queries, self._keys, self._unpadded = tensor(queries), tensor(keys), tensor(np.concatenate(unpadded))
        self._distance = tensor(distance)[:, None]
        self._masks: dict[int | None, torch.Tensor] = {}
        self._recorded: list[tuple[torch.Tensor, torch.Tensor]] = []
        self.layers_done = 0

    def pasts(self) -> list[Past]:
        """Each tree, a single path, as a prefix to continue from."""
        spans = map(slice, self.starts[:-1], self.starts[1:])
        return [
            Past(
                len(tree),
                [keys[span].clone() for keys, _ in self._recorded],
                [values[span].clone() for _, values in self._recorded],
            )
            for tree, span in zip(self.trees, spans, strict=True)
        ]

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        """The next layer's attention. Inputs and output are tokens x heads x dimension."""
        layer, self.layers_done = self.layers_done, self.layers_done + 1
        if self.record:
            self._recorded.append((key, value))
        pasts = [tree.past for tree in self.trees if tree.past.length]
        key = torch.cat([key, *(past.keys[layer] for past in pasts)])
        value = torch.cat([value, *(past.values[layer] for past in pasts)])
        output = scaled_dot_product_attention(
            _regroup(query, self._queries),
            _regroup(key, self._keys),
            _regroup(value, self._keys),
            self._mask(window, query.dtype),
            scale=scale,
            enable_gqa=True,
        )
        return output.transpose(1, 2).flatten(0, 1).index_select(0, self._unpadded)

    def _mask(self, window: int | None, dtype: torch.dtype) -> torch.Tensor:
        if window not in self._masks:
            hidden = (self._distance < 0) | (self._distance >= (window or 2**30))
            self._masks[window] = torch.zeros_like(hidden, dtype=dtype).masked_fill(hidden, -torch.inf)
        return self._masks[window]


def _regroup(row: torch.Tensor, index: torch.Tensor) -> torch.Tensor:
    """Tokens x heads x dimension, to trees x heads x tokens x dimension."""
    return row.index_select(0, index.flatten()).unflatten(0, index.shape).transpose(1, 2)


def _tree_attention(
    module: torch.nn.Module,
    query: torch.Tensor,
    key: torch.Tensor,
    value: torch.Tensor,
    attention_mask: torch.Tensor | None,
    pack: Pack | None = None,
    scaling: float | None = None,
    sliding_window: int | None = None,
    **options: Any,
) -> tuple[torch.Tensor, None]:
    if pack is None or any(options.get(name) is not None for name in ("softcap", "s_aux", "position_bias")):
        raise UnpackableError
    query, key, value = (states[0].transpose(0, 1) for states in (query, key, value))
    return pack.attend(query, key, value, scaling, sliding_window)[None], None


# No mask function is registered under this name, so transformers builds no mask: the pack has its own.
AttentionInterface.register(ATTENTION, _tree_attention)
