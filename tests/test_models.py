import numpy as np
import pandas as pd
import pytest
import torch

from recgym.data import Dataset, History
from recgym.models import Caser, GRU4Rec, Nearby, Popularity, RatingModel, SASRec, top_items
from recgym.models.metrics import recall_and_ndcg
from recgym.policies import RANKERS


def recall(ranker, dataset):
    users = dataset.users("all")
    ranking = top_items(ranker.fit(dataset.public), dataset.public, users, 20, skip=dataset.known)
    return recall_and_ndcg(ranking, users, dataset.test)[0].mean()


@pytest.mark.parametrize("name", ["itemknn", "mf", "lightgcn", "multvae", "sasrec"])
def test_personal_rankers_beat_popularity(name, demo):
    assert recall(RANKERS[name](), demo) > 1.2 * recall(Popularity(), demo)


def test_the_sampled_softmax_learns_too(demo):
    assert recall(SASRec(negatives=64), demo) > 1.2 * recall(Popularity(), demo)


@pytest.mark.parametrize("name", RANKERS)
def test_every_ranker_keeps_the_contract(name, demo):
    ranker = RANKERS[name]().fit(demo.public)
    empty, stranger = History(np.empty(0, int), np.empty(0)), History(np.array([3, 4]), np.array([5.0, 4.0]))
    histories, candidates = [demo.public.history(0), empty, stranger], np.array([[5, 9, 5]] * 3)
    scores = ranker.score(histories, candidates)
    assert np.isfinite(scores).all()
    assert np.array_equal(scores[:, 0], scores[:, 2])
    for history, row in zip(histories, scores, strict=True):
        assert ranker.score([history], candidates[:1])[0] == pytest.approx(row, abs=1e-4)
    assert not np.isin(top_items(ranker, demo.public, np.array([0]), 50), histories[0].items).any()


def test_training_is_cached_and_leaves_the_random_state_alone(small_data, monkeypatch):
    state = torch.get_rng_state()
    first = SASRec(epochs=2).fit(small_data.public)
    assert torch.equal(state, torch.get_rng_state())
    monkeypatch.setattr(SASRec, "_train", None)
    assert np.array_equal(SASRec(epochs=2).fit(small_data.public).item_vectors, first.item_vectors)


@pytest.mark.parametrize("kind", [SASRec, GRU4Rec, Caser])
def test_sequence_models_predict_the_next_item_after_a_split_in_time(kind):
    rows = [(user, (user + step) % 40, step) for user in range(120) for step in range(10)]
    dataset = Dataset.from_frames(pd.DataFrame(rows, columns=["user", "item", "time"])).split("time", (0.9, 0, 0.1))
    ranking = top_items(kind().fit(dataset.public), dataset.public, np.arange(120), 1)
    assert np.mean(ranking[:, 0] == dataset.test.items) > 0.9


def test_nearby_by_hand():
    rows = Dataset.from_frames(pd.DataFrame({"user": [0, 0, 0, 1], "item": [0, 1, 2, 3]})).rows
    scores = Nearby(closeness=0.5).fit(rows).score_all([History(np.array([0]), np.array([np.nan]))])
    assert scores[0] == pytest.approx([0, 0.5 / 4, 0.25 / 4, 0])


def test_recall_and_ndcg_by_hand():
    truth = Dataset.from_frames(pd.DataFrame({"user": [0, 0, 1, 1], "item": [0, 1, 2, 3]})).rows
    recall, ndcg = recall_and_ndcg(np.array([[2, 1, 3], [3, 2, 0]]), np.array([0, 1]), truth)
    assert recall.tolist() == [0.5, 1]
    assert ndcg == pytest.approx([0.6309 / 1.6309, 1], abs=1e-4)


def test_predicted_ratings_beat_item_means(demo):
    test = demo.test
    predicted = RatingModel().fit(demo.known).terms(test.users, test.items).sum(axis=1)
    assert np.std(predicted - test.ratings) < 0.95 * np.std(demo.known.item_means[test.items] - test.ratings)
