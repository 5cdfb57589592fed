"""Pages per second through each interface, beside generate-and-parse on the same model, in the same run.

Visits are whole, and every repeat meets new users with the model's prefixes and scores forgotten.
"""

import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable

import gymnasium as gym
import numpy as np
from common import ENV, arguments, generate_and_parse, interval, print_table
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

import recgym
from recgym.experiments.agent4rec.simulation import PageSimulation
from recgym.llm import load_embedder, load_llm
from recgym.policies import load_policies

PROMPT_TOKENS, REPLY_TOKENS = 1250, 390  # the size of Agent4Rec's own page and exit prompts and their replies


def single_visits(env: gym.Env, users: np.ndarray) -> int:
    pages = 0
    for user in users:
        env.reset(seed=0, options={"user": env.unwrapped.dataset.user_ids[user]})
        terminated = False
        while not terminated:
            terminated = env.step(np.zeros(env.action_space.shape))[2]
            pages += 1
    return pages


def learn(env: gym.Env | VecEnv, steps: int) -> int:
    """Visits that are cut short at the end count against it."""
    rollout = steps // getattr(env, "num_envs", 1)
    return PPO("MultiInputPolicy", env, n_steps=rollout, batch_size=steps).learn(steps).num_timesteps


def seconds_for(*command: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *command], check=True, capture_output=True)
    return time.perf_counter() - started


def main() -> None:
    parser = arguments(__doc__, users=48)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    llm, env = load_llm(options.llm), gym.make(ENV, llm=options.llm)
    dataset = env.unwrapped.dataset
    simulation = PageSimulation(ENV, {"data": dataset, "llm": llm}, 0, options.users)
    sb3_env = recgym.make_sb3_env(ENV, 16, data=dataset, llm=llm)
    simulation.fit(rankers := load_policies(["sasrec", "random"]))
    single_visits(env, dataset.users("training")[:1])  # loads the embedder and warms up
    newcomers = iter(dataset.users("evaluation")[::-1])

    def new(count: int) -> np.ndarray:
        return np.fromiter(newcomers, int, count)

    def batched(name: str) -> int:
        visits = simulation.run(rankers[name], new(options.users), [0] * options.users, {})
        return sum(len(visit.infos) for visit in visits)

    ways: dict[str, Callable[[], int]] = {
        f"`evaluate`, sasrec, {options.users} visits at once": lambda: batched("sasrec"),
        "`make_sb3_env`, 16 environments, under PPO": lambda: learn(sb3_env, 128),
        f"`evaluate`, random, {options.users} visits at once": lambda: batched("random"),
        "`gym.make`, zero action": lambda: single_visits(env, new(12)),
        "`gym.make` under SB3's PPO": lambda: learn(env, 32),
    }
    speeds, tokens = ({name: [] for name in ways} for _ in range(2))
    baseline = np.zeros(options.repeats)
    for repeat in range(options.repeats):
        baseline[repeat] = 1 / generate_and_parse(options.llm, llm.model.dtype, [(PROMPT_TOKENS, REPLY_TOKENS)])
        for name, run in ways.items():
            llm.forget()
            load_embedder().forget()
            started, read = time.perf_counter(), llm.scorer.tokens_read
            pages = run()
            speeds[name].append(pages / (time.perf_counter() - started))
            tokens[name].append((llm.scorer.tokens_read - read) / pages)
    print_table(
        ["Way", "Pages/s", "Times the baseline", "Tokens a page"],
        [["Generate and parse, batch 1", interval(baseline, 4), 1, PROMPT_TOKENS + REPLY_TOKENS]]
        + [
            [way, interval(speeds[way]), interval(speeds[way] / baseline, 0), f"{np.mean(tokens[way]):.0f}"]
            for way in ways
        ],
    )
    print(f"{llm.model.dtype}; peak memory {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB\n")

    cli = ("-c", "from recgym.cli import main; main()")
    command = [sys.executable, *cli, "evaluate", ENV, "-p", "sasrec", "--users", "8", "--llm", options.llm, "--json"]
    runs = [json.loads(subprocess.run(command, check=True, capture_output=True).stdout) for _ in range(options.repeats)]
    print(f"`recgym evaluate`, sasrec, 8 users: {interval(run['steps'] / run['seconds'] for run in runs)} pages/s\n")
    starts = {
        "`import recgym`": ("-c", "import recgym"),
        "`recgym --help`": (*cli, "--help"),
        "`gym.make`, models cached": ("-c", f"import gymnasium; gymnasium.make('recgym:{ENV}', llm={options.llm!r})"),
    }
    rows = [[name, interval((seconds_for(*way) for _ in range(options.repeats)), 2)] for name, way in starts.items()]
    print_table(["In a new process", "Seconds"], rows)


if __name__ == "__main__":
    main()
