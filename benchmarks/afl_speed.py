"""AFL's cases per second through each interface, beside generate-and-parse on the same model, in the same run.

Every repeat meets new users, with the model's prefixes and scores forgotten.
"""

import time
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
from common import arguments, generate_and_parse, interval, print_table
from stable_baselines3 import PPO

import recgym
from recgym.experiments.afl.simulation import LoopSimulation
from recgym.llm import load_llm
from recgym.policies import load_policies
from recgym.policies.registry import AFL_POLICIES

# Tokens in and out of the two calls of a round. The first are about the sizes of the released prompts in round 1,
# where they are shortest. The second assume a reason of two or three sentences.
CALLS = ((320, 64), (500, 64))


def single_cases(env: gym.Env, users: np.ndarray) -> tuple[int, int]:
    """Cases and rounds, when the base's best open candidate is proposed."""
    rounds = 0
    for user in users:
        (observation, _), ended = env.reset(options={"user": env.unwrapped.dataset.user_ids[user]}), False
        while not ended:
            observation, _, ended, _, _ = env.step(observation["scores"].argmax())
            rounds += 1
    return len(users), rounds


def vector_cases(envs: gym.vector.VectorEnv, steps: int) -> tuple[int, int]:
    (observations, _), cases = envs.reset(), 0
    for _ in range(steps):
        observations, _, ended, _, _ = envs.step(observations["scores"].argmax(axis=1))
        cases += ended.sum()
    return cases, steps * envs.num_envs


def learning_cases(env: gym.Env, steps: int) -> tuple[int, int]:
    before = env.episode_count
    PPO("MultiInputPolicy", env, n_steps=8, batch_size=min(8 * env.num_envs, 1024), n_epochs=4).learn(steps)
    return env.episode_count - before, steps


def main() -> None:
    parser = arguments(__doc__, users=40)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--env", default="AFL-LastFM-v0")
    options = parser.parse_args()
    llm = load_llm(options.llm)
    simulation = LoopSimulation(options.env, {"llm": llm}, 0)
    simulation.fit(policies := load_policies(["afl", "sasrec"], AFL_POLICIES))
    settings, distilled = {"data": simulation.dataset, "llm": llm}, {"user_model": "distilled"}
    env, newcomers = gym.make(options.env, **settings), iter(simulation.core.users)
    vector = partial(gym.make_vec, options.env, autoreset_mode="SameStep", **settings)
    sb3 = partial(recgym.make_sb3_env, options.env, **settings)

    def evaluated(name: str) -> tuple[int, int]:
        visits = simulation.visit({name: policies[name]}, np.fromiter(newcomers, int, options.users))[name]
        return len(visits.episodes), visits.metrics["rounds"].sum()

    ways: dict[str, Callable[[], tuple[int, int]]] = {
        "`evaluate`, afl": partial(evaluated, "afl"),
        "`evaluate`, sasrec": partial(evaluated, "sasrec"),
        "`gym.make`, next best": lambda: single_cases(env, np.fromiter(newcomers, int, 16)),
        "`make_vec`, 16, next best": partial(vector_cases, vector(16), 3),
        "`make_sb3_env`, 8, untrained PPO": partial(learning_cases, sb3(8), 64),
        "Distilled, `make_vec`, 256, next best": partial(vector_cases, vector(256, **distilled), 100),
        "Distilled, `make_sb3_env`, 256, untrained PPO": partial(learning_cases, sb3(256, **distilled), 32_768),
    }
    single_cases(env, simulation.dataset.users("calibration")[:1])  # warms up
    for name in list(ways)[-2:]:
        ways[name]()  # training meets each history many times, and the models' scores for it are kept
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in ways}
    round_seconds = []
    for _ in range(options.repeats):
        round_seconds.append(generate_and_parse(options.llm, llm.model.dtype, CALLS))
        for name, run in ways.items():
            llm.forget()
            started, read = time.perf_counter(), llm.scorer.tokens_read
            runs[name].append((*run(), time.perf_counter() - started, llm.scorer.tokens_read - read))

    rows = []
    for name, measured in runs.items():
        cases, rounds, seconds, tokens = np.array(measured).T
        per_case = [f"{rounds.sum() / cases.sum():.2f}", f"{tokens.sum() / cases.sum():.0f}"]
        rows.append(
            [
                name,
                interval(cases / seconds, 2 if tokens.any() else 0),
                interval(rounds * round_seconds / seconds, 0),
                *per_case,
            ]
        )
    print_table(["Way", "Cases/s", "Times the baseline", "Rounds a case", "Tokens a case"], rows)
    print(f"Generate and parse, batch 1: {interval(round_seconds, 1)} s a round; {llm.model.dtype}")


if __name__ == "__main__":
    main()
