"""The AgentCF environment, and the experiments on it."""

import warnings
from copy import deepcopy
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from helpers import Hashing, Spy, assert_same, visit
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import recgym
from recgym import InputError
from recgym.agents.agentcf import Choices
from recgym.data import load_dataset
from recgym.data.dataset import TEST
from recgym.data.samples import rivals, sampled
from recgym.memory.society.wording import phrase

ENV, LLM = "AgentCF-Demo-v0", Hashing()
FALLING = np.linspace(1, -1, 10)


class TakesFirst:
    def __init__(self, **choices):
        self.choices, self.seen = choices, []

    def choose(self, offers):
        self.seen.append(offers)
        plain = {"chosen": np.zeros(len(offers.users), int), "likings": np.full(offers.items.shape, 0.25)}
        return Choices(**plain | self.choices)


def make(**settings):
    return gym.make(ENV, **{"llm": LLM} | settings).unwrapped


@pytest.mark.parametrize("env_id", [name for name in recgym.ENVIRONMENTS if name.startswith("AgentCF")])
def test_every_id_passes_both_checkers(env_id, real_folder, small_data, tiny_llm):
    source = recgym.ENVIRONMENTS[env_id].get("data")
    if source not in (None, "demo"):
        real_folder(source.replace("cds", "agentcf"))
    own = {"data": small_data, "size": 12, "llm": tiny_llm, "indices": True, "remember": True}
    env = gym.make(env_id, **{None: own, "ml-1m": {"llm": LLM, "size": 20}}.get(source, {"llm": LLM})).unwrapped
    with warnings.catch_warnings(action="error"):
        check_env(env)
        check_sb3_env(env)


def test_the_best_new_items_are_offered_and_both_sides_reflect():
    env = make(user_model=(user := TakesFirst()), render_mode="ansi", offers=3, visitors=6)
    (observation, arrival), *steps = visit(env, actions=[FALLING] * 6)
    for next_observation, reward, _, _, info in steps:
        assert info["items"].tolist() == arrival["candidates"][observation["owned"] == 0][:3].tolist()
        assert (reward, info["item"]) == (0.25, info["items"][0])
        latest = f"My favorite films: {phrase(env.dataset.titles[info['item']])};"
        assert latest in info["user_after"] and latest not in info["user_before"]
        observation = next_observation
    assert [step[2] for step in steps] == [False] * 5 + [True]
    assert len({offers.users[0] for offers in user.seen} & set(env.dataset.users("training"))) == 6
    assert env.society.item(item_id=env.dataset.item_ids[info["item"]]) == info["item_after"]
    assert all(f"{side}, {when}: " in env.render() for side in ("User", "Item") for when in ("before", "after"))


def test_a_taste_spreads_through_an_item_and_reset_restores_the_society():
    env, reached = make(user_model=TakesFirst()), 0
    trained = env.society.fingerprint
    for seed in range(20):
        first, *later = (step[4] for step in visit(env, seed, [FALLING] * 4, likes="kites")[1:])
        assert "kites" in first["user_before"] and "kites" not in first["item_before"]
        assert not any("kites" in info["user_before"] for info in later)
        reached += any("kites" in info["user_after"] for info in later)
    assert reached
    env.reset()
    assert env.society.fingerprint == trained


def test_remember_keeps_the_society_until_a_seed_and_it_can_be_saved(tmp_path):
    env = make(remember=True)
    trained, _ = env.society.fingerprint, visit(env)
    env.society.save(tmp_path / "later.json")
    env.reset()
    assert trained != env.society.fingerprint == make(society=tmp_path / "later.json").society.fingerprint
    assert recgym.evaluate(ENV, "agentcf", llm=LLM, society=env.society, users=2).unchecked == ("agentcf",)
    env.reset(seed=1)
    assert env.society.fingerprint == trained


def test_an_item_pays_a_visitor_only_once():
    steps = [step[4] for step in visit(make(user_model=TakesFirst(), size=10, visitors=60), actions=[FALLING] * 60)[1:]]
    paid = [(info["visitor"], info["item"]) for info in steps if info["reward_liking"]]
    assert 20 < len(paid) == len(set(paid)) < 60


def test_a_copy_of_an_environment_has_its_own_society():
    env = make(user_model=TakesFirst())
    env.reset(seed=0)
    deepcopy(env).step(FALLING)
    assert env.society.simulated == 0


def test_the_vector_view_equals_single_environments():
    ours, theirs = gym.make_vec(ENV, 3, llm=LLM, remember=True), SyncVectorEnv([lambda: make(remember=True)] * 3)
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    ours.action_space.seed(0)
    for _ in range(7):
        assert_same(ours.step(actions := ours.action_space.sample()), theirs.step(actions))


def test_a_test_row_changes_no_prompt_observation_or_reaction(demo, tmp_path, monkeypatch):
    sample = sampled(demo, size=15)
    sample = replace(sample, candidates=np.zeros((15, 1), int))  # its own lists keep it from being sampled again
    items = sample.rows.items.copy()
    items[sample.views == TEST] = rivals(replace(sample, candidates=None), np.arange(15), 0)[:, 0]
    found = []
    for name, data in {"real": sample, "other": replace(sample, rows=replace(sample.rows, items=items))}.items():
        monkeypatch.setenv("RECGYM_CACHE", str(tmp_path / name))
        found.append((visit(gym.make("AgentCF-v0", data=data, llm=(spy := Spy(LLM)), indices=True)), spy.asked))
    assert found[0][1] == found[1][1]
    assert_same(found[0][0], found[1][0])


