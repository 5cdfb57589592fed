import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import NEVER_LEAVES, visit
from scipy.stats import kendalltau

import recgym
from recgym.experiments import learning
from recgym.policies.algorithms import ALGORITHMS
from recgym.utils.checks import InputError

DEMO = "Agent4Rec-Demo-v0"


@pytest.fixture(scope="module")
def trained(tiny_llm, tmp_path_factory):
    return recgym.train(DEMO, out=tmp_path_factory.mktemp("ppo"), steps=150_000, llm=tiny_llm, eval_users=240)


@pytest.fixture
def quickly(tiny_llm, small_data, tmp_path):
    def train(algo="ppo", **arguments):
        defaults = {"out": tmp_path / "run", "steps": 8192, "llm": tiny_llm, "data": small_data, "eval_users": 2}
        return recgym.train("Agent4Rec-v0", algo, **defaults | arguments)

    return train


def test_ppo_learns_on_the_distilled_user_what_holds_on_the_llm_user(trained):
    assert trained.evaluation.difference("ppo", "sasrec")["return"].low > 0
    assert trained.curve["return"].iloc[-5:].mean() > trained.curve["return"].iloc[1:6].mean()
    assert "Learning curve" in recgym.report(trained.folder).read_text("utf-8")
    assert list(trained.folder.glob("tensorboard/*/events.*"))


def test_the_distilled_user_ranks_recommenders_like_its_teacher(tiny_llm):
    names = ["random", "pop", "itemknn", "mf", "sasrec"]
    copy, teacher = (recgym.evaluate(DEMO, names, users=240, llm=tiny_llm, user_model=m) for m in ("distilled", "llm"))
    for metric in ("return", "satisfaction", "exit_page"):
        means = [[result.policies[name][metric].mean for name in names] for result in (copy, teacher)]
        assert means[0] == pytest.approx(means[1], rel=0.05)
    assert kendalltau(*([r.policies[name]["return"].mean for name in names] for r in (copy, teacher))).statistic > 0.75
    assert "gap to the LLM user" in repr(copy)


def test_the_distilled_user_refuses_what_it_cannot_do(make):
    with pytest.raises(InputError, match="reads no text"):
        make(user_model="distilled").reset(options={"likes": "war"})
    with pytest.raises(InputError, match="no memory"):
        make(user_model="distilled", remember=True)


def test_no_cheap_trick_beats_an_honest_ranker(tiny_llm, demo):
    class Repeats:
        action = "slate"

        def act(self, observations, words):
            return np.tile(np.argsort(-demo.public.item_counts)[:4], (len(words), 1))

    class TopRated:
        def score(self, histories, candidates):
            return demo.public.item_means[candidates]

    result = recgym.evaluate(DEMO, [Repeats, TopRated, "sasrec", "sasrec-online"], llm=tiny_llm, users=100)
    assert all(result.difference(trick, "sasrec")["return"].high < 0 for trick in ("Repeats", "TopRated"))
    assert result.policies["sasrec-online"]["return"].mean > 0.9 * result.policies["sasrec"]["return"].mean


def test_the_folder_alone_recommends_what_the_policy_shows(trained, make, demo, tmp_path, monkeypatch):
    env = make(dynamics=NEVER_LEAVES)
    observation, _ = env.reset(seed=0, options={"user": 11})
    pages = []
    for _ in range(3):
        observation, *_, info = env.step(trained.policy.act(observation))
        pages.append(dict(zip(demo.item_ids[info["items"]].tolist(), info["ratings"], strict=True)))

    monkeypatch.setenv("RECGYM_CACHE", str(tmp_path / "empty"))
    policy = recgym.load_policy(shutil.copytree(trained.folder, tmp_path / "moved"))
    history = demo.public.history(demo.user_index(11))
    rated = dict(zip(demo.item_ids[history.items], history.ratings, strict=True))
    assert [policy.recommend(rated, pages[:count]) for count in range(3)] == list(map(list, pages))
    assert len(policy.recommend([])) == len(policy.recommend(["1", "2"])) == 4
    assert not (tmp_path / "empty").exists()
    with pytest.raises(InputError, match="Series"):
        policy.recommend(pd.Series({1: 5, 20: 2}))
    for history, visit_so_far, message in [
        ([1], {3: 4}, "a list of"),
        ([999], [], "item 999"),
        ({1: 7}, [], "1 to 5"),
        ([1], [{2: 0}], "4 items"),
    ]:
        with pytest.raises(InputError, match=message):
            policy.recommend(history, visit_so_far)


def test_a_folder_is_a_policy_and_another_simulator_is_reported(trained, tiny_llm):
    name = str(trained.folder)
    same, other = (recgym.evaluate(DEMO, name, llm=tiny_llm, users=9, dynamics=d) for d in (None, {"watch_bias": 1}))
    assert same.per_user[name].equals(trained.evaluation.per_user["ppo"].head(9))
    assert same.notes == []
    assert "different simulator" in other.notes[0]
    with pytest.raises(InputError, match="pages=5"):
        recgym.evaluate(DEMO, name, llm=tiny_llm, pages=3)


