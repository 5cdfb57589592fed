"""Every family's steps per second through each interface, with new users and nothing kept by the language model."""

import re
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from common import generate_and_parse, interval, print_table
from stable_baselines3 import PPO

import recgym
from recgym.llm import load_llm
from timings.measuring import FAMILIES, SCALES, cost_of, forget, settings_for

# Tokens in and out of the calls of one step, the papers' way. AFL's prompts are its released code's in the first round;
# its replies and all of AgentCF's calls are assumed.
CALLS = {
    "Agent4Rec-v0": [(1250, 390)],
    "AFL-v0": [(500, 64)],
    "AgentCF-v0": [(400, 50), (500, 120), (600, 100)],
}
LANES = {"llm": 2, "distilled": 25}  # for the small input
STEPS = {"llm": 6, "distilled": 40}  # in each


def _action(env: Any, observations: dict[str, np.ndarray]) -> np.ndarray:
    """What the base recommender would do, or in AgentSociety the last action that is left, which answers."""
    if hasattr(env, "action_masks"):
        return (env.action_masks() * np.arange(env.action_masks().shape[-1])).argmax(axis=-1)
    if "scores" not in observations:
        return np.zeros(env.action_space.shape)
    scores = observations["scores"]
    return scores if isinstance(env.action_space, gym.spaces.Box) else scores.argmax(axis=-1)


def _single(env: gym.Env, steps: int) -> int:
    observation, _ = env.reset()
    for _ in range(steps):
        observation, _, ended, _, _ = env.step(_action(env.unwrapped, observation))
        observation = env.reset()[0] if ended else observation
    return steps


def _vector(envs: gym.vector.VectorEnv, steps: int) -> int:
    observations, _ = envs.reset()
    for _ in range(steps):
        observations = envs.step(_action(envs, observations))[0]
    return steps * envs.num_envs


def _learned(env: Any, steps: int) -> int:
    total = steps * env.num_envs
    return (
        PPO("MultiInputPolicy", env, n_steps=steps, batch_size=min(total, 1000), n_epochs=4).learn(total).num_timesteps
    )


def _ways(env_id: str, user: str, settings: dict[str, Any], scale: int) -> dict[str, Any]:
    env, lanes, steps = gym.make(env_id, user_model=user, **settings), LANES[user] * scale, STEPS[user]
    core = env.unwrapped.core
    shared = settings | {"user_model": core.user_model, "base": core.base}
    if "Review" in env_id and user == "llm":
        steps = 2  # each writes a review
    return {
        "`gym.make`": partial(_single, env, 2 * steps),
        "`make_vec`": partial(_vector, gym.make_vec(env_id, lanes, autoreset_mode="SameStep", **shared), steps),
        "SB3's PPO": partial(_learned, recgym.make_sb3_env(env_id, lanes, **shared), steps),
    }


def _rows(options: Namespace) -> Iterator[list[object]]:
    llm = load_llm(options.llm, dtype=options.dtype)
    for env_id in (name for name in FAMILIES if re.search(options.only, name)):
        baseline = generate_and_parse(options.llm, llm.model.dtype, CALLS[env_id]) if env_id in CALLS else None
        for user in LANES:
            both = [_ways(env_id, user, settings_for(env_id, scale, llm=llm), scale) for scale in SCALES]
            for way in both[0]:
                row: list[object] = [env_id.removesuffix("-v0"), user, way]
                for ways in both:
                    costs = [forget(llm) or cost_of(ways[way]) for _ in range(options.repeats)]
                    rates = np.array([cost.result / cost.seconds for cost in costs])
                    row.append(f"{interval(rates, int(rates.mean() < 100))}, {max(c.megabytes for c in costs):.0f} MB")
                yield [*row, f"{rates.mean() * baseline:.0f}" if baseline and user == "llm" else ""]


def main(options: Namespace) -> None:
    print_table(
        ["Family", "User", "Way", "Steps/s, small", "Ten times larger", "Times generate and parse"], _rows(options)
    )
