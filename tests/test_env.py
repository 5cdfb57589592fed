import warnings

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from helpers import NEVER_LEAVES, ZERO, first_users, visit
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import recgym
from recgym.agents.agent4rec import Reactions
from recgym.data import load_dataset
from recgym.data.demo import demo_frames
from recgym.models import SASRec, top_items
from recgym.utils.checks import InputError


@pytest.mark.parametrize("action", ["steer", "slate", "query", "choice"])
@pytest.mark.parametrize("env_id", [name for name in recgym.ENVIRONMENTS if name.startswith("Agent4Rec")])
def test_every_id_passes_both_checkers(env_id, action, real_folder, small_data, real_llm, tiny_llm):
    source = recgym.ENVIRONMENTS[env_id].get("data")
    if source == "demo":
        settings = {"llm": real_llm}
    else:
        data = first_users(load_dataset(real_folder(source)), 80) if source else small_data
        settings = {"llm": tiny_llm, "data": data}
    env = gym.make(env_id, action=action, **settings).unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env)
        check_sb3_env(env)


def test_stock_ppo_runs(make):
    model = PPO("MultiInputPolicy", make(), n_steps=64, seed=0).learn(64)
    assert max(episode["r"] for episode in model.ep_info_buffer) > 0


def test_the_last_page_terminates_and_pages_left_counts_down(make):
    steps = visit(make(pages=3, page_size=2, dynamics=NEVER_LEAVES))
    assert [step[0]["pages_left"][0] for step in steps] == [3, 2, 1, 0]
    assert [step[2:4] for step in steps[1:]] == [(False, False), (False, False), (True, False)]
    assert (len(steps[-1][4]["items"]), steps[-1][4]["left_because"]) == (2, "last page")


def test_leaving_terminates_and_a_further_step_is_refused(make):
    env = make(dynamics={"patience": (0.01,) * 3, "exit_per_page": 50})
    _, (_, _, terminated, truncated, info) = visit(env)
    assert (terminated, truncated, info["left"], info["left_because"]) == (True, False, True, "tired")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(ZERO)


def test_the_zero_action_shows_the_sasrec_ranking(make, demo):
    steps = visit(make(dynamics=NEVER_LEAVES), user=7)
    ranking = top_items(SASRec().fit(demo.public), demo.public, np.array([demo.user_index(7)]), 20)[0]
    assert np.concatenate([step[4]["items"] for step in steps[1:]]).tolist() == ranking.tolist()


def test_steering_moves_the_page_the_way_it_says(make, demo):
    env = make()
    for signal, values in enumerate([demo.public.item_counts, demo.public.item_means]):
        down, up = (
            np.mean([values[visit(env, seed, [sign * np.eye(len(ZERO))[signal]])[1][4]["items"]] for seed in range(10)])
            for sign in (-1, 1)
        )
        assert up > down


def test_repeats_and_seen_items_earn_nothing_and_annoy(make, demo):
    env = make(action="slate", dynamics=NEVER_LEAVES | {"watch_bias": 50})
    seen = demo.public.history(demo.user_index(1)).items[0]
    best = visit(make(), user=1)[1][4]["items"][0]
    _, first, second = visit(env, 0, [[best, best, seen, seen], [best] * 4], user=1)
    assert first[4]["fresh"].tolist() == first[4]["watched"].tolist() == [True, False, False, False]
    assert (first[1], second[1], second[4]["reward_sasrec"]) == (1, 0, 0)
    assert second[4]["mood"] < first[4]["mood"] < 0


