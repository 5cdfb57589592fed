"""How `likes` and `dislikes` change `align_probability`, for the films that a phrase describes and for others."""

import tomllib
from pathlib import Path

import numpy as np
from common import arguments, interval, print_table, with_random_weights
from numpy.typing import ArrayLike

from recgym.data import Dataset, load_dataset
from recgym.envs.agent4rec import Agent4RecCore

DESCRIBED, OTHERS = 10, 30
COLUMNS = ["Disliked: described", "Disliked: others", "Disliked: unrelated", "Liked: described", "Liked: others"]


def described_films(dataset: Dataset, table: str) -> dict[str, np.ndarray]:
    catalog = dataset.catalog
    index = {
        f"{title} ({year:.0f})": item
        for item, (title, year) in enumerate(zip(catalog.titles, catalog.years, strict=True))
    }
    listed = tomllib.loads(Path(__file__).with_name("phrases.toml").read_text("utf-8"))[table]
    return {phrase: np.array([index[title] for title in titles]) for phrase, titles in listed.items()}


def mean_alignment(core: Agent4RecCore, users: np.ndarray, items: np.ndarray, options: dict[str, str]) -> np.ndarray:
    """Per item, over the users."""
    lanes, means = np.arange(len(users)), []
    for page in items.reshape(-1, DESCRIBED):
        core.reset(lanes, [0] * len(users), [{"user": user, **options} for user in users])
        means.append(core.step(lanes, np.tile(page, (len(users), 1))).info["align_probability"].mean(axis=0))
    return np.concatenate(means)


def ratios(
    core: Agent4RecCore, users: np.ndarray, phrase: str, films: np.ndarray, others: np.ndarray, also: ArrayLike = ()
) -> list[float]:
    """The mean with the phrase over the mean without, for each of `COLUMNS`. The phrase fits `also` of the others."""
    items = np.concatenate([films, others])
    plain, disliked, liked = (
        mean_alignment(core, users, items, options) for options in ({}, {"dislikes": phrase}, {"likes": phrase})
    )
    described = np.isin(items, films)
    unrelated = ~described & ~np.isin(items, also)
    cells = [
        (disliked, described),
        (disliked, ~described),
        (disliked, unrelated),
        (liked, described),
        (liked, ~described),
    ]
    return [changed[group].mean() / plain[group].mean() for changed, group in cells]


def main() -> None:
    parser = arguments(__doc__, users=8)
    parser.add_argument("--phrases", choices=["tuning", "held_out"], default="held_out")
    parser.add_argument("--random-weights", action="store_true")
    options = parser.parse_args()
    dataset, rng = load_dataset("ml-1m"), np.random.default_rng(1)
    users = dataset.user_ids[
        dataset.users("evaluation" if options.phrases == "held_out" else "training")[: options.users]
    ]
    llm = with_random_weights(options.llm) if options.random_weights else options.llm
    core = Agent4RecCore(len(users), data=dataset, llm=llm, action="slate", page_size=DESCRIBED)

    def by_popularity(count: int, among: np.ndarray | bool) -> np.ndarray:
        weights = dataset.public.item_counts * among
        return rng.choice(len(weights), count, replace=False, p=weights / weights.sum())

    horror = dataset.catalog.genres[:, dataset.catalog.genre_names.index("Horror")]
    others = by_popularity(OTHERS, True)  # a random sample, so a few of them do fit any phrase
    listed, also = described_films(dataset, options.phrases), described_films(dataset, "also_described")
    found = {p: ratios(core, users, p, films, others, also.get(p, ())) for p, films in listed.items()}
    genre = ratios(core, users, "horror films", by_popularity(40, horror), by_popularity(40, ~horror))
    rows = [[phrase, *(f"{ratio:.2f}" for ratio in row)] for phrase, row in {"horror films": genre, **found}.items()]
    columns = np.transpose(list(found.values()))
    print_table(
        ["Phrase", *COLUMNS],
        [*rows, [f"Mean of {len(found)} phrases", *(interval(column, 2) for column in columns)]],
    )
    for group, kept in (("other", columns[1]), ("unrelated", columns[2])):
        print(f"Halved, with {group} films keeping 80%: {((columns[0] <= 0.5) & (kept >= 0.8)).sum()} of {len(found)}")


if __name__ == "__main__":
    main()
