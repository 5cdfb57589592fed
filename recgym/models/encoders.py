"""Networks that turn right-padded windows of items into a state per position, from which the next item is scored."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

_HEIGHTS = (1, 2, 3, 4)  # of Caser's horizontal filters
_SPAN = 10  # the items that Caser looks back on


class Encoder(nn.Module):
    """`forward` takes the windows and, for each, whether it reads its history backwards."""

    def __init__(self, item_counts: np.ndarray, dimension: int, dropout: float) -> None:
        super().__init__()
        self.items = nn.Parameter(0.05 * torch.randn(len(item_counts), dimension))
        self.bias = nn.Parameter(torch.tensor(np.log1p(item_counts), dtype=torch.float32))
        self.first_norm, self.last_norm = nn.LayerNorm(dimension), nn.LayerNorm(dimension)
        self.dropout = dropout

    def _embed(self, windows: torch.Tensor, added: torch.Tensor) -> torch.Tensor:
        return self._drop(self.first_norm(functional.embedding(windows.clamp(min=0), self.items) + added))

    def _drop(self, states: torch.Tensor) -> torch.Tensor:
        """Dropout with one mask per window: drawing one per position is slow on a CPU."""
        return states * functional.dropout(torch.ones_like(states[:, :1]), self.dropout, self.training)


class Transformer(Encoder):
    """One causal block with one head. Positions are numbered apart for reading forwards and backwards."""

    def __init__(self, item_counts: np.ndarray, dimension: int, window: int, dropout: float) -> None:
        super().__init__(item_counts, dimension, dropout)
        self.positions = nn.Parameter(0.05 * torch.randn(2, window, dimension))
        self.attention = nn.Sequential(nn.LayerNorm(dimension), nn.Linear(dimension, 3 * dimension))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(dimension), nn.Linear(dimension, dimension), nn.ReLU(), nn.Linear(dimension, dimension)
        )

    def forward(self, windows: torch.Tensor, backwards: torch.Tensor) -> torch.Tensor:
        states = self._embed(windows, self.positions.index_select(0, backwards.long())[:, : windows.shape[1]])
        query, key, value = self.attention(states)[:, None].chunk(3, dim=-1)
        states = states + functional.scaled_dot_product_attention(query, key, value, is_causal=True)[:, 0]
        return self._drop(self.last_norm(states + self.feed_forward(states)))


class Recurrent(Encoder):
    def __init__(self, item_counts: np.ndarray, dimension: int, window: int, dropout: float) -> None:
        super().__init__(item_counts, dimension, dropout)
        self.directions = nn.Parameter(0.05 * torch.randn(2, 1, dimension))
        self.gru = nn.GRU(dimension, dimension, batch_first=True)

    def forward(self, windows: torch.Tensor, backwards: torch.Tensor) -> torch.Tensor:
        states, _ = self.gru(self._embed(windows, self.directions.index_select(0, backwards.long())))
        return self._drop(self.last_norm(states))


class Convolutional(Encoder):
    """Horizontal filters find runs of items, and vertical ones weigh the last items by their place."""

    def __init__(self, item_counts: np.ndarray, dimension: int, window: int, dropout: float) -> None:
        super().__init__(item_counts, dimension, dropout)
        self.directions = nn.Parameter(0.05 * torch.randn(2, 1, dimension))
        self.horizontal = nn.ModuleList(nn.Conv1d(dimension, 16, height) for height in _HEIGHTS)
        self.vertical = nn.Linear(_SPAN, 2, bias=False)
        self.output = nn.Linear(16 * len(_HEIGHTS) + 2 * dimension, dimension)

    def forward(self, windows: torch.Tensor, backwards: torch.Tensor) -> torch.Tensor:
        items = self._embed(windows, self.directions.index_select(0, backwards.long()))
        image = functional.pad(items.transpose(1, 2), (_SPAN - 1, 0))
        runs = [
            functional.max_pool1d(convolve(image).relu(), _SPAN - height + 1, stride=1).transpose(1, 2)
            for height, convolve in zip(_HEIGHTS, self.horizontal, strict=True)
        ]
        sums = self.vertical(image.unfold(2, _SPAN, 1)).transpose(1, 2).flatten(2)
        return self._drop(self.last_norm(self.output(torch.cat([*runs, sums], dim=2))))
