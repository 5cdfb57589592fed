import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import Hashing
from stable_baselines3 import PPO

import recgym

EXAMPLES = Path(__file__).parent.parent / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))["main"]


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


def test_an_environment_and_a_user_model_from_outside(demo, tmp_path):
    class FirstGenre(Hashing):
        def score(self, queries):
            wanted = f" {demo.catalog.genre_names[0].lower()}"
            return np.array([20.0 * (q.answer == wanted and not q.prefix.startswith("Some films")) for q in queries])

    steps = example("newsletter")(llm=FirstGenre(), users=12, out=tmp_path).visits["Rotating"].step_table()
    assert steps["opened"].tolist() == (steps.groupby("user").cumcount() == 0).tolist()  # only week 0 has that genre
    assert "opened: " in recgym.report(tmp_path).read_text("utf-8")
    check_env(gym.make("Newsletter-v0", llm=Hashing()).unwrapped)
    assert gym.make_vec("Newsletter-v0", 3, llm=Hashing()).reset(seed=0)[0]["week"].shape == (3, 1)
    assert PPO("MultiInputPolicy", recgym.make_sb3_env("Newsletter-v0", 4, llm=Hashing()), n_steps=16).learn(64)
    with pytest.raises(recgym.InputError, match="not built in"):
        recgym.audit("Newsletter-v0")


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"closing": {"left": np.zeros(9)}}, "Steps.closing, 'left'"), ({"rewards": np.full(2, np.nan)}, "NaN")],
)
def test_an_outside_environments_slips_are_named(changes, message):
    class Slipping(runpy.run_path(str(EXAMPLES / "newsletter.py"))["Newsletter"]):
        def _advance(self, *arguments):
            return super()._advance(*arguments)._replace(**changes)

    core = Slipping(2, llm=Hashing())
    core.reset(core.lanes)
    with pytest.raises(recgym.InputError, match=message):
        core.step(core.lanes, [0, 0])
