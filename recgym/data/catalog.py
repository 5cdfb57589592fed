"""What anyone may know about the items: titles, years and genres."""

import html
import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from recgym.utils.cache import fingerprint
from recgym.utils.checks import one_line

MAX_LABEL_CHARACTERS = 100


def label(value: object) -> str:
    """A title, genre or attribute from the data as one short line."""
    return one_line(value)[:MAX_LABEL_CHARACTERS]


def without_html(text: str) -> str:
    """Scraped text without its entities and tags, of which the last may be cut short."""
    return html.unescape(re.sub(r"</?[a-z][^>]*(>|$)", " ", text))


@dataclass(frozen=True, eq=False)
class Catalog:
    titles: list[str]
    years: np.ndarray  # NaN where unknown
    genre_names: list[str]
    genres: np.ndarray  # bool, items x genre_names
    noun: str = "item"  # what one is called in prompts

    @classmethod
    def from_frame(cls, items: pd.DataFrame) -> "Catalog":
        """Read `item`, and where present `title`, `year` and `genres` (sequences, or text joined by `|`)."""
        items = items.reindex(columns=["item", "title", "year", "genres"]).reset_index(drop=True)
        titles = items["title"].astype(object).fillna("").map(label)
        named = items["genres"].map(lambda cell: cell.split("|") if isinstance(cell, str) else cell).explode()
        named = named.dropna().map(label)
        named = named[named != ""]
        codes, names = pd.factorize(named, sort=True)
        genres = np.zeros((len(items), len(names)), bool)
        genres[named.index, codes] = True
        return cls(
            [title or label(f"Item {item}") for item, title in zip(items["item"], titles, strict=True)],
            items["year"].to_numpy(np.float64, na_value=np.nan),
            list(names),
            genres,
        )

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
