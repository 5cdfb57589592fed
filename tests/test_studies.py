"""The studies, on a user whose behaviour is known, and faults planted in recommenders."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from helpers import Scripted

import recgym
from recgym.experiments.agent4rec.studies.causal import edges
from recgym.models import RandomScores
from recgym.utils.checks import InputError

DEMO = "Agent4Rec-Demo-v0"
needs_lingam = pytest.mark.skipif(sys.version_info >= (3, 13), reason="lingam holds SciPy at 1.13")


@pytest.fixture(scope="module")
def honest(demo):
    """Watches exactly the items of their known rows."""
    stars = demo.known.matrix(demo.known.ratings).toarray()
    return Scripted(lambda users, items: stars[users, items] > 0, lambda users, items: stars[users, items])


def test_paper_puts_both_users_beside_the_published_figures(small_data, tiny_llm, tmp_path):
    result = recgym.study("paper", "Agent4Rec-v0", data=small_data, llm=tiny_llm, out=tmp_path)
    first, second = result.tables["Table 1: taste alignment"], result.tables["Table 2: recommenders"]
    assert first["1:1, published"]["accuracy"] == 0.6912
    assert first["1:1, grounded"]["accuracy"].mean > first["1:1, ungrounded"]["accuracy"].mean
    assert len(second) == 15
    assert any("Deviations" in note for note in result.notes)
    dataset = result.visits["mf, grounded"].dataset
    assert len(dataset.private) == 0
    assert len(dataset.public) / len(dataset.rows) == pytest.approx(0.4, abs=0.06)
    assert (tmp_path / "figure.png").read_bytes().startswith(b"\x89PNG")


def test_augmentation_credits_revealed_rows_when_only_those_are_watched(honest):
    result = recgym.study("augmentation", DEMO, policies="itemknn", user_model=honest)
    levels, gains = result.tables.values()
    assert levels["itemknn + watched, other rows"]["rows added"] == 0
    assert gains["itemknn + watched, other rows"]["recall"] == (0, 0, 0)
    assert gains["itemknn + watched"] == gains["itemknn + watched, private rows"]
    assert gains["itemknn + watched"]["ndcg"].mean > gains["itemknn + skipped"]["ndcg"].mean


def test_a_user_of_one_genre_ends_in_a_bubble(demo):
    class Trending(RandomScores):
        def fit(self, rows):
            self.trend = rows.catalog.genres @ rows.catalog.genre_shares(rows.items[rows.starts[1:] - 1])
            return super().fit(rows)

        def score_all(self, histories):
            return super().score_all(histories) + self.trend

    horror = demo.catalog.genres[:, demo.catalog.genre_names.index("Horror")]
    user = Scripted(lambda users, items: horror[items])
    result = recgym.study("filter-bubble", DEMO, policies=Trending, user_model=user, rounds=2, pages=2)
    change = result.tables["Change over all rounds"]["Due to retraining"]
    assert change["Genres"].high < 0 < change["Top genre's share"].low
    assert list(result.tables["Genres"]) == ["0", "1", "2"]
    assert len(result.figure().axes) == 2


@needs_lingam
def test_a_planted_causal_chain_is_found_whatever_the_columns_order():
    first, second, third = np.random.default_rng(0).uniform(-1, 1, (3, 800))
    table = pd.DataFrame({"last": third - (first + second), "first": first, "middle": first + second})
    found = edges(table, resamples=10, seed=0)
    stable = {name: np.sign(row["Effect"].mean) for name, row in found.items() if row["Stability"] > 0.8}
    assert stable == {"first → middle": 1, "middle → last": -1}


@needs_lingam
def test_causal_relates_exposure_and_views(honest, tmp_path):
    result = recgym.study("causal", DEMO, policies="itemknn", user_model=honest, resamples=10, out=tmp_path)
    directions = {name: row["Direction"] for name, row in result.tables["Causal graph"].items()}
    assert directions.items() & {("exposure → views", "possible"), ("views → exposure", "against time")}
    assert "Causal graph" in recgym.report(tmp_path).read_text("utf-8")


def test_ads_cost_satisfaction_and_text_that_is_not_read_gains_nothing(tiny_llm):
    result = recgym.study("ads", DEMO, llm=tiny_llm, users=60, dynamics={"advert_strength": 0})
    rates = result.tables["Clicks and conversion"]
    assert rates["Adverts with text"] == rates["Adverts without text"]
    assert rates["Adverts with text"]["Conversion"].high < rates["Organic items"]["Conversion"].low
    assert result.tables["Cost of adverts"]["Adverts with text"]["satisfaction"].high < 0
    assert json.dumps(result.to_json(), allow_nan=False)


def test_fairness_finds_a_planted_gap(demo):
    gender = demo.demographics["gender"].to_numpy()
    user = Scripted(lambda users, items: gender[users] == gender[0])
    tables = recgym.study("fairness", DEMO, policies=["pop", "random"], user_model=user).tables
    assert tables["pop: gaps"][f"gender: {gender[0]}"]["watch_rate"] == (1, 1, 1)
    exposure = tables["Exposure by item popularity"]
    assert exposure["pop"]["Top 5%"].low > exposure["Real test rows"]["Top 5%"].high
    assert exposure["random"]["Other 80%"].mean == pytest.approx(0.8, abs=0.06)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("bubble", {}, "filter-bubble"),
        ("filter-bubble", {"policies": ["mf", "pop"]}, "one policy"),
        ("filter-bubble", {"rounds": 0}, "rounds"),
        ("filter-bubble", {"round": 2}, "rounds"),
        ("augmentation", {"policies": "sasrec-online"}, "ranker with fit"),
        ("causal", {"resamples": 1}, "resamples"),
        ("paper", {"grounding": False}, "sets grounding itself"),
        ("ads", {"adverts": {"nothing": "Good."}}, "no item"),
    ],
)
def test_bad_arguments_name_the_cause(name, arguments, message):
    with pytest.raises(InputError, match=message):
        recgym.study(name, DEMO, llm="never loaded", **arguments)


class Faulty:
    """The most popular of the items that `keep(public)` marks."""

    def __init__(self, keep):
        self.keep = keep

    def fit(self, public):
        self.scores = self.keep(public) * (1 + public.item_counts)

    def score(self, histories, candidates):
        return self.scores[candidates]


def test_a_planted_fault_becomes_the_commonest_complaint(tiny_llm, demo):
    genres = dict(zip(demo.catalog.genre_names, demo.catalog.genres.T, strict=True))
    policies = {genre: Faulty(lambda public, genre=genre: genres[genre]) for genre in ("Horror", "Comedy", "Drama")}
    policies |= {"poor": Faulty(lambda public: -np.argsort(np.argsort(public.item_means)) > -25), "sound": "sasrec"}
    complaints = recgym.evaluate(DEMO, policies, llm=tiny_llm, users=60).complaints
    commonest = {name: next(iter(shares)) for name, shares in complaints.items()}
    assert commonest.pop("sound") not in ("one genre", "low-rated")
    assert commonest == {"Horror": "one genre", "Comedy": "one genre", "Drama": "one genre", "poor": "low-rated"}
