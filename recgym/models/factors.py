"""User and item vectors trained with the BPR loss: matrix factorisation, and LightGCN on top of it."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn.functional import softplus

from recgym.data import History, Interactions
from recgym.models.training import NeuralScorer, batches

_VECTORS, _EPOCH_ROWS = 40_000, 1_500_000


class _Vectors(nn.Module):
    """Users, then items: the trained weights, and the vectors that scoring uses."""

    final: torch.Tensor

    def __init__(self, count: int, dimension: int) -> None:
        super().__init__()
        self.weights = nn.Parameter(0.03 * torch.randn(count, dimension))
        self.register_buffer("final", torch.zeros(count, dimension))


@dataclass
class MF(NeuralScorer):
    """Matrix factorisation (Rendle et al., 2009). A new user is the mean of their items."""

    epochs: int = 60
    learning_rate: float = 0.015
    l2: float = 0.01
    batch: int = 8192

    def _build(self, rows: Interactions) -> _Vectors:
        self._vectors = _Vectors(rows.n_users + rows.n_items, self.dimension)
        return self._vectors

    def _propagate(self, rows: Interactions) -> torch.Tensor:
        return self._vectors.weights

    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        weights = self._vectors.weights
        # A step touches every vector, so a large log gets larger batches rather than more of them.
        size = max(self.batch, len(weights) * self.batch // _VECTORS)
        for batch in batches(len(rows), size, rng, max(_EPOCH_ROWS // size, 1)):
            negatives = rng.integers(rows.n_items, size=len(batch))
            nodes = np.concatenate([rows.users[batch], rows.n_users + rows.items[batch], rows.n_users + negatives])
            user, liked, other = self._propagate(rows).index_select(0, self._tensor(nodes)).chunk(3)
            penalty = self._tensor(np.bincount(nodes, minlength=len(weights))).float() @ weights.square().sum(dim=1)
            yield softplus((user * (other - liked)).sum(dim=1)).mean() + self.l2 * penalty / len(batch)
        self._vectors.final = self._propagate(rows).detach()

    def _scores(self, histories: Sequence[History]) -> torch.Tensor:
        users, items = self._vectors.final.split([self._rows.n_users, self._rows.n_items])
        vectors = [
            items[h.items].sum(dim=0) / max(len(h.items), 1) if h.user is None else users[h.user] for h in histories
        ]
        return torch.stack(vectors) @ items.T


@dataclass
class LightGCN(MF):
    """The vectors averaged over hops in the user-item graph (He et al., 2020)."""

    learning_rate: float = 0.1
    l2: float = 0.0015
    batch: int = 32768
    layers: int = 2

    def _build(self, rows: Interactions) -> _Vectors:
        self._graph: torch.Tensor | None = None
        return super()._build(rows)

    def _propagate(self, rows: Interactions) -> torch.Tensor:
        if self._graph is None:
            self._graph = _normalised_graph(rows).to(self._vectors.weights.device)
        hops: list[torch.Tensor] = [self._vectors.weights]
        for _ in range(self.layers):
            hops.append(_SymmetricProduct.apply(self._graph, hops[-1]))
        return torch.stack(hops).mean(dim=0)


def _normalised_graph(rows: Interactions) -> torch.Tensor:
    edges = rows.matrix((rows.user_counts[rows.users] * rows.item_counts[rows.items]) ** -0.5)
    graph = sparse.block_array([[None, edges], [edges.T, None]], format="csr")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # torch calls its CSR support beta
        return torch.sparse_csr_tensor(graph.indptr, graph.indices, graph.data, graph.shape)


class _SymmetricProduct(torch.autograd.Function):
    """A sparse product whose gradient needs no transpose, which torch would rebuild on every step."""

    @staticmethod
    def forward(ctx: Any, graph: torch.Tensor, vectors: torch.Tensor) -> torch.Tensor:
        ctx.graph = graph
        return graph @ vectors

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[None, torch.Tensor]:
        return None, ctx.graph @ gradient.contiguous()
