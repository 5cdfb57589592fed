"""A synthetic log of any size, as CSV files. Users have two tastes each, and popularity has a long tail.

python benchmarks/synthetic.py FOLDER [INTERACTIONS]     with a user to 50 of them, and an item to 100
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from recgym.data import load_dataset

TASTES = 40


def synthetic_frames(rows: int, reviews: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Exactly `rows` distinct pairs. Titles are two words from the demo's."""
    rng, n_users, n_items = np.random.default_rng(0), rows // 50, max(rows // 100, 10 * TASTES)
    activity = rng.lognormal(0, 0.8, n_users)
    users = np.concatenate(
        [
            np.repeat(np.arange(n_users), 2),
            rng.choice(n_users, 2 * rows + 10**5 * (rows < 10**6), p=activity / activity.sum()),
        ]
    )
    tastes = rng.integers(TASTES, size=(n_users, 2))[users, rng.integers(2, size=len(users))]
    tastes = np.where(rng.random(len(users)) < 0.3, rng.integers(TASTES, size=len(users)), tastes)
    items = (n_items // TASTES * rng.random(len(users)) ** 3).astype(np.int64) * TASTES + tastes
    users, items = np.divmod(pd.unique(users * n_items + items)[:rows], n_items)
    stars = 3.5 + rng.normal(0, 0.5, n_users)[users] + rng.normal(0, 0.5, n_items)[items] + rng.normal(0, 0.7, rows)
    user_ids, item_ids = (pd.Series(np.arange(count)).map("{:07d}".format) for count in (n_users, n_items))
    log = {
        "user_id": pd.Categorical.from_codes(users, user_ids),
        "item_id": pd.Categorical.from_codes(items, item_ids),
        "rating": stars.round().clip(1, 5).astype(int),
        "timestamp": pd.to_datetime(rng.integers(1.4e9, 1.7e9, rows), unit="s"),
    }
    demo = load_dataset("demo")
    if reviews:
        log["review"] = rng.choice(demo.rows.reviews, rows)
    words = rng.choice(sorted({word for title in demo.titles for word in title.split()}), (n_items, 2))
    genres = [f"Genre {item % TASTES // 2}" for item in range(n_items)]
    return pd.DataFrame(log), pd.DataFrame({"item_id": item_ids, "title": list(map(" ".join, words)), "genres": genres})


def write_synthetic(folder: Path, rows: int) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, frame in zip(("ratings", "items"), synthetic_frames(rows), strict=True):
        csv.write_csv(pa.Table.from_pandas(frame), folder / f"{name}.csv", csv.WriteOptions(quoting_style="needed"))
    return folder


if __name__ == "__main__":
    write_synthetic(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 10_000_000)
