"""The one trainer: Adam with cosine decay, early stopping on held-out NDCG, and cached weights."""

import copy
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
from recgym.utils import chance
from recgym.utils.cache import Arrays, cached, fingerprint
from recgym.utils.progress import progress

_VALIDATION_USERS = 500  # at most, and at most a third of all
_VALIDATION_SHARE = 0.2
_CHECKS = 10
_PATIENCE = 3  # checks without a gain


@dataclass
class NeuralScorer(Scorer):
    """A scorer with trained weights. Subclasses give the network, an epoch's losses and the scores."""

    epochs: int
    learning_rate: float
    dimension: int = 64
    seed: int = 0

    @abstractmethod
    def _build(self, rows: Interactions) -> nn.Module: ...

    @abstractmethod
    def _losses(self, rows: Interactions, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """One epoch's batch losses, each yielded before the next is computed."""

    @abstractmethod
    def _scores(self, histories: Sequence[History]) -> torch.Tensor: ...

    def fit(self, rows: Interactions) -> Self:
        with torch.random.fork_rng():  # the caller's random state is left as it was
            torch.manual_seed(self.seed)
            self._rows, self.network = rows, self._build(rows)
            self.fingerprint = fingerprint(self, rows.fingerprint)
            weights = cached(type(self).__name__.lower(), self.fingerprint, lambda: self._train(rows))
        self.network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        self.network.cpu().eval().requires_grad_(False)
        return self

    @torch.no_grad()
    def score_all(self, histories: Sequence[History]) -> np.ndarray:
        return self._scores(histories).cpu().numpy()

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.as_tensor(array, device=next(self.network.parameters()).device)

    @torch.enable_grad()
    def _train(self, rows: Interactions) -> Arrays:
        users = chance.shuffled(np.flatnonzero(rows.user_counts * _VALIDATION_SHARE >= 1), "validation users")
        users = users[: min(_VALIDATION_USERS, rows.n_users // 3)]
        fitted, held_out = rows.hold_out(users, _VALIDATION_SHARE, "validation")
        self.network.to("cuda" if torch.cuda.is_available() else "cpu")
        optimizer = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, self.epochs)
        rng = np.random.default_rng(self.seed)
        best, best_ndcg, stale = self.network.state_dict(), -1.0, 0  # with nobody to validate on, the last weights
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
                    best, best_ndcg, stale = copy.deepcopy(self.network.state_dict()), ndcg, 0
                elif (stale := stale + 1) == _PATIENCE:
                    break
        return {name: tensor.cpu().numpy() for name, tensor in best.items()}


def batches(count: int, size: int, rng: np.random.Generator, at_least: int = 8) -> list[np.ndarray]:
    """Shuffled indices in batches of about `size`; smaller ones if an epoch would otherwise have too few steps."""
    return np.array_split(rng.permutation(count), min(max(count // size, at_least), count)) if count else []
