"""The thread pools of torch, faiss and numpy, which would otherwise get in each other's way."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import faiss
import torch
from threadpoolctl import ThreadpoolController


def use_threads(count: int = 1) -> None:
    torch.set_num_threads(count)
    faiss.omp_set_num_threads(count)


@contextmanager
def serial_numpy() -> Iterator[None]:
    """After a product, numpy's threads spin for a while, and slow a language model that runs next by a third."""
    counts = [(pool, pool.get_num_threads()) for pool in _numpy_pools()]
    for pool, _ in counts:
        pool.set_num_threads(1)
    try:
        yield
    finally:
        for pool, count in counts:
            pool.set_num_threads(count)


@cache
def _numpy_pools() -> list:
    return ThreadpoolController().select(threading_layer="pthreads").lib_controllers


if hasattr(os, "register_at_fork"):
    # A forked worker inherits OpenMP's thread pool without its threads, and would wait for them for ever.
    os.register_at_fork(after_in_child=use_threads)
