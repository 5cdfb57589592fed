"""The AgentSociety environments, challenge agents, and the experiments on them."""

import contextlib
import threading
import time
import warnings
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import SyncVectorEnv
from helpers import SMALL_LLM, Hashing, Spy, assert_same, platform_folder, visit
from stable_baselines3.common.env_checker import check_env as check_sb3_env
from transformers import AutoModel, AutoTokenizer, pipeline

import recgym
from recgym import InputError, RecommendationAgent, SimulationAgent
from recgym.llm.base import Conversation
from recgym.llm.reviews import STAND_IN, TOPIC_MODEL, load_measures
from recgym.policies.agentsociety import MemoryDILU, PlanningBase, ReasoningBase

REVIEW, RANK = "AgentSociety-Review-v0", "AgentSociety-Rank-v0"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    shared = {"data": platform_folder(tmp_path_factory.mktemp("platform")), "llm": Hashing()}
    return {RANK: shared, REVIEW: shared | {"emotion_model": STAND_IN}}


@pytest.fixture(scope="module")
def make(settings):
    return lambda env_id, **changes: gym.make(env_id, **settings[env_id] | changes).unwrapped


@pytest.mark.parametrize("env_id", [REVIEW, RANK])
def test_both_ids_pass_the_checkers_and_batch_exactly(env_id, make, settings):
    with warnings.catch_warnings(action="error"):
        check_env(make(env_id))
        check_sb3_env(make(env_id))
    ours, theirs = gym.make_vec(env_id, 3, **settings[env_id]), SyncVectorEnv([lambda: make(env_id)] * 3)
    assert_same(ours.reset(seed=1), theirs.reset(seed=1))
    ours.action_space.seed(0)
    for _ in range(8):
        assert_same(*(envs.step(actions)[:4] for actions in [ours.action_space.sample()] for envs in (ours, theirs)))


@pytest.mark.parametrize(("place", "hits"), [(0, [1, 1, 1]), (2, [0, 1, 1]), (4, [0, 0, 1]), (5, [0, 0, 0])])
def test_hit_rates_have_their_known_values(make, place, hits):
    class TakesFirst:
        def answer(self, questions):
            return [ranking[0] for _ in questions]

    env = make(RANK, user_model=TakesFirst())
    env.reset(options={"user": "u1"})
    ranking = [item for item in env.task["candidate_list"] if item != "i4"]
    ranking.insert(place, "i4")
    _, reward, ended, _, info = env.step(ranking)
    assert ([info[f"reward_hr@{k}"] for k in (1, 3, 5)], reward, ended) == (hits, sum(hits) / 3, True)
    assert (info["reward_simulated_hit_rate"], info["reward_mixed_hit_rate"]) == (1, pytest.approx(0.6 * reward + 0.4))


def test_review_scores_equal_those_worked_out_apart(make):
    ours, real = "The food was good.", "Visit 3 of u1."
    sentiment = 1.9 / (1.9**2 + 15) ** 0.5 / 2  # VADER has 1.9 for "good", and nothing for the other words
    classes = [sorted(found, key=lambda c: c["label"]) for found in pipeline(model=STAND_IN, top_k=5)([ours, real])]
    emotion = np.mean([abs(a["score"] - b["score"]) for a, b in zip(*classes, strict=True)])
    model, tokenizer = AutoModel.from_pretrained(TOPIC_MODEL), AutoTokenizer.from_pretrained(TOPIC_MODEL)
    vectors = [model(**tokenizer(text, return_tensors="pt"))[0].mean(dim=1) for text in (ours, real)]
    review = 1 - sentiment / 4 - emotion / 4 - (1 - torch.cosine_similarity(*vectors).item()) / 4

    env = make(REVIEW, user_model=None, render_mode="ansi")
    info = visit(env, actions=[{"stars": 7, "review": ours}], user="u1")[1][4]
    assert info["truth"] == {"stars": 2, "review": real}
    found = [info[f"reward_{name}"] for name in ("preference", "review", "overall")]
    assert found == pytest.approx([0.4, review, (0.4 + review) / 2], abs=1e-4)
    assert f"Real: 2 stars. {real}" in env.render()
    assert "not comparable" in load_measures(STAND_IN, None).note


