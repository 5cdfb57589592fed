"""No view of the data leaks into what must not know it, and batch size changes nothing."""

from dataclasses import replace

import numpy as np
import pandas as pd
from gymnasium.utils.env_checker import data_equivalence
from helpers import ZERO, Spy, visit

import recgym
from recgym.data.dataset import PRIVATE, TEST
from recgym.policies import RANKERS


def with_other_rows(dataset, view):
    """Every row of one view gets another rating, and an item that its user never had."""
    rows, rng = dataset.rows, np.random.default_rng(0)
    items = rows.items.copy()
    for user in range(rows.n_users):
        changed = (rows.users == user) & (dataset.views == view)
        unused = np.setdiff1d(np.arange(rows.n_items), rows.history(user).items)
        items[changed] = rng.choice(unused, changed.sum(), replace=False)
    ratings = np.where(dataset.views == view, rows.ratings % 5 + 1, rows.ratings)
    return replace(dataset, rows=replace(rows, items=items, ratings=ratings)).split()


def test_test_rows_change_no_prompt_observation_or_reaction(make, small_data, tiny_llm, tmp_path, monkeypatch):
    runs = []
    for name, data in (("before", small_data), ("after", with_other_rows(small_data, TEST))):
        monkeypatch.setenv("RECGYM_CACHE", str(tmp_path / name))  # so that everything is fitted again
        tiny_llm.forget()
        env = make(data=data, llm=(spy := Spy(tiny_llm)), users="all")
        runs.append(([visit(env, seed, dislikes="war") for seed in range(6)], spy.asked))
    assert runs[0][1] == runs[1][1]
    assert data_equivalence(*(tuple(map(tuple, steps)) for steps, _ in runs))


def test_private_rows_change_no_recommender_and_no_first_observation(make, small_data, tmp_path, monkeypatch):
    runs = []
    for name, data in (("before", small_data), ("after", with_other_rows(small_data, PRIVATE))):
        monkeypatch.setenv("RECGYM_CACHE", str(tmp_path / name))
        histories = [data.public.history(user) for user in range(10)]
        scores = tuple(ranker().fit(data.public).score_all(histories) for ranker in RANKERS.values())
        firsts = [
            visit(make(data=data, action=action), 0, [np.zeros(size)])
            for action, size in [("steer", len(ZERO)), ("slate", 4)]
        ]
        public = (scores, *((reset[0], step[4]["items"]) for reset, step in firsts))
        runs.append((public, firsts[0][1][4]["align_probability"]))
    assert data_equivalence(runs[0][0], runs[1][0])
    assert not np.allclose(runs[0][1], runs[1][1])  # while the user does know them


def test_a_policy_is_handed_public_rows_only(small_data, tiny_llm):
    class Curious:
        def fit(self, public):
            self.rows = len(public)
            public.ratings[:] = 1

        def score(self, histories, candidates):
            for history in histories:
                assert np.array_equal(history.items, small_data.public.history(history.user).items)
            return candidates

    ratings = small_data.public.ratings.copy()
    recgym.evaluate("Agent4Rec-v0", policy := Curious(), data=small_data, llm=tiny_llm, users=3)
    assert policy.rows == len(small_data.public)
    assert np.array_equal(small_data.public.ratings, ratings)


def test_batch_size_changes_no_result_with_the_real_model(real_llm):
    results = []
    for batch_size in (1, 5, 12):
        real_llm.forget()
        results.append(recgym.evaluate("Agent4Rec-Demo-v0", "pop", llm=real_llm, users=12, batch_size=batch_size))
    for result in results[1:]:
        pd.testing.assert_frame_equal(result.per_user["pop"], results[0].per_user["pop"])
