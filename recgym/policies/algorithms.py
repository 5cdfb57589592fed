"""The Stable-Baselines3 algorithms, with settings that work on these environments."""

from typing import Any, NamedTuple

from sb3_contrib import MaskablePPO
from stable_baselines3 import A2C, DQN, PPO, SAC, TD3
from stable_baselines3.common.base_class import BaseAlgorithm

POLICY = "MultiInputPolicy"


class Algorithm(NamedTuple):
    kind: type[BaseAlgorithm]
    actions: tuple[str, ...]  # those it can take; the first that an environment has is its default
    steps: int  # by default, on the distilled user
    learning_rate: float  # at the start; it falls to a tenth
    network: dict[str, Any]  # SB3's `policy_kwargs`
    settings: dict[str, Any]  # for the many environments of the distilled user
    llm_settings: dict[str, Any]  # what changes for the few environments and steps of the LLM user
    masked: bool = False  # whether it is told which actions are left


# Visits are a few steps long and every page counts alike, so rewards are not discounted. Exploration starts narrow,
# because the zero action is already good.
_GAUSSIAN = {"net_arch": [64, 64], "log_std_init": -1.5}
_REPLAY = {"gamma": 1.0, "batch_size": 256, "train_freq": 1, "gradient_steps": 4, "learning_starts": 4096}
_REPLAY |= {"buffer_size": 300_000}
_LLM_REPLAY = {"batch_size": 64, "gradient_steps": 2, "learning_starts": 128, "buffer_size": 50_000}
_PPO = {"gamma": 1.0, "gae_lambda": 0.6, "n_steps": 16, "batch_size": 1024, "n_epochs": 4}
_ANY, _CONTINUOUS = ("steer", "query", "choice", "candidate", "scores"), ("steer", "query", "scores")

ALGORITHMS = {
    "ppo": Algorithm(PPO, _ANY, 1_000_000, 1e-3, _GAUSSIAN, _PPO, {"batch_size": 128}),
    "maskable-ppo": Algorithm(
        MaskablePPO, ("candidate",), 1_000_000, 1e-3, {"net_arch": [64, 64]}, _PPO, {"batch_size": 128}, masked=True
    ),
    "a2c": Algorithm(
        A2C,
        _ANY,
        1_000_000,
        1e-3,
        _GAUSSIAN,
        {"gamma": 1.0, "gae_lambda": 0.6, "n_steps": 4, "normalize_advantage": True},
        {},
    ),
    "sac": Algorithm(
        SAC, _CONTINUOUS, 300_000, 1e-3, {"net_arch": [64, 64]}, _REPLAY | {"ent_coef": 0.02}, _LLM_REPLAY
    ),
    "td3": Algorithm(TD3, _CONTINUOUS, 300_000, 1e-3, {"net_arch": [64, 64]}, _REPLAY, _LLM_REPLAY),
    "dqn": Algorithm(
        DQN,
        ("choice", "candidate"),
        300_000,
        1e-3,
        {"net_arch": [64, 64]},
        _REPLAY | {"target_update_interval": 4096, "exploration_fraction": 0.5, "exploration_final_eps": 0.1},
        _LLM_REPLAY | {"target_update_interval": 256},
    ),
}
