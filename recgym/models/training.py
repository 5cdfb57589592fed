"""The one trainer: Adam with cosine decay, early stopping on held-out NDCG, and cached weights."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import nn

from recgym.data import History, Interactions
from recgym.models.base import Scorer, top_items
from recgym.models.metrics import CUTOFF, recall_and_ndcg
from recgym.models.weights import load_weights, own_random_state, weights_of
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import progress

_VALIDATION_USERS = 500  # at most, and at most a third of all
_VALIDATION_SHARE = 0.2
_CHECKS, _FEWEST_STEPS = 10, 8


@dataclass
class NeuralScorer(Scorer):
    """A scorer with trained weights. Subclasses give the network, an epoch's losses and the scores."""

    epochs: int
    learning_rate: float
    dimension: int = 64
    seed: int = 0
    patience: int = 3  # checks without a gain, of ten in all

    @abstractmethod
    def _build(self, rows: Interactions) -> nn.Module: ...

    @abstractmethod
    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """One epoch's batch losses, each yielded before the next is computed."""

    @abstractmethod
    def _scores(self, histories: Sequence[History]) -> torch.Tensor: ...

    def fit(self, rows: Interactions) -> Self:
        self.fingerprint = fingerprint(self, rows.fingerprint)
        return self.restore(rows, cached(type(self).__name__.lower(), self.fingerprint, lambda: self._train(rows)))

    def restore(self, rows: Interactions, weights: Arrays) -> Self:
        """Take trained weights. Of `rows`, only the numbers of users and items and the kind of split matter."""
        with own_random_state(self.seed):
            self._rows, self.network = rows, self._build(rows)
        load_weights(self.network, weights)
        return self

    @torch.no_grad()
    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        return self._scores(histories).cpu().numpy()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=next(self.network.parameters()).device)

    def _train(self, rows: Interactions) -> Arrays:
        cuda = torch.cuda.is_available()
        with own_random_state(self.seed, cuda), torch.enable_grad():
            self._rows, self.network = rows, self._build(rows).to("cuda" if cuda else "cpu")
            return self._descend(rows)

    def _descend(self, rows: Interactions) -> Arrays:
        users, fitted, held_out = validation_split(rows)
        optimizer = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.epochs)
        rng = np.random.default_rng(self.seed)
        best, best_ndcg, stale = None, -1.0, 0
        with progress(f"Training {type(self).__name__} on {len(rows):,} interactions", self.epochs) as advance:
            for epochs_left in reversed(range(self.epochs)):
                self.network.train()
                for loss in self._losses(fitted, rng):
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                schedule.step()
                advance(1)
                if epochs_left % max(self.epochs // _CHECKS, 1) or not len(users):
                    continue
                self.network.eval()
                ndcg = recall_and_ndcg(top_items(self, fitted, users, CUTOFF), users, held_out)[1].mean()
                if ndcg > best_ndcg:
                    best, best_ndcg, stale = weights_of(self.network), ndcg, 0
                elif (stale := stale + 1) == self.patience:
                    break
        return best or weights_of(self.network)  # with nobody to validate on, the last weights


def validation_split(rows: Interactions) -> tuple[np.ndarray, Interactions, Interactions]:
    """The users that training is checked on, the rows that it fits, and the rows that it holds out."""
    users = chance.shuffled(np.flatnonzero(rows.user_counts * _VALIDATION_SHARE >= 1), "validation users")
    users = users[: min(_VALIDATION_USERS, rows.n_users // 3)]
    return users, *rows.hold_out(users, _VALIDATION_SHARE, "validation")


def batches(count: int, size: int, rng: np.random.Generator, most: int) -> list[np.ndarray]:
    """Shuffled indices in batches of about `size`; smaller ones if an epoch would otherwise have too few steps.

    An epoch has at `most` so many, which bounds the time that a large log takes: each epoch then meets a sample of it.
    """
    return np.array_split(rng.permutation(count), min(max(count // size, _FEWEST_STEPS), count))[:most] if count else []
