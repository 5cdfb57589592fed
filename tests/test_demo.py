import numpy as np
import pandas as pd
import pytest

from recgym.data.demo import demo_frames


@pytest.fixture(scope="module")
def frames():
    return demo_frames()


def recalls_at_20(interactions):
    """Recall of item-kNN, popularity and random rankings, trained on a random 40% of each history."""
    rng = np.random.default_rng(0)
    seen = interactions.pivot(index="user", columns="item", values="rating").notna().to_numpy()
    train = seen & (rng.random(seen.shape) < 0.4)
    held_out = seen & ~train
    unit = train / np.sqrt(train.sum(axis=0).clip(1))
    recalls = []
    for scores in (train @ (unit.T @ unit), train.sum(axis=0), rng.random(seen.shape)):
        top = np.where(train, np.inf, -scores).argsort(axis=1)[:, :20]
        recalls.append((np.take_along_axis(held_out, top, axis=1).sum(axis=1) / held_out.sum(axis=1)).mean())
    return recalls


def test_the_seed_decides_the_data():
    for first, second in zip(demo_frames(30, seed=1), demo_frames(30, seed=1), strict=True):
        pd.testing.assert_frame_equal(first, second)
    assert not demo_frames(30, seed=1)[0].equals(demo_frames(30, seed=2)[0])


@pytest.mark.parametrize("n_users", [1, 50])
def test_frames_fit_together(n_users):
    interactions, items, users = demo_frames(n_users)
    assert list(interactions) == ["user", "item", "rating", "time", "review"]
    assert list(items) == ["item", "title", "year", "genres"]
    assert list(users) == ["user", "gender", "age", "occupation"]
    assert set(interactions["user"]) == set(users["user"]) == set(range(1, n_users + 1))
    assert set(interactions["item"]) <= set(items["item"])
    assert not interactions.duplicated(["user", "item"]).any()
    assert items["title"].is_unique
    assert all(isinstance(genres, tuple) and 1 <= len(genres) <= 3 for genres in items["genres"])
    assert items["genres"].explode().nunique() == 16


def test_no_users_is_an_error():
    with pytest.raises(ValueError, match="n_users"):
        demo_frames(0)


def test_stars_activity_and_popularity_look_like_a_real_site(frames):
    interactions = frames[0]
    assert set(interactions["rating"]) == {1, 2, 3, 4, 5}
    assert interactions["rating"].mode().item() == 4
    assert interactions["rating"].mean() == pytest.approx(3.6, abs=0.1)
    activity, popularity = interactions["user"].value_counts(), interactions["item"].value_counts()
    assert activity.between(20, 130).all()
    assert 40 <= activity.median() <= 50
    assert popularity.max() > 3 * popularity.median()


def test_taste_beats_popularity_which_beats_chance(frames):
    knn, popularity, chance = recalls_at_20(frames[0])
    assert knn > 1.4 * popularity
    assert popularity > 2 * chance


def test_like_films_are_rated_close_together(frames):
    def share_with_a_common_genre(rows):
        pairs = rows.assign(previous=rows.groupby("user")["genres"].shift()).dropna()
        return np.mean([bool(set(a) & set(b)) for a, b in zip(pairs["genres"], pairs["previous"], strict=True)])

    rated = frames[0].merge(frames[1])
    shuffled = rated.sample(frac=1, random_state=0)
    assert share_with_a_common_genre(rated.sort_values("time")) > share_with_a_common_genre(shuffled) + 0.1


def test_reviews_agree_with_rating_and_genre(frames):
    rated = frames[0].merge(frames[1])
    assert set(rated.loc[rated["review"].str.contains("hated|dreadful"), "rating"]) == {1}
    assert set(rated.loc[rated["review"].str.contains("loved|superb"), "rating"]) == {5}
    about_singing = rated.loc[rated["review"].str.contains("singing"), "genres"]
    assert {"Musical" in genres for genres in about_singing} == {True}
