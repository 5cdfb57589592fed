"""The audit passes a sound user, fails broken ones, and computes what it says."""

import io
from dataclasses import replace

import numpy as np
import pytest
from helpers import Scripted
from rich.console import Console
from scipy.special import expit
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score

import recgym
from recgym.agents.agent4rec.readouts import Offer
from recgym.data.dataset import TEST
from recgym.data.demo import demo_frames
from recgym.experiments.agent4rec.auditing import CHECKS
from recgym.experiments.agent4rec.auditing.alignment import scores
from recgym.experiments.agent4rec.auditing.questions import Sample, draw_samples
from recgym.experiments.checks import Check
from recgym.utils import chance
from recgym.utils.checks import InputError
from recgym.utils.estimates import Estimate, difference_of, mean_of, ratio_of

DEMO = "Agent4Rec-Demo-v0"


@pytest.fixture(scope="module")
def truth(demo):
    return demo.rows.matrix(demo.rows.ratings).toarray()


def test_a_user_who_knows_the_truth_passes_everything_that_can_be_measured(truth):
    oracle = Scripted(lambda users, items: truth[users, items] > 0, lambda users, items: truth[users, items])
    result = recgym.audit(DEMO, user_model=oracle, users=60)
    perfect = ("accuracy_1to1", "f1_1to9", "auc_popularity_matched", "pick_slope")
    assert [result.checks[name].mean for name in perfect] == pytest.approx([1] * 4)
    assert [result.checks[name].mean for name in ("rating_rmse", "rating_distance", "position_effect")] == [0, 0, 0]
    assert {name for name, verdict in result.verdicts.items() if verdict != "pass"} == {
        "auc_cold_items",
        "auc_language_model",
    }
    assert result.verdicts["auc_cold_items"] == "not measured"


@pytest.mark.parametrize("fault", ["random", "always yes", "popularity only"])
def test_a_broken_user_fails(fault, demo):
    counts = demo.known.item_counts
    fits = {
        "random": lambda users, items: chance.uniform(users, items),
        "always yes": lambda users, items: 1,
        "popularity only": lambda users, items: counts[items] / (counts[items] + counts.mean()),
    }[fault]
    result = recgym.audit(DEMO, user_model=Scripted(fits), users=200)
    assert {"accuracy_1to1", "f1_1to9", "auc_popularity_matched", "rating_distance"} <= set(result.failed)
    assert result.checks["auc_popularity_matched"].mean == pytest.approx(0.5, abs=0.04)
    assert "pass" not in (result.verdicts["gain_from_persona"], result.verdicts["gain_over_popularity"])
    if fault == "always yes":
        assert [result.checks[f"f1_1to{m}"].mean for m in (1, 2, 3, 9)] == pytest.approx([2 / 3, 1 / 2, 0.4, 2 / 11])
        assert result.checks["pick_slope"].mean == 0


def test_a_user_who_only_watches_is_judged_by_that_and_ties_are_no_order(small_data):
    class Silent(Scripted):
        def react(self, visits, pages):
            return replace(super().react(visits, pages), details={})

    result = recgym.audit("Agent4Rec-v0", data=small_data, user_model=Silent(lambda users, items: 1), full=True)
    assert result.checks["gain_from_persona"] == result.checks["ranking_tau"] == (0, 0, 0)
    assert "ranking_tau" in result.failed


def test_a_bare_log_gets_the_checks_that_it_allows(tiny_llm, tmp_path):
    log = demo_frames(n_users=40)[0][["user", "item"]].map("id {}".format)
    data = recgym.Dataset.from_frames(log)
    result = recgym.audit("Agent4Rec-v0", data=data, llm=tiny_llm, users=6, full=True, page_size=3, out=tmp_path)
    unmeasured = {name for name, verdict in result.verdicts.items() if verdict == "not measured"}
    assert unmeasured == {"rating_rmse", "rating_distance", "time_split_gain"}


def test_a_taste_for_the_first_slot_is_caught():
    result = recgym.audit(DEMO, user_model=Scripted(lambda users, items: [0.9, 0.6, 0.6, 0.6]), users=10)
    assert result.checks["position_effect"].mean == pytest.approx(0.3)
    assert "position_effect" in result.failed
    Console(file=(narrow := io.StringIO()), width=80).print(result)
    verdicts = narrow.getvalue().partition("Verdicts")[2]
    assert all(name in verdicts for name in result.verdicts)
    assert verdicts.count("within") == verdicts.count("noise") > 0


