"""Agent4Rec on MovieLens-1M beside other ways to ask the same model. Each repeat has new users' whole visits."""

import json
import re
import shutil
import subprocess
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from common import ENV, generate_and_parse, interval, print_table
from llama_server import llama_server
from stable_baselines3 import PPO
from transformers import AutoModelForCausalLM

import recgym
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.llm import load_llm, onednn
from recgym.llm.local import LocalModel
from recgym.llm.scoring import SeparateScorer
from recgym.policies import load_policies
from timings.measuring import cost_of, forget

CALL = (1250, 390)  # tokens in and out of Agent4Rec's own page and exit prompts
BATCH, SLOTS = 8, 16  # of the batched generation, and of llama.cpp


class Relay:
    """Hands a calibrated user's questions to another back end, so that all answer the same ones."""

    def __init__(self, llm: Any) -> None:
        self.llm, self.fingerprint, self.offers, self.generate = llm, llm.fingerprint, llm.offers, llm.generate

    def score(self, queries: list) -> np.ndarray:
        return self.llm.score(queries)


def main(options: Namespace) -> None:
    llm, dataset = load_llm(options.llm, dtype=options.dtype), recgym.load_dataset("ml-1m")
    simulation = PageSimulation(ENV, {"data": dataset, "llm": (relay := Relay(llm))}, 0)
    simulation.fit(ranker := load_policies(["sasrec"]))
    env, vector, sb3 = (
        make(ENV, data=dataset, llm=llm) for make in (gym.make, _of(gym.make_vec), _of(recgym.make_sb3_env))
    )
    newcomers = iter(dataset.users("evaluation")[::-1])

    def evaluated(backend: Any, users: int) -> int:
        relay.llm = backend
        visits = simulation.run(ranker["sasrec"], np.fromiter(newcomers, int, users), [0] * users, {})
        return sum(len(visit.infos) for visit in visits)

    def browsed(users: int, worded: bool = False) -> int:
        pages = 0
        for user in np.fromiter(newcomers, int, users):
            env.reset(seed=0, options={"user": dataset.user_ids[user]})
            ended = False
            while not ended:
                ended, pages = env.step(np.zeros(env.action_space.shape))[2], pages + 1
                if worded:
                    env.unwrapped.feelings()
        return pages

    def stepped() -> int:
        vector.reset()
        return sum(vector.step(np.zeros(vector.action_space.shape))[4]["_page"].sum() for _ in range(8))

    separate = LocalModel(AutoModelForCausalLM.from_pretrained(options.llm, dtype=llm.model.dtype), llm.tokenizer)
    separate.scorer = SeparateScorer(separate.model)
    ways: dict[str, tuple[Any, Callable[[], int]]] = {
        "`evaluate`, 64 visits at once": (llm, partial(evaluated, llm, 64)),
        "`gym.make_vec`, 16 environments": (llm, stepped),
        "`make_sb3_env`, 16, under PPO": (
            llm,
            lambda: PPO("MultiInputPolicy", sb3, n_steps=8).learn(128).num_timesteps,
        ),
        "`gym.make`": (llm, partial(browsed, 12)),
        "`gym.make`, with display text": (llm, partial(browsed, 2, worded=True)),
        "One unshared pass per question": (separate, partial(evaluated, separate, 4)),
    }
    with ExitStack() as exits:
        if shutil.which("llama-server"):
            server = load_llm(exits.enter_context(llama_server(options.llm, options.quantization, SLOTS)))
            ways[f"llama.cpp, {options.quantization}, {SLOTS} slots"] = server, partial(evaluated, server, SLOTS)
        browsed(1)  # loads the embedder
        _compare({name: way for name, way in ways.items() if re.search(options.only, name)}, llm, options)
    if not options.only:
        _commands(options)


def _of(make: Callable[..., Any]) -> Callable[..., Any]:
    return lambda env_id, **settings: make(env_id, SLOTS, **settings)


