"""AgentCF's training time by size, and its choices per second through each interface, beside generate-and-parse.

Each training starts from an empty cache, and each repeat with the model's prefixes and scores forgotten.
"""

import os
import tempfile
import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import gymnasium as gym
import numpy as np
from common import arguments, generate_and_parse, interval, print_table
from stable_baselines3 import PPO

import recgym
from recgym.data import load_dataset
from recgym.data.samples import sampled
from recgym.experiments.agentcf.simulation import ShelfSimulation
from recgym.llm import load_embedder, load_llm
from recgym.llm.local import LocalModel
from recgym.memory.society import Trainer

ENV = "AgentCF-ML1M-v0"
# Assumed tokens in and out for a right first choice: the choice, the user's rewrite and the item's. The paper allows
# 180 words for the user's description and 50 for each of two items'.
CALLS = ((400, 50), (500, 120), (600, 100))


def training_rows(llm: LocalModel, sizes: list[int], baseline: float) -> list[list[object]]:
    movielens = load_dataset("ml-1m")
    samples = [("CDs", sampled(load_dataset("cds"))), *(("MovieLens-1M", sampled(movielens, size=n)) for n in sizes)]
    rows = []
    for name, sample in samples:
        llm.forget()
        load_embedder().forget()
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, RECGYM_CACHE=empty):
            started, read = time.perf_counter(), llm.scorer.tokens_read
            Trainer(sample.public, llm).society()
            seconds, tokens = time.perf_counter() - started, llm.scorer.tokens_read - read
        users, count = len(sample.user_ids), len(sample.public)
        figures = seconds, seconds / users, tokens / count, count * baseline / seconds
        rows.append([name, users, len(sample.item_ids), *map(format, figures, (".0f", ".2f", ".0f", ".0f"))])
    return rows


def stepped(env: gym.Env | gym.vector.VectorEnv, episodes: int) -> int:
    """The choices in some episodes, when the base's best items are offered."""
    choices = 0
    for _ in range(episodes):
        (observation, _), ended = env.reset(), False
        while not np.all(ended):
            observation, rewards, ended, _, _ = env.step(observation["scores"])
            choices += np.size(rewards)
    return choices


def learned(env: gym.Env, steps: int) -> int:
    PPO("MultiInputPolicy", env, n_steps=4, batch_size=min(4 * env.num_envs, 1024), n_epochs=4).learn(steps)
    return steps


def interface_rows(llm: LocalModel, users: int, repeats: int, baseline: float) -> list[list[object]]:
    simulation = ShelfSimulation(ENV, {"llm": llm}, 0)
    simulation.fit(policies := {"agentcf": recgym.AgentCF()})
    settings, distilled = {"data": simulation.settings["data"], "llm": llm}, {"user_model": "distilled"}
    vector, sb3 = partial(gym.make_vec, ENV, **settings), partial(recgym.make_sb3_env, ENV, **settings)
    newcomers = iter(simulation.users(None, None))

    def evaluated() -> int:
        visits = simulation.visit(policies, np.fromiter(newcomers, int, users))["agentcf"]
        return sum(len(episode.infos) for episode in visits.episodes)

    ways: dict[str, Callable[[], int]] = {
        "`evaluate`, agentcf": evaluated,
        "`gym.make`": partial(stepped, gym.make(ENV, **settings), 3),
        "`make_vec`, 8": partial(stepped, vector(8), 1),
        "`make_sb3_env`, 8, PPO": partial(learned, sb3(8), 32),
        "Distilled, `gym.make`": partial(stepped, gym.make(ENV, **settings, **distilled), 200),
        "Distilled, `make_vec`, 256": partial(stepped, vector(256, **distilled), 4),
        "Distilled, `make_sb3_env`, 256, PPO": partial(learned, sb3(256, **distilled), 4096),
    }
    rows = []
    for name, run in ways.items():
        measured = []
        for _ in range(repeats):
            llm.forget()
            started, read = time.perf_counter(), llm.scorer.tokens_read
            measured.append((run(), time.perf_counter() - started, llm.scorer.tokens_read - read))
        choices, seconds, tokens = np.array(measured).T
        speeds = interval(choices / seconds, 2 if tokens.any() else 0), interval(choices * baseline / seconds, 0)
        rows.append([name, *speeds, f"{tokens.sum() / choices.sum():.0f}"])
    return rows


def main() -> None:
    parser = arguments(__doc__, users=8)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sizes", type=int, nargs="*", default=[100, 300, 1000])
    options = parser.parse_args()
    llm = load_llm(options.llm)
    baselines = [generate_and_parse(options.llm, llm.model.dtype, CALLS) for _ in range(2)]
    print(f"Generate and parse, batch 1: {min(baselines):.1f} s an interaction, the better of two; {llm.model.dtype}\n")
    rows = interface_rows(llm, options.users, options.repeats, min(baselines))
    print_table(["Way", "Choices/s", "Times the baseline", "Tokens a choice"], rows)
    header = ["Sample", "Users", "Items", "Seconds", "Seconds a user", "Tokens an interaction", "Times the baseline"]
    print_table(header, training_rows(llm, options.sizes, min(baselines)))


if __name__ == "__main__":
    main()
