import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from recgym.agents.calibration import fit_logistic
from recgym.agents.grounding import Grounding


def test_logistic_weights_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    features = rng.normal([5, -20], [1, 10], (2000, 2))
    labels = rng.random(2000) < expit(features @ [1, 0.2] - 1)
    peer = LogisticRegression(C=1e9, tol=1e-8, max_iter=1000).fit(features, labels)
    assert fit_logistic(features, labels, l2=0) == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=1e-3)


def test_odds_are_calibrated_on_other_users_test_rows(demo):
    grounding, rng, chances, labels = Grounding(demo), np.random.default_rng(0), [], []
    for user in demo.users("evaluation"):
        real = demo.test.history(user).items
        others = rng.choice(np.setdiff1d(np.arange(len(demo.titles)), demo.rows.history(user).items), len(real))
        chances += list(expit(grounding.log_odds(user, np.concatenate([real, others]))))
        labels += [1] * len(real) + [0] * len(real)
    chances, labels = np.array(chances), np.array(labels)
    assert roc_auc_score(labels, chances) > 0.8
    for fifth in np.array_split(np.argsort(chances), 5):
        assert chances[fifth].mean() == pytest.approx(labels[fifth].mean(), abs=0.07)


def test_stars_follow_the_real_histogram(demo):
    grounding, users = Grounding(demo), demo.users("evaluation")
    expected = np.concatenate([grounding.stars(grounding.personas[u], demo.test.history(u).items) for u in users])
    real = np.concatenate([demo.test.history(user).ratings for user in users]).astype(int)
    assert np.abs(expected.mean(axis=0) - np.bincount(real)[1:] / len(real)).sum() / 2 < 0.05
