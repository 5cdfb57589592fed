"""What the benchmarks share."""

import argparse
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer

from recgym.agents.agent4rec.readouts import Offer
from recgym.agents.agent4rec.taste import Judgement, Taste
from recgym.llm import DEFAULT_LLM
from recgym.llm.local import LocalModel
from recgym.utils.estimates import mean_of
from recgym.utils.progress import progress

ENV = "Agent4Rec-ML1M-v0"


def arguments(description: str | None, users: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--users", type=int, default=users)
    parser.add_argument("--llm", default=DEFAULT_LLM)
    return parser


def with_random_weights(name: str) -> LocalModel:
    """The same architecture and tokenizer, untrained."""
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name), dtype=torch.float32)
    return LocalModel(model, AutoTokenizer.from_pretrained(name))


def generate_and_parse(name: str, dtype: torch.dtype, calls: Sequence[tuple[int, int]], batch: int = 1) -> float:
    """Seconds for the papers' way, with plain transformers. Only the tokens in and out matter; parsing is free."""
    with ProcessPoolExecutor(1, get_context("spawn")) as apart:  # its memory does not count as ours
        return apart.submit(_generate, name, dtype, calls, batch).result()


def _generate(name: str, dtype: torch.dtype, calls: Sequence[tuple[int, int]], batch: int) -> float:
    model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, device_map="auto")
    started = time.perf_counter()
    for tokens_in, tokens_out in calls:
        prompt = torch.randint(100, 10_000, (batch, tokens_in), device=model.device)
        settings = {"min_new_tokens": tokens_out, "max_new_tokens": tokens_out, "do_sample": False}
        model.generate(prompt, attention_mask=torch.ones_like(prompt), **settings)
    return time.perf_counter() - started


def judge_each(taste: Taste, users: Sequence[int], items: Sequence[np.ndarray]) -> list[Judgement]:
    judgements = []
    with progress("Judging", len(users)) as advance:
        for user, offered in zip(users, items, strict=True):
            judgements.append(taste.judge([Offer(taste.grounding.personas[user], offered)]))
            advance(1)
    return judgements


def auc(real: np.ndarray, others: np.ndarray) -> float:
    return float(np.mean((real[:, None] > others) + 0.5 * (real[:, None] == others)))


def interval(values: Iterable[float], digits: int = 3) -> str:
    mean, _, high = mean_of(np.array(list(values)))
    return f"{mean:.{digits}f} ± {high - mean:.{digits}f}"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