def test_the_user_is_grounded_and_takes_what_it_likes():
    envs = gym.make_vec(ENV, 1500, llm=LLM, user_model="distilled")
    envs.reset(seed=0)
    _, rewards, _, _, info = envs.step(np.zeros((1500, 10)))
    assert (rewards == info["likings"].max(axis=1)).mean() == pytest.approx(
        info["preference"].max(axis=1).mean(), abs=0.03
    )
    assert rewards.mean() == pytest.approx(info["reward_expected_liking"].mean(), abs=0.015)
    assert make(grounding=False).core.user_model.about["sasrec_weight"] == 0


def test_stated_tastes_steer():
    env, lifts = make(offers=10, user_model="distilled"), []
    horror = env.dataset.catalog.genres[:, env.dataset.catalog.genre_names.index("Horror")]
    for seed in range(10):
        loving, hating = (visit(env, seed, [FALLING], **{side: "horror"})[1][4] for side in ("likes", "dislikes"))
        lifts += (loving["likings"] - hating["likings"])[horror[loving["items"]]].tolist()
    assert np.mean(lifts) > 0.1


def test_the_reasoning_user_reads_both_memories():
    env = make(llm=(spy := Spy(LLM)), user_model="reasoning", render_mode="ansi")
    info = visit(env, actions=[FALLING])[1][4]
    assert any(info["user_before"] in asked[0] and info["item_before"] in asked[0] for asked in spy.asked)
    assert "To itself: " in env.render()


@pytest.mark.parametrize(
    ("settings", "action", "message"),
    [
        ({}, [0] * 9, "10 scores"),
        ({}, [np.nan] * 10, "NaN"),
        ({"offers": 1}, None, "offers must be"),
        ({"sample": "thin"}, None, "dense, sparse"),
        ({"size": 10**6}, None, "size must be"),
        ({"society": "nowhere.json"}, None, "cannot read a society"),
        ({"user_model": TakesFirst(chosen=np.array([2]))}, FALLING, "one place from 0 to 1"),
        ({"user_model": TakesFirst(likings=np.array([[2, 0]]))}, FALLING, "liking from 0 to 1"),
    ],
)
def test_bad_input_is_refused(settings, action, message):
    with pytest.raises(InputError, match=message):
        visit(make(**settings), actions=[action])


@pytest.mark.parametrize("options", [{"likes": "a b c d e f g except h"}, {"likes": "a", "dislikes": "a"}, {"x": 1}])
def test_tastes_that_would_be_misread_are_refused(options):
    with pytest.raises(InputError, match=r"at most 8 words|among both|a reset option"):
        make().reset(options=options)


def test_a_society_of_other_data_or_later_rows_is_refused():
    society = make().society
    with pytest.raises(InputError, match="are not those of"):
        make(society=society, size=49)
    test = make().dataset.test
    with pytest.raises(InputError, match="not public here"):
        make(society=replace(society, pairs=[(0, test.items[0], 0)]))


def test_ndcg_has_its_known_values():
    test = sampled(load_dataset("demo"), size=50).test.items

    class Third:
        def score(self, histories, candidates):
            real = candidates == test[[history.user for history in histories], None]
            return np.where(real, 7.5, np.cumsum(~real, axis=1))

    found = recgym.evaluate(ENV, [Third, "agentcf-r", "agentcf-h", "bm25", "llmrank"], llm=LLM, users=8, draws=2)
    assert [found.policies["Third"][f"ndcg@{k}"].mean for k in (1, 5, 10)] == [0, 0.5, 0.5]
    assert found.steps == 5 * 8 * 2 * 4


def test_the_audit_finds_a_user_who_goes_by_position():
    fair, biased = (
        recgym.audit(ENV, llm=LLM, sample="sparse", full=True, **settings)
        for settings in ({}, {"user_model": TakesFirst()})
    )
    assert (fair.checks["position_effect"].mean, biased.checks["position_effect"].mean) == (0, 1)
    assert fair.checks["choice_accuracy"].mean > biased.checks["choice_accuracy"].mean == 0.5
    assert {"position_effect", "memory_effect"} <= set(biased.failed)


def test_the_studies(tmp_path):
    paper = recgym.study("paper", ENV, policies=["llmrank", "agentcf"], draws=3, rows="validation", llm=LLM).tables
    curve = paper["As training goes on"]
    assert curve["6"]["agentcf"] == paper["Rankings"]["agentcf"]["ndcg@10"]
    assert curve["6"]["agentcf"].mean > curve["0"]["agentcf"].mean + 0.05

    ablations = recgym.study("ablation", ENV, draws=3, llm=LLM, out=tmp_path).tables["Ablations"]
    assert ablations["Both shuffled"]["less agentcf's"].high < 0
    assert "is in place" in recgym.report(tmp_path).read_text("utf-8")

    reach = recgym.study("propagation", ENV, llm=LLM).tables["Reach by distance"]
    assert reach["0"]["in its memory"].mean == 1 > reach["1"]["in its memory"].low > reach["2"]["in its memory"].high


def test_ppo_learns_and_its_folder_recommends(tmp_path):
    class LikesPopular(TakesFirst):
        def choose(self, offers):
            return Choices(np.zeros(len(offers.users), int), (counts / counts.max())[offers.items])

    counts = make().dataset.public.item_counts
    settings = {"llm": LLM, "user_model": LikesPopular(), "visitors": 2}
    recgym.train(ENV, out=tmp_path, steps=4096, eval_users=2, **settings)
    found = recgym.evaluate(ENV, {"ppo": tmp_path, "random": "random"}, **settings)
    assert found.difference("ppo", "random")["return"].low > 0
    assert set(found.per_user["ppo"].index) == set((sample := make().dataset).user_ids[sample.users("evaluation")])
    ids = make().dataset.item_ids.tolist()
    ranking = recgym.load_policy(tmp_path).recommend(ids[:3], ids[2:12])
    assert (sorted(ranking), ranking[-1]) == (ids[2:12], ids[2])