@pytest.mark.parametrize(
    ("action", "bad", "message"),
    [
        ("steer", ZERO + np.nan, "NaN"),
        ("steer", ZERO + 1.5, "from -1 to 1; got 1.5"),
        ("steer", [0, 0], r"shape \(1, 2\)"),
        ("choice", 99, "got 99"),
        ("query", [0], "65 numbers"),
        ("slate", [0, 1, 2, 302], "from 0 to 301; got 302"),
        ("slate", [0, 1, 2, -1], "got -1"),
        ("slate", [0, 1, 2, 2.5], "got 2.5"),
        ("slate", ["Jaws"] * 4, "item indices"),
        ("slate", None, "item indices"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(make, action, bad, message):
    env = make(action=action).unwrapped
    good = np.ones(env.action_space.shape)
    expected = visit(env, 0, [good])[1]
    env.reset(seed=0)
    with pytest.raises(InputError, match=message):
        env.step(bad)
    assert data_equivalence(env.step(good), expected)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data": None}, "needs data"),
        ({"data": "no/such/folder"}, "does not exist"),
        ({"pages": 0}, "pages must be a whole number"),
        ({"page_size": 2.5}, "page_size"),
        ({"action": "jump"}, "steer, slate"),
        ({"reward": "money"}, "watched, likes"),
        ({"grounding": "no"}, "True or False"),
        ({"shares": (0.5, 0.5, 0.5)}, "adding up to 1"),
        ({"dynamics": {"patients": 3}}, "patience"),
        ({"dynamics": {"patience": 3}}, "patience must be like"),
        ({"page": 3}, "pages, page_size; got 'page'"),
    ],
)
def test_bad_arguments_name_the_cause(make, settings, message):
    with pytest.raises(InputError, match=message):
        make(**settings)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"user": 0}, "no user 0"), ({"hates": "x"}, "dislikes"), ({"likes": 3}, "text"), ({"likes": "x" * 201}, "200")],
)
def test_bad_options_name_the_cause(make, options, message):
    with pytest.raises(InputError, match=message):
        make().reset(options=options)


@pytest.fixture(scope="module")
def slate_env(make):
    return make(action="slate", reward="rating")


@given(st.integers(0, 2**32), st.lists(st.lists(st.integers(0, 301), min_size=4, max_size=4), min_size=5, max_size=5))
def test_any_visit_is_consistent(slate_env, seed, slates):
    steps = visit(slate_env, seed, slates)
    for observation, reward, terminated, _, info in steps[1:]:
        assert observation in slate_env.observation_space
        assert not (info["watched"] & ~(info["aligned"] & info["fresh"])).any()
        assert np.array_equal(info["aligned"], info["align_probability"] >= 0.5)
        assert np.array_equal(info["watched"], info["ratings"] > 0)
        assert reward == info["ratings"].sum() / 5
        assert terminated == ("satisfaction" in info)
    assert steps[-1][2]


def test_the_reward_can_be_a_function(make):
    steps = visit(make(reward=lambda info: info["reward_likes"] - info["left"]))
    assert [step[1] for step in steps[1:]] == [(s[4]["ratings"] > 3).sum() - s[4]["left"] for s in steps[1:]]
    with pytest.raises(InputError, match="one finite number"):
        visit(make(reward=lambda info: info["ratings"]))


def test_the_transcript_tells_the_visit(make, demo):
    env = make(render_mode="ansi")
    steps = visit(env, user=5)
    text = " ".join(env.render().split())
    assert text.startswith("User 5: ")
    assert text.endswith(steps[-1][4]["interview"])
    assert all(demo.titles[item] in text for step in steps[1:] for item in step[4]["items"])
    assert text.count("★") == sum(step[4]["ratings"].sum() for step in steps[1:])


def test_a_bare_log_with_string_ids_works(make):
    log = demo_frames(n_users=60)[0][["user", "item"]].astype(str)
    loner = pd.DataFrame({"user": ["loner"], "item": ["rare"]})
    env = make(data=recgym.Dataset.from_frames(pd.concat([log, loner])))
    steps = [step for user in ("loner", "1", "2", "3") for step in visit(env, user=user, likes="sport")[1:]]
    assert all(step[0] in env.observation_space for step in steps)
    assert sum(step[1] for step in steps) > 0


def test_the_user_model_can_be_the_users_own(make):
    class WatchesEverything:
        def arrive(self, arrivals):
            return ["easy to please"] * len(arrivals)

        def react(self, visits, pages):
            return Reactions(ratings=5 * pages.fresh, leaves=np.zeros(len(visits), bool))

    env = make(user_model=WatchesEverything(), llm="never loaded", render_mode="ansi")
    assert [step[1] for step in visit(env)[1:]] == [4] * 5
    assert "easy to please" in env.render()
