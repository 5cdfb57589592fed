"""The vector and SB3 views equal single environments, step by step."""

import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from helpers import SMALL_LLM, assert_same
from stable_baselines3.common.vec_env import DummyVecEnv

import recgym
from recgym.utils.checks import InputError

LANES = 3


@pytest.fixture(
    params=[("llm", "steer"), ("reasoning", "slate"), ("distilled", "query"), ("distilled", "choice")], ids="-".join
)
def settings(request, small_data, tiny_llm):
    return {"data": small_data, "llm": tiny_llm, "user_model": request.param[0], "action": request.param[1]}


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_the_vector_env_equals_single_ones(settings, mode):
    ours = gym.make_vec("Agent4Rec-v0", LANES, autoreset_mode=mode, **settings)
    theirs = SyncVectorEnv([lambda: gym.make("Agent4Rec-v0", **settings)] * LANES, autoreset_mode=mode)
    assert ours.metadata["autoreset_mode"] is mode
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    endings = 0
    for _ in range(8):
        action = ours.action_space.sample()
        step = ours.step(action)
        settings["llm"].forget()
        assert_same(step, theirs.step(action))
        assert step[0] in ours.observation_space
        endings += step[2].sum()
    assert endings >= LANES


def test_the_sb3_env_equals_single_ones(settings):
    ours = recgym.make_sb3_env("Agent4Rec-v0", LANES, seed=5, **settings)
    theirs = DummyVecEnv([lambda: gym.make("Agent4Rec-v0", **settings)] * LANES)
    theirs.seed(5)
    assert_same(ours.reset(), theirs.reset())
    ours.action_space.seed(0)
    endings = 0
    for _ in range(8):
        action = np.array([ours.action_space.sample() for _ in range(LANES)])
        step = ours.step(action)
        endings += sum(info.pop("episode", None) is not None and "terminal_observation" in info for info in step[3])
        assert_same(step, theirs.step(action))
        assert_same(ours.unwrapped.reset_infos, theirs.reset_infos)
    assert endings >= LANES


def test_without_autoreset_the_caller_resets_by_mask(small_data, tiny_llm):
    env = gym.make_vec("Agent4Rec-v0", 2, autoreset_mode="Disabled", data=small_data, llm=tiny_llm, pages=1)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    observations, info = env.reset(options={"reset_mask": np.array([False, True]), "user": 3})
    assert (observations["pages_left"].tolist(), info["_user"].tolist(), info["user"][1]) == (
        [[0], [1]],
        [False, True],
        3,
    )
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    with pytest.raises(InputError, match="each of the 2"):
        env.step(env.action_space.sample()[:1])


def test_a_step_is_one_call_to_the_language_model(small_data, tiny_llm, monkeypatch):
    env = recgym.make_sb3_env("Agent4Rec-v0", 8, data=small_data, llm=tiny_llm)
    env.reset()
    calls, score = [], tiny_llm.score
    monkeypatch.setattr(tiny_llm, "score", lambda queries: calls.append(len(queries)) or score(queries))
    env.step(np.zeros((8, *env.action_space.shape)))
    assert calls == [32]


WORKERS = """
import gymnasium as gym, numpy as np, recgym
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

if __name__ == "__main__":
    settings = {{"llm": "{llm}", "action": "slate", "dtype": "float32"}}
    fork = {{"vec_env_kwargs": {{"start_method": "fork"}}}}
    for workers in ({{}}, {{"vec_env_cls": SubprocVecEnv}}, {{"vec_env_cls": SubprocVecEnv, **fork}}):
        env = make_vec_env("Agent4Rec-Demo-v0", 2, seed=0, env_kwargs=settings, **workers)
        env.reset()
        print([info["ratings"].tolist() for info in env.step(np.array([[100, 150, 200, 250]] * 2))[3]])
        env.close()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_sb3s_own_vector_envs_work_even_forked_after_the_model_has_run(tmp_path):
    (tmp_path / "workers.py").write_text(WORKERS.format(llm=SMALL_LLM))
    done = subprocess.run([sys.executable, tmp_path / "workers.py"], capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr
    first, *others = done.stdout.splitlines()
    assert others == [first, first]
