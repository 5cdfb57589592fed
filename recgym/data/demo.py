"""A small demo data set that needs no download: real films, synthetic raters.

Every rater, rating and review is generated here, and nothing is cut from MovieLens. The films' genres, fame and
acclaim in ``demo_films.tsv`` are model-labelled estimates. Use the data to try things out, not to report results.
"""

from importlib import resources

import numpy as np
import pandas as pd

# Each audience type has a favourite year and favourite genres.
_AUDIENCES = (
    (2005, ("Action", "Adventure", "Thriller")),
    (1990, ("Sci-Fi", "Adventure", "Fantasy")),
    (2000, ("Children's", "Animation", "Fantasy", "Musical")),
    (1990, ("Romance", "Comedy", "Musical")),
    (1985, ("Horror", "Thriller", "Mystery")),
    (1995, ("Crime", "Drama", "Mystery")),
    (1955, ("Western", "War", "Drama")),
)
_AGES = ("18-24", "25-34", "35-44", "45-54", "55+")
_OCCUPATIONS = ("artist", "chef", "clerk", "driver", "engineer", "farmer", "lawyer", "nurse", "student", "teacher")
_STAR_SHARES = (0.05, 0.11, 0.26, 0.36, 0.22)
_START, _DAY = 1_609_459_200, 86_400  # Histories begin in 2021, after the newest film.

# What a review talks about, by genre; then what it says, in one row for each of one to five stars.
_TOPICS = {
    "Action": "The action",
    "Adventure": "The adventure",
    "Animation": "The animation",
    "Children's": "The story for kids",
    "Comedy": "The humour",
    "Crime": "The crime story",
    "Drama": "The drama",
    "Fantasy": "The fantasy world",
    "Horror": "The horror",
    "Musical": "The singing",
    "Mystery": "The mystery",
    "Romance": "The love story",
    "Sci-Fi": "The science fiction",
    "Thriller": "The suspense",
    "War": "The portrait of war",
    "Western": "The frontier setting",
}
_VERDICTS = (
    ("Awful.", "A waste of an evening.", "I hated it.", "One to avoid."),
    ("Disappointing.", "Not for me.", "I expected more.", "A bit of a slog."),
    ("It was okay.", "A mixed bag.", "Fine for one viewing.", "Middle of the road."),
    ("Really good.", "I enjoyed this.", "Well worth watching.", "Recommended."),
    ("A masterpiece.", "I loved it.", "An all-time favourite.", "Wonderful from start to finish."),
)
_OPINIONS = (
    ("is dreadful", "is a complete mess", "bored me stiff"),
    ("is weak", "falls flat", "wears thin quickly"),
    ("is passable", "has its moments", "is decent but forgettable"),
    ("is well done", "works nicely", "drew me in"),
    ("is superb", "could not be better", "blew me away"),
)


def demo_frames(n_users: int = 600, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame]:
    """Generate ``(interactions, items, users)``; the same arguments always give the same frames.

    The columns are ``user, item, rating, time, review`` (sorted by user and time), ``item, title, year, genres`` and
    ``user, gender, age, occupation``. Ids start at 1, ratings run from 1 to 5 and times are epoch seconds.
    """
    if n_users < 1:
        raise ValueError(f"n_users must be at least 1, got {n_users}")
    rng = np.random.default_rng(seed)
    films = _read_films()
    genres = np.array([[genre in own for genre in _TOPICS] for own in films["genres"]], dtype=float)
    genres /= np.linalg.norm(genres, axis=1, keepdims=True)
    taste = _taste(rng, n_users, genres, films["year"].to_numpy())
    user, item = np.nonzero(_watched(rng, taste, films["fame"].to_numpy()))
    rating = _ratings(rng, user, taste[user, item], films["acclaim"].to_numpy()[item])
    time = _times(rng, user, genres[item])
    review = _reviews(rng, rating, genres[item])
    interactions = pd.DataFrame({"user": user + 1, "item": item + 1, "rating": rating, "time": time, "review": review})
    items = films[["item", "title", "year", "genres"]].copy()
    return interactions.sort_values(["user", "time"], ignore_index=True), items, _users(rng, n_users)


