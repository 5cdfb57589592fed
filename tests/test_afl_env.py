import warnings
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from helpers import Spy, assert_same, first_users, visit
from hypothesis import given
from hypothesis import strategies as st
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.env_checker import check_env as check_sb3_env
from stable_baselines3.common.vec_env import DummyVecEnv

import recgym
from recgym.agents.afl import Verdicts, Wishes
from recgym.data import load_dataset
from recgym.utils.checks import InputError


class Stubborn:
    def __init__(self, **verdict):
        self.verdict, self.seen = verdict, []

    def judge(self, proposals):
        self.seen.append(proposals)
        return Verdicts(**{"accepted": np.zeros(len(proposals.choices), bool)} | self.verdict)


@pytest.fixture(scope="module")
def afl(small_data, tiny_llm):
    return lambda **settings: gym.make("AFL-v0", **{"data": small_data, "llm": tiny_llm} | settings)


@pytest.mark.parametrize("env_id", [name for name in recgym.ENVIRONMENTS if name.startswith("AFL")])
def test_every_id_passes_both_checkers(env_id, real_folder, small_data, tiny_llm):
    data = source = recgym.ENVIRONMENTS[env_id].get("data", small_data)
    if source not in ("demo", small_data):
        whole = load_dataset(real_folder(source.replace("lastfm", "hetrec2011-lastfm-2k")))
        data = first_users(whole.select(whole.rows.places() < 12), 40)
    env = gym.make(env_id, data=data, llm=tiny_llm, indices=source is small_data).unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env)
        check_sb3_env(env)


def test_a_case_is_the_last_item_among_unknown_ones_and_ends_after_four_rounds(afl, small_data):
    env = afl(user_model=Stubborn(), render_mode="ansi")
    (_, case), *steps = visit(env, actions=[0, 1, (2, "Trust\nme."), 7], user=5, position=7)
    had = small_data.rows.history(small_data.user_index(5)).items
    assert (case["history"].tolist(), case["candidates"][7]) == (had[-11:-1].tolist(), had[-1])
    assert len(set(case["candidates"]) - set(had)) == 19
    assert [step[1:4] for step in steps] == [(-0.1, False, False)] * 3 + [(-0.1, True, False)]
    assert [step[4].get("hit") for step in steps] == [None, None, None, True]
    assert not any("target" in step[4] for step in steps[:-1])
    assert np.flatnonzero(~env.unwrapped.action_masks()).tolist() == [0, 1, 2, 7]
    assert "Recommender: Trust me.\n  User: No." in env.render()


def test_the_target_lies_anywhere_and_its_place_changes_no_verdict(afl):
    env, places = afl(), set()
    for seed in range(60):
        margins, sets = [], []
        for options in ({}, {"position": 0}, {"position": 19}):
            candidates = env.reset(seed=seed, options=options)[1]["candidates"]
            margins.append(env.step(candidates.argmax())[4]["margin"])
            sets.append(candidates.tolist())
        assert margins == pytest.approx([margins[0]] * 3)
        places.add(sets[0].index(sets[1][0]))
    assert len(places) > 15


def test_nobody_can_tell_which_candidate_is_the_true_one(afl, small_data, tiny_llm, monkeypatch):
    """The same case with another candidate as the test row gives the same prompts, observations and rewards."""
    user = small_data.next_item_split().users("evaluation")[0]
    options, last = {"user": small_data.user_ids[user]}, small_data.rows.starts[user + 1] - 1
    candidates, items = (
        afl().reset(seed=0, options=options | {"position": 0})[1]["candidates"],
        small_data.rows.items.copy(),
    )
    items[last], runs = candidates[1], []
    for place, data in enumerate([small_data, replace(small_data, rows=replace(small_data.rows, items=items))]):
        env = afl(data=data, llm=(spy := Spy(tiny_llm)))
        monkeypatch.setattr(env.unwrapped.core._distractors, "draw", lambda *_, at=place: np.delete(candidates, at))
        runs.append((visit(env, actions=[(n, "Try it.") for n in range(4)], position=place, **options), spy.asked))
    assert [runs[place][0][-1][4].pop("target") for place in (0, 1)] == candidates[:2].tolist()
    for steps, _ in runs:
        del steps[-1][4]["hit"]
    assert_same(*(steps for steps, _ in runs))
    assert runs[0][1] == runs[1][1] != []


def test_the_reward_model_and_the_base_are_apart_on_the_same_rows(afl):
    core = afl().unwrapped.core
    base, reward_model = core.base.sasrec, core.user_model.grounding.reward_model
    assert base._rows.fingerprint == reward_model._rows.fingerprint == core.dataset.public.fingerprint
    assert not np.allclose(base.item_vectors, reward_model.item_vectors, atol=0.05)


def test_the_reward_is_the_verdict_and_the_answers_score(afl):
    env, verdicts = afl(), set()
    for seed in range(20):
        observation, _ = env.reset(seed=seed)
        _, reward, ended, _, info = env.step(observation["scores"].argsort()[-1 - seed % 3])
        assert reward == pytest.approx(1 + info["sasrec"] if info["accepted"] else -0.1)
        verdicts.add(ended)
    assert verdicts == {True, False}
    assert visit(afl(reward=lambda info: info["round"]), actions=[0])[1][1] == 1


