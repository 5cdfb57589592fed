"""Networks to arrays and back."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from recgym.utils.cache import Arrays


def weights_of(network: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Arrays) -> None:
    """Load trained weights, and set the network up for use rather than training."""
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    network.eval().requires_grad_(False)


def prefixed(parts: dict[str, Arrays]) -> Arrays:
    """Several sets of arrays as one, which `part` takes apart again."""
    return {f"{prefix}/{name}": array for prefix, arrays in parts.items() for name, array in arrays.items()}


def part(arrays: Arrays, prefix: str) -> Arrays:
    return {name.partition("/")[2]: array for name, array in arrays.items() if name.startswith(f"{prefix}/")}


@contextmanager
def own_random_state(seed: int, cuda: bool = False) -> Iterator[None]:
    """Seed torch, and afterwards leave the caller's random state as it was."""
    with torch.random.fork_rng([torch.cuda.current_device()] if cuda else []):
        torch.default_generator.manual_seed(seed)
        if cuda:
            torch.cuda.manual_seed(seed)
        yield
