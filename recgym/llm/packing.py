"""Many token trees in one forward pass.

The trees lie end to end in a single row, so the model's matrix products see no padding and no token twice. Only
attention has to know about them: it lets a token see its tree's prefix, its ancestors and itself.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import torch

_ATTENTION = "recgym_trees"
_VECTOR = 16  # a softmax is much faster over a multiple of this


class UnpackableError(Exception):
    """The model's attention does something that packed attention does not."""


@dataclass(frozen=True)
class Past:
    """What a prefix leaves for attention: layers x (keys, values) x heads x tokens x dimension."""

    states: torch.Tensor = field(default_factory=lambda: torch.empty(0, 2, 0, 0, 0))

    @property
    def length(self) -> int:
        return self.states.shape[3]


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
    """One forward pass over some trees. With `record`, it keeps their keys and values for `past`."""

    def __init__(self, trees: Sequence[Tree], device: torch.device, record: bool = False) -> None:
        self.trees, self.record = trees, record
        self.starts = np.cumsum([0, *map(len, trees)])
        past_starts = np.cumsum([0, *(tree.past.length for tree in trees)])
        n_queries = max(map(len, trees))
        n_keys = -(-max(tree.past.length + len(tree) for tree in trees) // _VECTOR) * _VECTOR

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
        self._distance = tensor(distance)
        self._masks: dict[int | None, torch.Tensor] = {}
        self._recorded: list[torch.Tensor] = []
        self.layers_done = 0

    def past(self, tree: int, path: Sequence[int]) -> Past:
        """A path from a tree's root, as a prefix to continue from."""
        nodes = torch.as_tensor(self.starts[tree] + np.array(path), device=self.tokens.device)
        return Past(self._states.index_select(3, nodes))

    @cached_property
    def _states(self) -> torch.Tensor:
        return torch.stack(self._recorded)

    def attend(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None, window: int | None
    ) -> torch.Tensor:
        """The next layer's attention, from heads x tokens x dimension to tokens x heads x dimension.

        On trees this small, two plain products take half the time of torch's fused attention.
        """
        layer, self.layers_done = self.layers_done, self.layers_done + 1
        states = torch.stack([key, value])
        if self.record:
            self._recorded.append(states)
        states = torch.cat([states, *(tree.past.states[layer] for tree in self.trees if tree.past.length)], dim=2)
        (heads, _, width), shared, (trees, size) = query.shape, len(key), self._queries.shape
        key, value = _rows(states, self._keys).view(2, shared * trees, -1, width)
        # The heads that share a key are lined up as further queries.
        query = query.unflatten(0, (shared, -1)).transpose(1, 2).flatten(2)
        query = _rows(query, self._queries).view(shared * trees, -1, width)
        mask = self._mask(window, query.dtype, shared, heads // shared)
        weights = torch.baddbmm(mask, query, key.mT, alpha=scale or width**-0.5).softmax(dim=-1)
        output = _rows(torch.bmm(weights, value).view(shared, trees * size, -1), self._unpadded)
        return output.view(shared, len(self._unpadded), -1).transpose(0, 1).reshape(-1, heads, width)

    def _mask(self, window: int | None, dtype: torch.dtype, shared: int, sharing: int) -> torch.Tensor:
        if window not in self._masks:
            hidden = (self._distance < 0) | (self._distance >= (window or 2**30))
            mask = torch.zeros_like(hidden, dtype=dtype).masked_fill(hidden, -torch.inf)
            self._masks[window] = mask.repeat_interleave(sharing, dim=1).repeat(shared, 1, 1)
        return self._masks[window]


def _rows(heads: torch.Tensor, tokens: torch.Tensor) -> torch.Tensor:
    """The given tokens' rows of each head, in one matrix. Picking along the first axis is by far the fastest."""
    rows = heads.flatten(0, -2)
    return rows.index_select(
        0, (torch.arange(0, len(rows), heads.shape[-2], device=rows.device)[:, None] + tokens.flatten()).flatten()
    )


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
    return pack.attend(query[0], key[0], value[0], scaling, sliding_window)[None], None


def use_tree_attention(model: Any) -> None:
    """No mask function is registered under its name, so transformers builds no mask: the pack has its own."""
    from transformers import AttentionInterface

    if model.config._attn_implementation != _ATTENTION:
        AttentionInterface.register(_ATTENTION, _tree_attention)
        model.set_attn_implementation(_ATTENTION)
