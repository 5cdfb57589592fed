"""What anyone may know about the items: titles, years and genres."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from recgym.data.domain import words_for
from recgym.data.titles import genre_lists, label, titles_and_years
from recgym.utils.cache import fingerprint

MAX_GENRES = 256


@dataclass(frozen=True, eq=False)
class Catalog:
    titles: list[str]
    years: np.ndarray  # NaN where unknown
    genre_names: list[str]
    genres: np.ndarray  # bool, items x genre_names
    noun: str = "item"  # what one is called in prompts

    @classmethod
    def from_frame(cls, items: pd.DataFrame, noun: str, notes: list[str]) -> "Catalog":
        """From any of `title`, `year` and `genres`, by id. What a reader should know is added to `notes`."""
        items = items.reindex(columns=["title", "year", "genres"]).astype(object)
        titles, years = titles_and_years(items["title"], items["year"])
        if untitled := titles.count(""):
            notes.append(f"{untitled:,} of the {len(titles):,} items have no title for the language model to read.")
        named = pd.Series(genre_lists(items["genres"]), dtype=object).explode().dropna()
        if len(counts := named.value_counts()) > MAX_GENRES:
            notes.append(f"Of {len(counts):,} genres, the {MAX_GENRES} commonest are kept.")
            named = named[named.isin(counts.index[:MAX_GENRES])]
        codes, names = pd.factorize(named, sort=True)
        genres = np.zeros((len(items), len(names)), bool)
        genres[named.index, codes] = True
        titles = [title or label(f"Item {item}") for item, title in zip(items.index, titles, strict=True)]
        return cls(titles, years, list(names), genres, noun)

    @property
    def words(self) -> dict[str, str]:
        return words_for(self.noun)

    def __len__(self) -> int:
        return len(self.titles)

    def select(self, items: np.ndarray) -> "Catalog":
        """These items, and the genres that they have."""
        used = self.genres[items].any(axis=0)
        return replace(
            self,
            titles=[self.titles[item] for item in items],
            years=self.years[items],
            genre_names=[self.genre_names[genre] for genre in np.flatnonzero(used)],
            genres=self.genres[items][:, used],
        )

    def genres_of(self, item: int) -> list[str]:
        return [self.genre_names[genre] for genre in np.flatnonzero(self.genres[item])]

    def describe(self, item: int) -> str:
        """The title with its genres, as in `Alien (Horror, Sci-Fi)`."""
        genres = ", ".join(self.genres_of(item))
        return f"{self.titles[item]} ({genres})" if genres else self.titles[item]

    def genre_shares(self, items: np.ndarray) -> np.ndarray:
        """For each genre, the share of `items` that have it."""
        return self.genres[items].sum(axis=0) / max(len(items), 1)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.titles, self.years, self.genre_names, self.genres)