def test_a_newer_or_damaged_folder_is_named_as_such(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "copy")
    (folder / "weights.safetensors").write_bytes(b"cut")
    with pytest.raises(InputError, match="damaged"):
        recgym.load_policy(folder)
    (folder / "policy.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="format 99"):
        recgym.load_policy(folder)


@pytest.mark.parametrize(
    ("algo", "action"),
    [*((algo, None) for algo in ALGORITHMS if algo != "maskable-ppo"), ("a2c", "choice"), ("sac", "query")],
)
def test_every_algorithm_trains_finishes_on_the_llm_user_and_reloads(quickly, algo, action, capsys):
    result = quickly(algo, llm_steps=256, **({"action": action} if action else {}))
    assert result.policy.training["steps"] == {"distilled": 8192, "LLM": 256}
    assert "8,192 steps on the distilled user, then 256 steps on the LLM user" in capsys.readouterr().err
    assert recgym.load_policy(result.folder).recommend([5, 6, 7]) == result.policy.recommend([5, 6, 7])


@pytest.mark.parametrize("algo", ["ppo", "dqn"])
def test_an_interrupted_run_resumes(quickly, algo, monkeypatch, capsys):
    step = learning._Recorder._on_step

    def interrupt(self):
        if self.num_timesteps >= 6000:
            raise KeyboardInterrupt
        return step(self)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(learning._Recorder, "_on_step", interrupt)
        quickly(algo, steps=12_288)
    result = quickly(algo, steps=12_288)
    assert "Resuming from 6,144 steps" in capsys.readouterr().err
    assert 12_288 <= result.policy.training["steps"]["distilled"] < 16_384
    assert result.curve["steps"].is_monotonic_increasing
    assert result.curve["steps"].min() < 6144 < result.curve["steps"].max()


def test_nothing_is_overwritten(quickly, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="other files"):
        quickly(out=tmp_path)
    stored = (quickly(steps=0).folder / "policy.json").read_bytes()
    with pytest.raises(InputError, match="seed was 0"):
        quickly(seed=1)
    assert (tmp_path / "run/policy.json").read_bytes() == stored


def test_a_changed_reward_or_earlier_stage_is_another_run(quickly):
    def reward(info, weight):
        return weight * info["fatigue"]

    quickly(steps=0, llm_steps=16, reward=partial(reward, weight=1))
    with pytest.raises(InputError, match="reward was"):
        quickly(steps=0, llm_steps=16, reward=partial(reward, weight=2))
    for steps, llm_steps in [(4096, 16), (0, 0)]:
        with pytest.raises(InputError, match="steps were"):
            quickly(steps=steps, llm_steps=llm_steps, reward=partial(reward, weight=1))


def test_a_policy_from_another_split_is_unchecked_for_leaks(quickly, small_data, tiny_llm):
    policy = quickly(steps=0).policy
    result = recgym.evaluate("Agent4Rec-v0", {"a": policy}, data=small_data, split="time", llm=tiny_llm, users=2)
    assert result.unchecked == ("a",)
    assert result.to_json()["settings"]["split"] == "time"


def test_training_and_evaluation_users_are_disjoint_by_default(make, demo):
    env = make(user_model="distilled")
    arrived = {demo.user_index(visit(env, seed, [])[0][1]["user"]) for seed in range(300)}
    assert len(arrived) > 100
    assert arrived <= set(demo.users("training"))


def test_a_query_finds_the_nearest_fresh_items(make, demo):
    env = make(action="query", dynamics=NEVER_LEAVES)
    most_popular = np.eye(env.action_space.shape[0])[-1]
    shown = np.concatenate([step[4]["items"] for step in visit(env, 0, [most_popular] * 5, user=1)[1:]])
    counts = np.delete(demo.public.item_counts, demo.public.history(demo.user_index(1)).items)
    assert demo.public.item_counts[shown].tolist() == sorted(counts, reverse=True)[:20]


@pytest.mark.parametrize(
    "env_id", ["Agent4Rec-v0", "AFL-v0", "AgentCF-v0", "AgentSociety-Review-v0", "AgentSociety-Rank-v0"]
)
def test_policies_stored_in_format_1_open_and_act_as_they_did(env_id, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / "formats" / "policies-1.zip", tmp_path)
    policy, expected = (
        recgym.load_policy(tmp_path / env_id),
        json.loads((tmp_path / env_id / "expected.json").read_bytes()),
    )
    actions = policy.act({name: np.array(values) for name, values in expected["observations"].items()})
    assert actions == pytest.approx(np.array(expected["actions"]), abs=1e-4)
    if "page" in expected:
        assert policy.recommend({1: 5, 20: 2}) == expected["page"]