def test_the_full_audit_of_the_built_in_user(small_data, tiny_llm, tmp_path):
    result = recgym.audit("Agent4Rec-v0", full=True, data=small_data, llm=tiny_llm, out=tmp_path)
    assert result.verdicts.keys() == CHECKS.keys()
    assert "not measured" not in result.verdicts.values()
    assert result.checks["position_effect"].mean < 1e-6
    tables = result.to_json()["tables"]
    controls = {"Always yes", "Popularity only", "Reward model only", "Language model only", "Another user's persona"}
    assert controls | {"Published: Agent4Rec"} <= tables["Taste alignment"].keys()
    assert len(tables["Recommenders"]) >= 8
    assert "no impressions, exits or satisfaction" in " ".join(repr(result).split())
    page = recgym.report(tmp_path).read_text("utf-8")
    assert page.index("<h2>Verdicts") < page.index("<h2>Taste alignment")


def test_the_built_in_user_is_personal_and_beats_popularity(tiny_llm):
    result = recgym.audit(DEMO, llm=tiny_llm, users=100)
    for name in ("gain_from_persona", "gain_over_popularity", "position_effect"):
        assert result.verdicts[name] == "pass"
    assert result.checks["pick_slope"].low > 0
    assert result.known_share == pytest.approx(0.8, abs=0.01)


def test_judging_as_if_cold_agrees_with_removing_the_items_rows(make, small_data):
    items = np.argsort(-small_data.rows.item_counts)[100:110]
    emptied = replace(small_data, views=np.where(np.isin(small_data.rows.items, items), TEST, small_data.views))
    tastes = [make(data=data, action="slate").unwrapped.core.user_model.taste for data in (small_data, emptied)]
    pretended, cold = (t.judge([Offer(t.grounding.personas[user], items) for user in range(20)]) for t in tastes)
    assert np.corrcoef(expit(pretended.as_if_cold), expit(cold.grounded))[0, 1] > 0.9


def test_samples_hold_test_items_and_unrated_ones_as_popular(demo):
    counts = demo.known.item_counts
    samples = draw_samples(demo, demo.users("evaluation")[:50], seed=0)
    for user, sample in samples.items():
        assert set(sample.real) <= set(demo.test.history(user).items)
        assert not {*sample.unrated, *sample.matched} & set(demo.rows.history(user).items)
        assert len(set(sample.matched)) == len(sample.real)
    real, unrated, matched = (counts[np.concatenate(part)].mean() for part in zip(*samples.values(), strict=True))
    assert matched == pytest.approx(real, rel=0.05)
    assert unrated < 0.8 * real


def test_alignment_metrics_agree_with_scikit_learn():
    real, unrated, matched = (np.random.default_rng(size).random(size).round(1) for size in (10, 18, 10))
    ours = scores([Sample(real, unrated, matched[::-1])]).iloc[0]
    assert ours["accuracy_1to1"] == accuracy_score([1] * 10 + [0] * 10, np.r_[real, unrated[:10]] >= 0.5)
    assert ours["f1_1to2"] == pytest.approx(f1_score([1] * 6 + [0] * 12, np.r_[real[:6], unrated[:12]] >= 0.5))
    assert ours["auc"] == pytest.approx(roc_auc_score([1] * 10 + [0] * 18, np.r_[real, unrated]))


def test_verdicts_say_when_the_interval_spans_the_target():
    check = Check("", "at least", 0.5)
    estimates = [(0.7, 0.6, 0.8), (0.55, 0.45, 0.65), (0.45, 0.35, 0.55), (0.3, 0.2, 0.4), (np.nan,) * 3]
    expected = ["pass", "pass, within noise", "fail, within noise", "fail", "not measured"]
    assert [check.verdict(Estimate(*values)) for values in estimates] == expected


def test_intervals_of_ratios_and_differences_cover_the_truth_95_times_in_100():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        trials = rng.integers(1, 30, 80)
        ratio = ratio_of(rng.binomial(trials, rng.beta(3, 7, 80)), trials)
        gap = difference_of(rng.normal(1, 1, 40), rng.normal(0, 3, 90))
        covered.append([ratio.low < 0.3 < ratio.high, gap.low < 1 < gap.high])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.03)
    assert ratio_of(trials, np.ones(80)) == pytest.approx(mean_of(trials))


def test_a_log_without_test_rows_is_refused():
    with pytest.raises(InputError, match="test rows"):
        recgym.audit(DEMO, user_model=Scripted(lambda users, items: 1), shares=(0.5, 0.5, 0))