def _compare(ways: dict[str, tuple[Any, Callable[[], int]]], llm: Any, options: Namespace) -> None:
    speeds, tokens, peaks = ({name: [] for name in ways} for _ in range(3))
    baseline = np.full(options.repeats, np.nan)
    for repeat in range(options.repeats):
        if re.search(options.only, "Generate and parse"):
            baseline[repeat] = 1 / generate_and_parse(options.llm, llm.model.dtype, [CALL])
        for name, (backend, run) in ways.items():
            forget(backend)
            read = _tokens_read(backend)
            seconds, megabytes, pages = cost_of(run)
            speeds[name].append(pages / seconds)
            tokens[name].append((_tokens_read(backend) - read) / pages)
            peaks[name].append(megabytes)
    rows = [
        [
            name,
            interval(speeds[name], 1),
            interval(speeds[name] / baseline, 0),
            f"{np.mean(tokens[name]):.0f}".replace("nan", ""),
            f"{max(peaks[name]):.0f}",
        ]
        for name in ways
    ]
    if not options.only:
        batched = BATCH / generate_and_parse(options.llm, llm.model.dtype, [CALL], BATCH)
        rows.append(
            [
                f"Generate and parse, batch {BATCH}, once",
                f"{batched:.3f}",
                f"{batched / baseline.mean():.1f}",
                sum(CALL),
                "",
            ]
        )
    rows.append(["Generate and parse, batch 1", interval(baseline, 3), 1, sum(CALL), ""])
    print_table([f"Way, in {llm.dtype}", "Pages/s", "Times generate and parse", "Tokens a page", "Peak MB"], rows)
    if llm.dtype != "int8" and onednn.supports(llm.model):
        first, config = next(iter(ways)), llm.model.config
        attention = 2 * config.head_dim * (config.num_attention_heads + config.num_key_value_heads)
        weights = config.num_hidden_layers * config.hidden_size * (attention + 3 * config.intermediate_size)
        used, peak = 2 * weights * np.mean(speeds[first]) * np.mean(tokens[first]), _peak(llm.model.dtype)
        print(f"{first}: its layers' products take {used / 1e9:.0f} of at most {peak / 1e9:.0f} GFLOP/s\n")


def _tokens_read(backend: Any) -> float:
    return backend.scorer.tokens_read if hasattr(backend, "scorer") else np.nan


def _peak(dtype: torch.dtype, size: int = 2048) -> float:
    """The best rate of one large product, whose weights are laid out ahead."""
    inputs = torch.randn(size, size, dtype=dtype)
    product = onednn.laid_out(inputs, None)
    return 2 * size**3 / min(cost_of(partial(product, inputs)).seconds for _ in range(10))


def _commands(options: Namespace) -> None:
    def run(*command: str) -> tuple[float, bytes]:
        started = time.perf_counter()
        output = subprocess.run([sys.executable, "-c", *command], check=True, capture_output=True).stdout
        return time.perf_counter() - started, output

    cli, repeats = "from recgym.cli import main; main()", range(options.repeats)
    runs = [run(cli, "evaluate", ENV, "-p", "sasrec", "--llm", options.llm, "--json") for _ in repeats]
    rates = [json.loads(output)["steps"] / json.loads(output)["seconds"] for _, output in runs]
    starts = {
        "`import recgym`": ["import recgym"],
        "`recgym --help`": [cli, "--help"],
        "`recgym data ml-1m`": [cli, "data", "ml-1m"],
        "`gym.make`, from the cache": [f"import gymnasium; gymnasium.make('recgym:{ENV}', llm={options.llm!r})"],
    }
    rows = [[name, interval((run(*command)[0] for _ in repeats), 2)] for name, command in starts.items()]
    rows.append([f"`recgym evaluate`, 50 users at {interval(rates, 1)} pages/s", interval((s for s, _ in runs), 1)])
    print_table(["In a new process", "Seconds"], rows)
