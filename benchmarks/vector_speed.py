"""Pages per second of the distilled user through each interface, beside SB3's DummyVecEnv over single environments."""

import argparse
import time
from collections.abc import Callable
from functools import partial

import gymnasium as gym
import numpy as np
from common import ENV, interval, print_table
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

import recgym

SECONDS, REPEATS = 1.0, 5


def vector_step(env: gym.vector.VectorEnv, actions: np.ndarray) -> int:
    """A step that only restarts a visit is no page."""
    return env.step(actions)[4].get("_page", np.zeros(1)).sum()


def sb3_step(env: VecEnv, actions: np.ndarray) -> int:
    return len(env.step(actions)[1])


def rate(step: Callable[[], int]) -> float:
    pages, started = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - started) < SECONDS:
        pages += step()
    return pages / elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default=ENV)
    env_id = parser.parse_args().env
    core = gym.make(env_id, user_model="distilled").unwrapped.core
    shared = {"data": core.dataset, "user_model": core.user_model, "base": core.base}
    ways = {
        ("`DummyVecEnv` of `gym.make`", 16): (sb3_step, DummyVecEnv([lambda: gym.make(env_id, **shared)] * 16)),
        **{("`gym.make_vec`", n): (vector_step, gym.make_vec(env_id, n, **shared)) for n in (16, 256, 2560)},
        **{("`make_sb3_env`", n): (sb3_step, recgym.make_sb3_env(env_id, n, **shared)) for n in (16, 256, 2560)},
    }
    rows = []
    for (name, count), (step, env) in ways.items():
        env.reset()
        actions = np.random.default_rng(0).uniform(-0.5, 0.5, (count, *core.action_space.shape))
        rows.append([name, count, interval((rate(partial(step, env, actions)) for _ in range(REPEATS)), 0)])
    print_table(["Way", "Environments", "Pages/s"], rows)


if __name__ == "__main__":
    main()