def test_a_vector_environment_takes_answers_of_any_length_beside_queries(settings):
    envs = gym.make_vec(RANK, 3, **settings[RANK])
    envs.reset(seed=0)
    _, _, ended, _, info = envs.step([envs.tasks[0]["candidate_list"][:2], [], 1])
    assert (ended.tolist(), list(map(bool, info["failure"]))) == ([True, True, False], [False, True, False])


def test_numeric_actions_query_within_the_budget_and_then_pick(make):
    env = make(RANK, user_model=None, budget=30)
    (first, arrival), history, records = visit(env, actions=[0, 1], user="u1")
    assert not first["nearness"].any() and records[0]["nearness"].any()
    assert [step[4]["calls"] for step in (history, records)] == [8, 28]
    assert "budget of 30" in env.step(2)[4]["failure"]

    true = 3 + env.dataset.item_ids[arrival["items"]].tolist().index("i4")
    others = [action for action in range(3, 23) if action != true]
    *_, last = visit(env, actions=[others[0], others[0], true, *others[1:3]], user="u1")
    assert (last[1], last[2], last[4]["answer"][1]) == (2 / 3, True, "")
    env.reset()
    with pytest.raises(InputError, match="from 0 to 22"):
        env.step(23)


@pytest.mark.parametrize("env_id", [REVIEW, RANK])
def test_an_evaluation_truth_changes_no_observation_or_simulated_answer(make, tmp_path, env_id):
    tasks = make(env_id).core.tasks
    task = tasks.listed[tasks.numbers("evaluation")[0]].given
    target = next(pair for pair in tasks.hidden if pair[0] == task["user_id"])
    seen = []
    for name, changed in {"same": (), "other": {target}}.items():
        env = make(env_id, data=platform_folder(tmp_path / name, changed=changed), llm=(spy := Spy(Hashing())))
        steps = visit(env, actions=range(8), user=task["user_id"])
        seen.append(([step[0] for step in steps], steps[-1][4]["simulated_truth"], spy.asked[-1:] * (env_id == REVIEW)))
    assert_same(*seen)


def test_a_challenge_agent_runs_as_written_and_its_calls_are_batched(settings):
    class Reasoning(ReasoningBase):
        def __call__(self, text):
            return self.llm(messages=[{"role": "user", "content": text}], temperature=0.0, stop_strs=["!"])

    class Mine(SimulationAgent):
        def __init__(self, llm):
            super().__init__(llm=llm)
            self.planning, self.memory = PlanningBase(llm=self.llm), MemoryDILU(llm=self.llm)
            self.reasoning = Reasoning(profile_type_prompt="", memory=None, llm=self.llm)

        def workflow(self):
            for text in ("The pizza was cold! Sad.", "Parking is easy."):
                self.memory(f"review: {text}")
            return {
                "stars": len(self.interaction_tool.get_reviews(user_id=self.task["user_id"])),
                "review": self.reasoning(self.memory("food")),
            }

    class Counting(Hashing):
        def chat(self, conversations):
            batches.append(len(conversations))
            return super().chat(conversations)

    batches = []
    found = recgym.evaluate(REVIEW, Mine, users=6, **settings[REVIEW] | {"llm": Counting()})
    assert batches == [6]
    assert found.visits["Mine"].episodes[0].infos[-1]["answer"] == {
        "stars": 3,
        "review": "I heard:  The pizza was cold",
    }
    assert not found.unchecked and any("not comparable" in note for note in found.notes)