def test_a_rejection_is_remembered_and_its_reason_describes_the_favourite(afl, small_data):
    env, wished = afl(user_model="distilled", rounds=19), set()
    for seed in range(30):
        observation, case = env.reset(seed=seed)
        observation, _, _, _, info = env.step(worst := observation["scores"].argmin())
        favourite = env.unwrapped.core.user_model.grounding.log_odds(case["history"][None], case["candidates"][None])[
            0
        ].argmax()
        assert all(observation[f"meets_{aspect}"][favourite] >= 0 for aspect in ("like", "genre", "fame", "era"))
        like, genre, (fame, era) = np.split(observation["reason"], [10, -2])
        named = [small_data.titles[item] for item in case["history"][like > 0]]
        named += [small_data.catalog.genre_names[index].lower() for index in np.flatnonzero(genre)]
        named += [("", "better known", "less well known")[int(fame)], ("", "newer", "older")[int(era)]]
        assert all(words in info["reason"] for words in named)
        wished |= set(np.flatnonzero([like.any(), genre.any(), fame, era]))
        assert env.step(worst)[4]["reason"].startswith("I already said no.")
        assert env.step(favourite)[4]["accepted"]
    assert len(wished) == 4


def test_the_reasoning_user_reads_the_whole_round(afl, tiny_llm):
    env = afl(user_model="reasoning", llm=(spy := Spy(tiny_llm)))
    order = env.reset(seed=1)[0]["scores"].argsort()
    first, second = env.step(order[0])[4], env.step((order[1], "You will like it."))[4]
    prompt = spy.asked[-1].prefix.message
    assert all(part in prompt for part in (first["reason"], "You will like it.", f"{second['sasrec']:.0%} chance"))
    assert "deliberation" in second
    visit(afl(user_model="reasoning", llm=spy, grounding=False), actions=[0])
    assert "chance" not in spy.asked[-1].prefix.message


@pytest.mark.parametrize("user_model", ["llm", "distilled"])
def test_the_vector_views_equal_single_envs(afl, small_data, tiny_llm, user_model):
    settings, singles = (
        {"data": small_data, "llm": tiny_llm, "user_model": user_model},
        [lambda: afl(user_model=user_model)] * 3,
    )
    ours, theirs = gym.make_vec("AFL-v0", 3, **settings), SyncVectorEnv(singles)
    our_sb3, their_sb3 = recgym.make_sb3_env("AFL-v0", 3, seed=5, **settings).unwrapped, DummyVecEnv(singles)
    their_sb3.seed(5)
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    assert_same(our_sb3.reset(), their_sb3.reset())
    for actions in np.random.default_rng(0).integers(20, size=(10, 3)):
        assert_same(ours.step(actions), theirs.step(actions))
        assert_same(our_sb3.step(actions), their_sb3.step(actions))
        assert np.array_equal(get_action_masks(our_sb3), get_action_masks(their_sb3))
        assert np.array_equal(ours.action_masks(), theirs.call("action_masks"))
    ours.reset()
    assert ours.step(([0, 1, 2], ["Yes.", "", "Do."]))[4]["rationale"].tolist() == ["Yes.", "", "Do."]


@given(
    st.one_of(
        st.floats(), st.integers(), st.text(max_size=3), st.none(), st.tuples(st.integers(0, 25), st.text() | st.none())
    )
)
def test_any_action_is_taken_or_refused_without_a_trace(afl, action):
    env = afl(user_model="distilled")
    env.reset(seed=0)
    try:
        assert env.step(action)[4]["round"] == 1
    except InputError:
        assert env.step(0)[4]["round"] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rounds": 20}, "rounds must be a whole number from 1 to 19"),
        ({"candidates": 300}, "none of the training users"),
        ({"shares": (0.9, 0, 0.1)}, "too small to calibrate"),
        ({"shares": (1, 1, 1)}, "training, calibration, evaluation"),
        ({"base": "caser"}, r"afl\+NAME"),
        ({"user_model": Stubborn(accepted=[True, True])}, "one verdict per case"),
        ({"user_model": Stubborn(accepted=[0.01])}, "True or False"),
        ({"user_model": Stubborn(details={"item": np.zeros(1)})}, "with a new name"),
        ({"user_model": Stubborn(wishes=Wishes([10], [0], [0], [0]))}, "wishes"),
    ],
)
def test_bad_settings_are_named(afl, settings, message):
    with pytest.raises(InputError, match=message):
        visit(afl(**settings), actions=[0])


def test_words_are_bounded_and_agent4rec_takes_none(afl, make):
    with pytest.raises(InputError, match="at most 2,000 characters"):
        visit(afl(), actions=[(0, "a" * 2001)])
    with pytest.raises(InputError, match="reads no words"):
        visit(make(action="choice"), actions=[(0, "Look!")])
