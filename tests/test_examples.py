import runpy
from pathlib import Path

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import Hashing
from stable_baselines3 import PPO

import recgym


def example(name):
    return runpy.run_path(str(Path(__file__).parent.parent / "examples" / f"{name}.py"))["main"]


def test_stock_sb3(tiny_llm):
    assert example("stock_sb3")(steps=4096, llm=tiny_llm) > 3


def test_own_recommender(tiny_llm):
    result = example("own_recommender")(llm=tiny_llm, users=200)
    assert result.difference("ALS", "pop")["recall"].low > 0
    assert result.unchecked == ()


def test_own_reward(tiny_llm, tmp_path):
    result = example("own_reward")(out=tmp_path, steps=80_000, llm=tiny_llm, eval_users=240)
    assert result.policy.training["reward"].startswith("delight")
    assert result.evaluation.difference("ppo", "sasrec")["rating"].low > 0


def test_an_environment_and_a_user_model_from_outside(real_llm, tmp_path):
    result = example("newsletter")(llm=real_llm, users=12, draws=20, out=tmp_path)
    assert result.difference("Favourite", "Rotating")["opened"].low > 0
    assert "opened: " in recgym.report(tmp_path).read_text("utf-8")
    check_env(gym.make("Newsletter-v0", llm=Hashing()).unwrapped)
    assert gym.make_vec("Newsletter-v0", 3, llm=Hashing()).reset(seed=0)[0]["week"].shape == (3, 1)
    assert PPO("MultiInputPolicy", recgym.make_sb3_env("Newsletter-v0", 4, llm=Hashing()), n_steps=16).learn(64)
    with pytest.raises(recgym.InputError, match="not built in"):
        recgym.audit("Newsletter-v0")
