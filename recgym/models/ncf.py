"""Neural collaborative filtering (He et al., 2017): a product of vectors, a perceptron, and the two together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import nn
from torch.nn.functional import binary_cross_entropy_with_logits

from recgym.data import History, Interactions
from recgym.models.training import NeuralScorer, batches
from recgym.utils.checks import InputError

_EPOCH_STEPS = 2000


class _Network(nn.Module):
    def __init__(self, rows: Interactions, dimension: int, product: bool, perceptron: bool) -> None:
        super().__init__()
        self.product, self.perceptron = product, perceptron
        self.users, self.items = (nn.Embedding(count, 2 * dimension) for count in (rows.n_users, rows.n_items))
        for table in (self.users, self.items):
            nn.init.normal_(table.weight, std=0.03)
        half = dimension // 2
        self.tower = nn.Sequential(
            nn.Linear(2 * dimension, dimension), nn.ReLU(), nn.Linear(dimension, half), nn.ReLU()
        )
        self.output = nn.Linear(dimension * product + half * perceptron, 1)

    def forward(self, users: torch.Tensor, items: torch.Tensor) -> torch.Tensor:
        (user, user_input), (item, item_input) = self.users(users).chunk(2, -1), self.items(items).chunk(2, -1)
        parts = [user * item] if self.product else []
        parts += [self.tower(torch.cat([user_input, item_input], -1))] if self.perceptron else []
        return self.output(torch.cat(parts, -1))[..., 0]


@dataclass
class NCF(NeuralScorer):
    """It scores only the users that it was fitted on."""

    parts: ClassVar[tuple[bool, bool]] = (True, True)
    epochs: int = 20
    learning_rate: float = 0.005
    dimension: int = 32
    negatives: int = 4
    batch: int = 512

    def _build(self, rows: Interactions) -> _Network:
        return _Network(rows, self.dimension, *self.parts)

    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        for batch in batches(len(rows), self.batch, rng, _EPOCH_STEPS):
            items = np.column_stack([rows.items[batch], rng.integers(rows.n_items, size=(len(batch), self.negatives))])
            users = np.repeat(rows.users[batch, None], items.shape[1], axis=1)
            logits = self.network(self._tensor(users), self._tensor(items))
            labels = self._tensor(np.arange(items.shape[1]) == 0).float().expand_as(logits)
            yield binary_cross_entropy_with_logits(logits, labels)

    def _scores(self, histories: Sequence[History]) -> torch.Tensor:
        if any(history.user is None for history in histories):
            raise InputError(f"{type(self).__name__} scores only the users that it was fitted on")
        items = self._tensor(np.arange(self._rows.n_items))
        return torch.stack([self.network(torch.full_like(items, int(h.user or 0)), items) for h in histories])


@dataclass
class GMF(NCF):
    parts = (True, False)


@dataclass
class MLP(NCF):
    parts = (False, True)
