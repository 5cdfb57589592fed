"""Training and scoring of the models that read a history in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch
from torch.nn import functional

from recgym.data import History, Interactions
from recgym.models.encoders import Convolutional, Encoder, Recurrent, Transformer
from recgym.models.training import NeuralScorer, batches

_PADDING = -1
_EPOCH_POSITIONS = 1_200_000  # with padding
_POOLED_POSITIONS = 2**24  # positions x items held at once


@dataclass
class SequenceScorer(NeuralScorer):
    """Predicts the next item of a history, read in either direction.

    An item missing from a randomly split history may belong anywhere in it, so its score is its probability pooled
    over all positions. After a split in time, the probability after the last position counts as well.
    """

    encoder: ClassVar[type[Transformer | Recurrent | Convolutional]]
    epochs: int = 30
    learning_rate: float = 0.005
    window: int = 48
    dropout: float = 0.05
    negatives: int = 512  # per batch; a catalogue up to twice this size gets the full softmax
    batch: int = 96

    @classmethod
    def for_cases(cls, seed: int = 0) -> Self:
        """Set up for the short histories of next-item cases. A sparse log's checks are too noisy to stop early on."""
        return cls(window=16, dropout=0.3, patience=10, seed=seed)

    @property
    def item_vectors(self) -> np.ndarray:
        """Items x dimension, at unit length."""
        return functional.normalize(self._encoder.items).numpy()

    @torch.no_grad()
    def predict(self, history: History) -> tuple[torch.Tensor, torch.Tensor]:
        """Every item's log-probability: pooled over all positions, and after the last."""
        net = self._encoder
        if not len(history.items):
            return net.bias.log_softmax(dim=0), net.bias.log_softmax(dim=0)
        last = history.items[-self.window :]
        readings = [self._windows(items) for items in (history.items, history.items[::-1], last)]
        windows, backwards = np.concatenate(readings), np.repeat([False, True, False], list(map(len, readings)))
        states = net(self._tensor(windows), self._tensor(backwards))[self._tensor(windows != _PADDING)]
        pooled = torch.zeros_like(net.bias)
        for part in states[: -len(last)].split(max(_POOLED_POSITIONS // len(net.bias), 1)):
            pooled += functional.linear(part, net.items, net.bias).softmax(dim=1).sum(dim=0)
        following = functional.linear(states[-1], net.items, net.bias).log_softmax(dim=0)
        return (pooled / pooled.sum()).clamp(min=1e-20).log(), following

    def _build(self, rows: Interactions) -> Encoder:
        self._encoder = self.encoder(rows.item_counts, self.dimension, self.window, self.dropout)
        return self._encoder

    def _scores(self, histories: Sequence[History]) -> torch.Tensor:
        pooled, following = (torch.stack(parts) for parts in zip(*map(self.predict, histories), strict=True))
        return (pooled + following) / 2 if self._rows.chronological else pooled

    def _windows(self, items: np.ndarray) -> np.ndarray:
        return np.pad(items, (0, -len(items) % self.window), constant_values=_PADDING).reshape(-1, self.window)

    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        windows, targets, backwards = self._examples(rows, rng)
        proposal = np.sqrt(rows.item_counts + 1.0)
        proposal /= proposal.sum()
        for batch in batches(len(windows), self.batch, rng, _EPOCH_POSITIONS // (self.batch * self.window)):
            real = np.flatnonzero(targets[batch] != _PADDING)
            states = self._encoder(self._tensor(windows[batch]), self._tensor(backwards[batch]))
            states = states.flatten(0, 1).index_select(0, self._tensor(real))
            yield self._softmax_loss(states, targets[batch].ravel()[real], proposal, rng)

    def _examples(self, rows: Interactions, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every history, in a random direction, cut into windows of inputs and of the items that follow them."""
        counts, first = rows.user_counts[rows.users], rows.starts[rows.users]
        backwards = (rng.random(rows.n_users) < 0.5)[rows.users]
        places = rows.places()
        items = rows.items[first + np.where(backwards, counts - 1 - places, places)]
        inputs = np.flatnonzero(places < counts - 1)
        # Shifting the cuts by up to the room left in a history's last window varies them at no cost in padding.
        shift = rng.integers(-(rows.user_counts - 1) % self.window + 1)[rows.users[inputs]]
        begins = (places[inputs] == 0) | ((places[inputs] + shift) % self.window == 0)
        window = np.cumsum(begins) - 1
        column = np.arange(len(inputs)) - np.flatnonzero(begins)[window]
        windows, targets = np.full((2, begins.sum(), self.window), _PADDING)
        windows[window, column], targets[window, column] = items[inputs], items[inputs + 1]
        return windows, targets, backwards[inputs][begins]

    def _softmax_loss(
        self, states: torch.Tensor, targets: np.ndarray, proposal: np.ndarray, rng: np.random.Generator
    ) -> torch.Tensor:
        """Cross-entropy over all items, or over a sample of them with each logit corrected for its odds."""
        net = self._encoder
        if len(proposal) <= 2 * self.negatives:
            return functional.cross_entropy(functional.linear(states, net.items, net.bias), self._tensor(targets))
        items = np.concatenate([targets, rng.choice(len(proposal), self.negatives, p=proposal)])
        correction = self._tensor(np.log(proposal[items], dtype=np.float32))
        sizes = [len(targets), self.negatives]
        wanted, others = net.items.index_select(0, self._tensor(items)).split(sizes)
        wanted_bias, others_bias = (net.bias.index_select(0, self._tensor(items)) - correction).split(sizes)
        logits = functional.linear(states, others, others_bias)
        log_total = logits[:, 0] - logits.log_softmax(dim=1)[:, 0]  # logsumexp, through a fused kernel
        return functional.softplus(log_total - (states * wanted).sum(dim=1) - wanted_bias).mean()


@dataclass
class SASRec(SequenceScorer):
    """Self-attention (Kang & McAuley, 2018)."""

    encoder = Transformer


@dataclass
class GRU4Rec(SequenceScorer):
    """A gated recurrent network (Hidasi et al., 2016)."""

    encoder = Recurrent


@dataclass
class Caser(SequenceScorer):
    """Convolutions over the last few items (Tang & Wang, 2018), without its user vectors."""

    encoder = Convolutional
