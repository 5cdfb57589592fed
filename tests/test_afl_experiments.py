import json

import numpy as np
import pytest
from typer.testing import CliRunner

import recgym
from recgym.cli import app
from recgym.data.cases import as_histories
from recgym.experiments.afl.liking import _scores
from recgym.models import SASRec
from recgym.models.choice import best_open, fit_choice
from recgym.utils.checks import InputError

DEMO = "AFL-Demo-v0"


def test_the_conditional_logit_recovers_its_weights():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 5, 3)) * [1, 10, 0]
    order = np.argsort(-(features @ [1, -0.05, 0] + rng.gumbel(size=(3000, 5))), axis=1)
    assert fit_choice(np.take_along_axis(features, order[..., None], axis=1)) == pytest.approx([1, -0.05, 0], rel=0.1)


def test_ties_fall_by_neither_place_nor_id():
    candidates = np.sort(np.random.default_rng(0).choice(10**6, (2000, 4), replace=False))
    ties, is_open = np.zeros((2000, 4)), np.ones((2000, 4), bool)
    best = best_open(ties, candidates, is_open)
    assert np.bincount(best).min() > 430
    assert np.array_equal(best_open(ties, candidates[:, ::-1], is_open), 3 - best)


def test_the_loop_beats_its_parts_and_is_stored(tiny_llm, tmp_path):
    result = recgym.evaluate(DEMO, llm=tiny_llm, users=60, draws=4, out=tmp_path)
    assert result.difference("afl", "random")["hit_rate"].low > 0.2
    assert result.difference("afl", "rec-agent")["hit_rate"].mean > 0
    assert result.difference("afl", "sasrec")["accept_rate"].mean > 0
    assert result.policies["rec-agent"]["rounds"].mean == 1
    assert result.per_user["afl"]["first_hit_rate"].equals(result.per_user["rec-agent"]["hit_rate"])

    run = recgym.load_run(tmp_path)
    episodes = run.episodes
    assert (len(episodes), len(run.steps), len(result.per_user["afl"])) == (5 * 240, result.steps, 60)
    assert episodes["hit_rate"].eq(episodes["answer"] == episodes["target"]).all()
    assert episodes.groupby("user")["candidates"].agg(lambda sets: len(set(map(tuple, sets)))).eq(4).all()
    assert "I want something" in recgym.report(tmp_path).read_text("utf-8")


def test_a_ranker_proposes_its_next_best(tiny_llm, demo):
    visits = recgym.evaluate(DEMO, "sasrec", llm=tiny_llm, users=30).visits["sasrec"]
    ranker = SASRec.for_cases().fit(demo.next_item_split().public)
    for episode in visits.episodes:
        candidates = episode.arrival["candidates"]
        scores = ranker.score(as_histories(episode.arrival["history"][None]), candidates[None])[0]
        assert [info["item"] for info in episode.infos] == candidates[np.argsort(-scores)][
            : len(episode.infos)
        ].tolist()


def test_any_ranker_is_a_base_and_an_own_policy_hears_the_user(tiny_llm, small_data):
    class Listener:
        heard = frozenset()

        def act(self, observations, words):
            self.heard |= set(words)
            return observations["rejected"].argmin(axis=1), ["Please."] * len(words)

    names = ["mf", "gru4rec", "afl+caser", "rec-agent+itemknn", "afl+none", listener := Listener()]
    result = recgym.evaluate("AFL-v0", names, data=small_data, llm=tiny_llm)
    assert result.unchecked == ("Listener",)
    said = {info["reason"] for episode in result.visits["Listener"].episodes for info in episode.infos[:-1]}
    assert listener.heard == said | {""}