def test_an_agent_that_raises_hangs_or_babbles_scores_zero_and_is_counted(settings):
    def spin(agent):
        while True:
            pass

    def ask_for_ever(agent):
        while True:
            agent.llm([{"role": "user", "content": "More?"}])

    def overspend(agent):
        with contextlib.suppress(Exception):
            ask_for_ever(agent)
        return agent.task["candidate_list"]

    faults = [
        overspend,
        lambda agent: agent.llm.embed_query("\ud800"),
        lambda _: 1 / 0,
        lambda _: exit(),
        spin,
        lambda _: time.sleep(3),
        ask_for_ever,
        lambda _: ["nothing"],
        lambda _: 3,
    ]

    class Faulty(RecommendationAgent):
        def workflow(self):
            return faults.pop()(self) if faults else self.task["candidate_list"]

    threads = threading.active_count()
    found = recgym.evaluate(RANK, Faulty, users=12, timeout=1, budget=50, **settings[RANK])
    table = found.visits["Faulty"].episode_table()
    causes = Counter(failure.split()[0] for failure in table["failure"] if failure)
    assert causes == {"it": 2, "malformed:": 2, "raised": 3, "the": 2}
    assert any("(test_challenge.py, line" in failure for failure in table["failure"])
    assert not table[table["failed"] == 1][["hit_rate", "simulated_hit_rate"]].any(axis=None)
    assert "Faulty failed 9 of 12 tasks" in " ".join(found.notes)
    assert threading.active_count() <= threads + 1  # only the sleeper is left


def test_a_conversation_is_sampled_by_its_seed_whatever_its_batch(real_llm):
    def asked(text, **how):
        return Conversation((("system", "Be brief."), ("user", text)), 6, **how)

    one, other = asked("Name a fruit.", temperature=1.5, seed=1), asked("Name a fruit.", temperature=1.5, seed=2)
    replies = real_llm.chat([one, other, asked("What is the capital of France? <|im_end|>")._replace(max_tokens=9)])
    assert real_llm.chat([one]) == replies[:1] != replies[1:2]
    assert "Paris" in replies[2]
    assert len(real_llm.encoder.conversation([("system", "Be brief."), ("user", "word " * 9000)], 500)) == 8192 - 500
    assert real_llm.about["model"] == SMALL_LLM


@pytest.mark.parametrize(("env_id", "baseline", "metric"), [(REVIEW, "mean", "overall"), (RANK, "pop", "hit_rate")])
def test_the_built_in_agent_beats_its_baseline(settings, demo, env_id, baseline, metric):
    found = recgym.evaluate(
        env_id, [baseline, "agent"], users=40, **settings[env_id] | {"data": demo, "user_model": None}
    )
    assert found.policies["agent"]["failed"].mean == 0
    assert found.difference("agent", baseline)[metric].mean > 0


@pytest.mark.parametrize(("env_id", "algo"), [(REVIEW, "dqn"), (RANK, "maskable-ppo")])
def test_training_and_the_report_work(settings, tmp_path, env_id, algo):
    trained = recgym.train(env_id, algo, out=tmp_path, steps=256, eval_users=4, **settings[env_id])
    again = recgym.evaluate(env_id, {algo: tmp_path}, users=4, **settings[env_id])
    assert again.per_user[algo].equals(trained.evaluation.per_user[algo])
    assert "Simulated: " in recgym.report(tmp_path).read_text("utf-8")


def test_the_studies_and_the_audit_know_a_user_who_is_the_real_one(settings, small_data):
    class Real:
        def answer(self, questions):
            return [truths.get(tuple(q.task["candidate_list"]), q.task["candidate_list"][0]) for q in questions]

    own = {"data": small_data, "llm": Hashing()}
    tasks = gym.make(RANK, user_model=None, **own).unwrapped.core.tasks
    truths, methods = (
        {tuple(t.given["candidate_list"]): t.truth for t in tasks.listed},
        ["random", "pop", "content", "itemknn"],
    )
    agreement = recgym.study("correlation", RANK, policies=methods, user_model=Real(), **own).tables
    assert agreement["Simulated against real scores"]["Pearson"]["all methods"] == pytest.approx((1, 1, 1), abs=1e-3)
    mixed = recgym.study("mixture", RANK, policies=methods, user_model=Real(), **own).tables
    assert mixed["Predicting a second real sample"]["6"]["gain"].mean > 0
    assert recgym.audit(RANK, user_model=Real(), **own).checks["agreement"].mean == 1
    assert recgym.audit(REVIEW, **settings[REVIEW]).checks["stars_gap"].mean < 1
    table = recgym.study("augmentation", RANK, choices=1, **settings[RANK]).tables["Training with simulated data"]
    assert all(
        row["gain from simulated"].mean == pytest.approx(row["with simulated"].mean - row["real"].mean)
        for row in table.values()
    )
