"""Indexing a generated platform, opening it again, and looking up reviews, beside holding it all in dicts.

Each stage runs in a new process, so that its peak memory is its own. The index is made in a temporary cache.
"""

import argparse
import json
import os
import resource
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

REVIEWS_PER_USER, REVIEWS_PER_ITEM, LOOKUPS = 5, 45, 2000  # about Yelp's
WORDS = "the food was great and service slow but I would come back for a friendly staff with good prices"


def generate(folder: Path, reviews: int) -> None:
    """Synthetic reviews of about 550 characters, in random order. Users' and items' numbers of them are skewed."""
    rng, counts = np.random.default_rng(0), {"user": reviews // REVIEWS_PER_USER, "item": reviews // REVIEWS_PER_ITEM}
    for kind, count in counts.items():
        records = ({f"{kind}_id": f"{kind}-{n:017}", "name": f"{kind} {n}", "source": "yelp"} for n in range(count))
        (folder / f"{kind}.json").write_text("".join(json.dumps(record) + "\n" for record in records))
    texts = [" ".join(rng.choice(WORDS.split(), length)) for length in rng.integers(20, 200, 1000)]
    users, items = ((count * rng.random(reviews) ** 2).astype(int) for count in counts.values())
    with (folder / "review.json").open("w") as file:
        for n, (name, user, item) in enumerate(zip(rng.permutation(reviews), users, items, strict=True)):
            review = {"review_id": f"{name:022}", "user_id": f"user-{user:017}", "item_id": f"item-{item:017}"}
            review |= {
                "stars": 1.0 + n % 5,
                "date": f"20{10 + n % 11}-06-{10 + n % 19} 12:00:00",
                "text": texts[n % 1000],
            }
            file.write(json.dumps(review) + "\n")


def open_tool(folder: Path) -> object:
    from recgym import InteractionTool

    return InteractionTool(folder)


def make_tasks(folder: Path) -> object:
    from recgym.data import load_dataset
    from recgym.data.platform.task_files import RANK
    from recgym.data.platform.tasks import Tasks

    return Tasks.of(load_dataset(folder), RANK)


def into_dicts(folder: Path) -> object:
    """The baseline, which is what the challenge's own tool does at every start."""
    by_user, by_item = defaultdict(list), defaultdict(list)
    with (folder / "review.json").open() as lines:
        for review in map(json.loads, lines):
            by_user[review["user_id"]].append(review)
            by_item[review["item_id"]].append(review)
    return by_user, by_item


def timed(stage: Callable[[Path], object], folder: Path) -> str:
    started = time.perf_counter()
    _kept = stage(folder)
    seconds, peak = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{seconds:.1f} s, {peak / 2**20:.2f} GB"


def look_up(folder: Path, reviews: int) -> str:
    tool, rng, found = open_tool(folder), np.random.default_rng(1), []
    for kind, each in (("user", REVIEWS_PER_USER), ("item", REVIEWS_PER_ITEM)):
        times = []
        for number in rng.integers(reviews // each, size=LOOKUPS):
            started = time.perf_counter()
            tool.get_reviews(**{f"{kind}_id": f"{kind}-{number:017}"})
            times.append(1000 * (time.perf_counter() - started))
        margin, slow = 1.96 * np.std(times) / LOOKUPS**0.5, np.quantile(times, 0.99)
        found.append(f"by {kind} {np.mean(times):.3f} ± {margin:.3f} ms (99% within {slow:.2f})")
    return ", ".join(found)


def apart(function: Callable[..., object], *arguments: object) -> object:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reviews", type=int, nargs="+", default=[500_000, 5_000_000])
    stages = {"Indexing": open_tool, "A second start, with imports": open_tool, "An environment's tasks": make_tasks}
    for reviews in parser.parse_args().reviews:
        with tempfile.TemporaryDirectory() as name:
            folder, os.environ["RECGYM_CACHE"] = Path(name), f"{name}/cache"
            apart(generate, folder, reviews)
            print(f"{reviews:,} reviews, {(folder / 'review.json').stat().st_size / 2**30:.2f} GB", flush=True)
            for title, stage in stages.items():
                print(f"  {title}: {apart(timed, stage, folder)}", flush=True)
            print(f"  The index: {next(folder.glob('cache/*.sqlite')).stat().st_size / 2**30:.2f} GB")
            print(f"  Look-ups: {apart(look_up, folder, reviews)}")
            print(f"  Baseline, all in dicts: {apart(timed, into_dicts, folder)}", flush=True)


if __name__ == "__main__":
    main()