@pytest.mark.parametrize("algo", ["ppo", "maskable-ppo"])
def test_trained_policies_beat_random_on_unseen_users(algo, tiny_llm, demo, tmp_path):
    trained = recgym.train(DEMO, algo, out=tmp_path, steps=60_000, llm=tiny_llm, eval_users=2)
    result = recgym.evaluate(DEMO, {"trained": tmp_path, "random": "random"}, llm=tiny_llm, users=60, draws=3)
    assert all(result.difference("trained", "random")[metric].low > 0 for metric in ("return", "hit_rate"))

    policy, ids = recgym.load_policy(tmp_path), demo.item_ids
    for episode in result.visits["trained"].episodes[:5]:
        history, candidates = ids[episode.arrival["history"]], ids[episode.arrival["candidates"]]
        assert policy.recommend(history, candidates) == (first := ids[episode.infos[0]["item"]])
        assert algo == "ppo" or policy.recommend(history, candidates, [first]) != first
    with pytest.raises(InputError, match="20 distinct candidates"):
        trained.policy.recommend([1], [2, 3])
    with pytest.raises(InputError, match="cannot act in Agent4Rec"):
        recgym.evaluate("Agent4Rec-Demo-v0", tmp_path, llm=tiny_llm)


@pytest.mark.parametrize("algo", ["a2c", "dqn", "maskable-ppo"])
def test_other_algorithms_finish_on_the_llm_user_and_resume(algo, tiny_llm, small_data, tmp_path):
    settings = {"out": tmp_path, "steps": 4096, "data": small_data, "llm": tiny_llm, "eval_users": 2}
    recgym.train("AFL-v0", algo, **settings)
    recgym.train("AFL-v0", algo, llm_steps=256, **settings)
    policy = recgym.load_policy(tmp_path)
    assert policy.training["steps"] == {"distilled": 4096, "LLM": 256}
    assert policy.recommend([1, 2], range(10, 30)) in range(10, 30)


def test_f1_by_hand():
    likes = np.array([[1] * 4 + [0] * 6 + [0] * 12 + [1] * 6], bool)
    assert _scores(likes).filter(like="f1").iloc[0].tolist() == pytest.approx([8 / 14, 8 / 12, 4 / 10])


def test_the_audit(tiny_llm):
    audit = recgym.audit(DEMO, llm=tiny_llm, users=40)
    assert "not measured" not in audit.verdicts.values()
    assert audit.checks["position_effect"].mean == 0
    assert audit.checks["gain_over_user_agent"].low > 0
    assert audit.checks["f1_1to9"].low > 2 / 11  # always yes


def test_the_paper_study_from_the_command_line(tiny_llm, small_data, monkeypatch):
    monkeypatch.setattr("recgym.experiments.simulation.load_dataset", lambda _: small_data)
    monkeypatch.setattr("recgym.llm.loading._local_model", lambda *_: tiny_llm)
    done = CliRunner().invoke(app, ["study", "paper", DEMO, "-p", "sasrec", "--set", "draws=2", "--json"])
    tables = json.loads(done.stdout)["tables"]
    hits, gains = tables["Hit rates"]["sasrec"], tables["What afl gains"]["sasrec"]
    assert gains["over rec-agent"]["mean"] == pytest.approx(hits["afl"]["mean"] - hits["rec-agent"]["mean"])
    assert (len(tables["Controls"]), len(tables["Ablations"])) == (4, 5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: recgym.evaluate(DEMO, "sasrec-online"), "must be one of"),
        (lambda: recgym.evaluate("Agent4Rec-Demo-v0", "afl"), "must be one of"),
        (lambda: recgym.evaluate(DEMO, "afl+afl"), "base needs a method score"),
        (lambda: recgym.evaluate(DEMO, users=61), "from 1 to 60"),
        (lambda: recgym.evaluate(DEMO, draws=0), "draws"),
        (lambda: recgym.evaluate(DEMO, options={"likes": "war"}), "take no options; got likes"),
        (lambda: recgym.study("ads", DEMO), "a study of AFL must be one of paper"),
    ],
)
def test_bad_arguments_are_refused_before_anything_slow(call, message):
    with pytest.raises(InputError, match=message):
        call()
