"""Titles, years and genres as people write them, from how catalogues list them."""

import html
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from recgym.utils.checks import one_line

MAX_LABEL_CHARACTERS = 100
_READ_CHARACTERS = 2000  # of a cell
_SCRIPT = re.compile(r"<(script|style)\b.*?(</\1>|$)|\bvar \w+ ?=.*", re.IGNORECASE | re.DOTALL)
_TAG = re.compile(r"</?[a-z][a-z\d]*(\s[^<>]*|/)?>|(?i:</?(b|i|p|br)>|</?(a|div|span|img|font)\s[^<>]*(>|$))")
_YEAR = re.compile(r"\s*\((\d{4})\)(?: \(V\))?\s*$")
_OTHER_TITLE = re.compile(r"(?<=.) \(.*\)$")
_LATE_ARTICLE = re.compile(r"(.+), (The|An?|L[ae]s?|L'|El|Il|D(?:er|ie|as))(:.*)?")
_LIST = re.compile(r"""[\[(]+(u?['"].*)?[\])]""", re.DOTALL)
_LISTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")  # in a list that Python or JSON wrote


def label(value: object) -> str:
    """A title, genre or attribute from the data as one short line."""
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    return one_line(str(value)[:_READ_CHARACTERS])[:MAX_LABEL_CHARACTERS]


def without_html(text: str) -> str:
    """Scraped text without its scripts, entities and tags, of which the last may be cut short."""
    return html.unescape(_TAG.sub(" ", _SCRIPT.sub(" ", text[:_READ_CHARACTERS])))


def parse_title(listed: str) -> tuple[str, float]:
    """`Matrix, The (1999)` becomes `The Matrix` and 1999: language models know titles as people write them."""
    year = _YEAR.search(listed)
    title = _OTHER_TITLE.sub("", _YEAR.sub("", listed))
    if match := _LATE_ARTICLE.fullmatch(title):
        name, article, subtitle = match.groups("")
        title = article + ("" if article.endswith("'") else " ") + name + subtitle
    return title, float(year[1]) if year else np.nan


def titles_and_years(titles: pd.Series, years: pd.Series) -> tuple[list[str], np.ndarray]:
    """Where most titles end in a year, they are MovieLens's kind. A year may be part of a date."""
    texts = [without_html(str(title)) for title in titles.fillna("")]
    given = years.astype(str).str.extract(r"(?<!\d)([12]\d{3})(?!\d)")[0].to_numpy(np.float64, na_value=np.nan)
    if sum(bool(_YEAR.search(text)) for text in texts) > sum(map(bool, texts)) / 2:
        texts, listed = map(list, zip(*map(parse_title, texts), strict=True))
        given = np.where(np.isnan(given), np.array(listed), given)
    return list(map(label, texts)), given


def genre_lists(cells: pd.Series) -> list[list[str]]:
    """From lists, or from text joined by the first of `|`, `;` and `,` that any cell holds."""
    joined = "".join(without_html(cell) for cell in cells if isinstance(cell, str))
    mark = next((mark for mark in "|;," if mark in joined), "|")

    def names(cell: object) -> Iterable[object]:
        if not isinstance(cell, str):
            return cell if isinstance(cell, list | tuple | set | np.ndarray) else () if pd.isna(cell) else [cell]
        if cell.startswith("[{"):  # as TMDB lists them
            return re.findall(r"""['"]name['"]: ['"]([^'"]*)""", cell)
        if _LIST.fullmatch(cell):
            return map("".join, _LISTED.findall(cell))
        return (name.strip(" '") for name in without_html(cell).split(mark))

    cleaned = ([label(without_html(str(name))) for name in names(cell)] for cell in cells)
    return [[name for name in listed if name not in ("", "(no genres listed)")] for listed in cleaned]