def _read_films() -> pd.DataFrame:
    with (resources.files("recgym") / "data" / "demo_films.tsv").open(encoding="utf-8") as file:
        films = pd.read_csv(file, sep="\t")
    return films.assign(item=films.index + 1, genres=films["genres"].str.split("|").map(tuple))


def _taste(rng: np.random.Generator, n_users: int, genres: np.ndarray, years: np.ndarray) -> np.ndarray:
    """How well each film suits each user, standardised within the user."""
    mix = rng.dirichlet(np.full(len(_AUDIENCES), 0.15), n_users)
    favourites = np.array([[genre in liked for genre in _TOPICS] for _, liked in _AUDIENCES])
    genre_taste = mix @ favourites + rng.normal(0, 0.15, (n_users, len(_TOPICS)))
    era = mix @ np.array([year for year, _ in _AUDIENCES]) + rng.normal(0, 12, n_users)
    latent = rng.normal(size=(n_users, 4)) @ rng.normal(size=(4, len(years)))  # What genres don't explain.
    taste = genre_taste @ genres.T - np.abs(years - era[:, None]) / 80 + 0.08 * latent
    return (taste - taste.mean(axis=1, keepdims=True)) / taste.std(axis=1, keepdims=True)


def _watched(rng: np.random.Generator, taste: np.ndarray, fame: np.ndarray) -> np.ndarray:
    """A users-by-films mask, sampled without replacement by the Gumbel top-k trick."""
    n_users, n_films = taste.shape
    activity = 20 + 110 * rng.beta(1.1, 3.0, (n_users, 1))
    narrowness = rng.uniform(0.9, 2.4, (n_users, 1))
    popularity = 0.8 * fame + rng.normal(0, 0.25, n_films)
    appeal = narrowness * taste + popularity + rng.gumbel(size=taste.shape)
    return (-appeal).argsort(axis=1).argsort(axis=1) < activity.astype(int)


def _ratings(rng: np.random.Generator, user: np.ndarray, taste: np.ndarray, acclaim: np.ndarray) -> np.ndarray:
    """Stars from taste and each user's habits, cut to the histogram of a real site."""
    generosity = rng.normal(0, 0.5, user.max() + 1)
    conformity = rng.uniform(0, 1, user.max() + 1)
    liking = 0.6 * taste + generosity[user] + conformity[user] * (acclaim - 4) + rng.normal(0, 0.6, len(user))
    return 1 + np.digitize(liking, np.quantile(liking, np.cumsum(_STAR_SHARES)[:-1]))


def _times(rng: np.random.Generator, user: np.ndarray, genres: np.ndarray) -> np.ndarray:
    """Users go through a phase for each genre, and rate a film during the phase of one of its genres."""
    joined = rng.uniform(0, 365, (user.max() + 1, 1))
    phases = joined + rng.uniform(0, 730, (len(joined), len(_TOPICS)))
    days = phases[user, _pick_genre(rng, genres)] + rng.exponential(14, len(user))
    return _START + (days * _DAY).astype(np.int64)


def _reviews(rng: np.random.Generator, rating: np.ndarray, genres: np.ndarray) -> list[str]:
    verdicts = np.array(_VERDICTS)[rating - 1, rng.integers(len(_VERDICTS[0]), size=len(rating))].tolist()
    opinions = np.array(_OPINIONS)[rating - 1, rng.integers(len(_OPINIONS[0]), size=len(rating))].tolist()
    topics = np.array(list(_TOPICS.values()))[_pick_genre(rng, genres)].tolist()
    return [f"{v} {t} {o}." for v, t, o in zip(verdicts, topics, opinions, strict=True)]


def _pick_genre(rng: np.random.Generator, genres: np.ndarray) -> np.ndarray:
    """The column of one of each row's genres, at random."""
    return (genres * rng.random(genres.shape)).argmax(axis=1)


def _users(rng: np.random.Generator, n_users: int) -> pd.DataFrame:
    """Demographics, drawn independently of taste so that they encode no stereotype."""
    choices = {"gender": ("female", "male"), "age": _AGES, "occupation": _OCCUPATIONS}
    columns = {name: rng.choice(values, n_users) for name, values in choices.items()}
    return pd.DataFrame({"user": np.arange(1, n_users + 1), **columns})
