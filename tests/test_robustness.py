"""Any action gives a step or a clear error, and memory stays flat."""

import gc
import sys
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from helpers import Hashing
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import recgym

# The other ids are these cores on other data.
KINDS = [("Agent4Rec-v0", {"action": action}) for action in ("steer", "slate", "query", "choice")]
KINDS += [(env_id, {}) for env_id in ("AFL-v0", "AgentCF-v0", "AgentSociety-Review-v0", "AgentSociety-Rank-v0")]

_SCALARS = st.none() | st.booleans() | st.integers(-2, 30) | st.integers() | st.floats() | st.text(max_size=5)
_KEYS = st.sampled_from(["stars", "review", "x"])
ANYTHING = st.recursive(
    _SCALARS | arrays.arrays(arrays.scalar_dtypes(), arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    lambda inner: st.lists(inner, max_size=4) | st.tuples(inner, inner) | st.dictionaries(_KEYS, inner),
    max_leaves=5,
)


@pytest.fixture(scope="module")
def env_of(small_data):
    return cache(lambda kind: gym.make(KINDS[kind][0], data=small_data, llm=Hashing(), **KINDS[kind][1]).unwrapped)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", range(len(KINDS)))
@settings(max_examples=150)
@given(st.data())
def test_any_action_gives_a_step_or_an_error_that_changes_nothing(env_of, kind, data):
    env = env_of(kind)
    before, _ = env.reset(seed=data.draw(st.integers(0, 3)))
    shaped = arrays.arrays(st.sampled_from([np.float64, np.float32, np.int64]), env.action_space.shape)
    try:
        observation, reward, *_ = env.step(data.draw(ANYTHING | shaped | st.tuples(shaped, _SCALARS)))
    except recgym.InputError:
        assert all((env.core.observe(env.core.lanes)[name][0] == before[name]).all() for name in before)
    else:
        assert np.isfinite(reward)
        assert observation in env.observation_space


@pytest.mark.parametrize("env_id", ["Agent4Rec-v0", "AFL-v0", "AgentCF-v0", "AgentSociety-Rank-v0"])
def test_nothing_piles_up_from_episode_to_episode(small_data, env_id):
    envs = gym.make_vec(env_id, 32, data=small_data, llm=Hashing())

    def blocks_after(steps):
        for _ in range(3):
            envs.reset(seed=0)
            envs.action_space.seed(0)
            for _ in range(steps):
                envs.step(envs.action_space.sample())
        gc.collect()
        return sys.getallocatedblocks()

    first = blocks_after(10)
    assert blocks_after(10) - first < 500  # of 960 steps
