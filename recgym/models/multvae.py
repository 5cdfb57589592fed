"""A variational autoencoder of histories with a multinomial likelihood (Liang et al., 2018)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn

from recgym.data import History, Interactions
from recgym.models.training import NeuralScorer, batches

_EPOCH_STEPS = 24
_MOST_WEIGHTS = 12_000_000  # of the first layer, which is narrower for a large catalogue


class _Autoencoder(nn.Module):
    def __init__(self, n_items: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.items = nn.EmbeddingBag(n_items, hidden, mode="sum")
        nn.init.xavier_normal_(self.items.weight)
        self.encode = nn.Sequential(nn.Tanh(), nn.Linear(hidden, 2 * latent))
        self.decode = nn.Sequential(nn.Linear(latent, hidden), nn.Tanh(), nn.Linear(hidden, n_items))


@dataclass
class MultVAE(NeuralScorer):
    epochs: int = 40
    learning_rate: float = 0.002
    dimension: int = 200
    hidden: int = 600
    dropout: float = 0.5
    kl_weight: float = 0.2
    batch: int = 256

    @torch.no_grad()
    def predict(self, history: History) -> tuple[torch.Tensor]:
        """Every item's log-probability."""
        return (self._scores([history])[0].log_softmax(dim=0),)

    def _build(self, rows: Interactions) -> _Autoencoder:
        self._autoencoder = _Autoencoder(rows.n_items, min(self.hidden, _MOST_WEIGHTS // rows.n_items), self.dimension)
        return self._autoencoder

    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        for users in batches(rows.n_users, self.batch, rng, _EPOCH_STEPS):
            histories = [rows.history(user) for user in users]
            mean, log_variance = self._encode(histories)
            logits = self._autoencoder.decode(mean + torch.randn_like(mean) * (log_variance / 2).exp())
            owners = np.repeat(np.arange(len(users)), rows.user_counts[users])
            likelihood = logits.log_softmax(dim=1)[owners, np.concatenate([h.items for h in histories])].sum()
            divergence = (mean.square() + log_variance.exp() - log_variance - 1).sum() / 2
            yield (self.kl_weight * divergence - likelihood) / len(users)

    def _scores(self, histories: Sequence[History]) -> torch.Tensor:
        return self._autoencoder.decode(self._encode(histories)[0])

    def _encode(self, histories: Sequence[History]) -> tuple[torch.Tensor, ...]:
        """The mean and log-variance of each history, taken as a sparse vector of unit length."""
        lengths = np.array([len(history.items) for history in histories])
        items = self._tensor(np.concatenate([history.items for history in histories]))
        weights = self._tensor(np.repeat(lengths, lengths).astype(np.float32) ** -0.5)
        weights = nn.functional.dropout(weights, self.dropout, self._autoencoder.training)
        summed = self._autoencoder.items(items, self._tensor(np.cumsum(lengths) - lengths), weights)
        return self._autoencoder.encode(summed).chunk(2, dim=1)
