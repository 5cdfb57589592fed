"""One table of a data set as it was given, and the record of how it was understood."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from recgym.data.columns import Options, candidates, simple
from recgym.utils.checks import InputError

_BLANKS = ("", "na", "n/a", "#n/a", "nan", "nat", "<na>", "null", "none", "\\n", "-", "(not set)")


@dataclass
class Reading:
    """How a data set was understood."""

    columns: dict[str, dict[str, str]] = field(default_factory=dict)  # by table: each column's use
    scale: tuple[float, float] | None = None  # of the ratings, if there are any
    dropped: dict[str, int] = field(default_factory=dict)  # rows, by the reason
    notes: list[str] = field(default_factory=list)

    def drop(self, count: int, reason: str) -> None:
        if count:
            self.dropped[reason] = self.dropped.get(reason, 0) + int(count)

    @property
    def remarks(self) -> list[str]:
        return [f"Dropped {count:,} of the rows: {reason}." for reason, count in self.dropped.items()] + self.notes


class Table:
    """Columns by their use. A frame from a file has its path in `attrs["file"]`, and line numbers for an index."""

    def __init__(self, kind: str, frame: pd.DataFrame, options: Options, reading: Reading) -> None:
        if not isinstance(frame, pd.DataFrame):
            raise InputError(f"{kind} must be a pandas DataFrame; got {type(frame).__name__}")
        self.frame, self.options, self.reading = frame.dropna(how="all"), options, reading
        self.source = str(frame.attrs.get("file", f"the {kind} table"))
        self.name = Path(self.source).name
        self.candidates = candidates(kind, frame.columns, options)
        self.places = {role: places[0] for role, places in self.candidates.items()}
        self._uses = reading.columns.setdefault(
            self.name, dict.fromkeys(map(str, frame.attrs.get("columns", frame)), "")
        )
        for role, place in self.places.items():
            name = str(frame.columns[place])
            if list(map(simple, frame.columns)).count(simple(name)) > 1:
                raise InputError(f"{self.source} has two columns called {name!r}; rename or remove one")
            self.use(role, place)

    def use(self, role: str, place: int | None) -> None:
        """Take another column for a role, or none."""
        for name, uses in self._uses.items():
            self._uses[name] = ", ".join(use for use in uses.split(", ") if use != role)
        if place is None:
            self.places = {other: own for other, own in self.places.items() if other != role}
        else:
            self.places[role], name = place, str(self.frame.columns[place])
            self._uses[name] = ", ".join(filter(None, (self._uses.get(name), role)))

    @property
    def unused(self) -> list[str]:
        return [name for name, use in self._uses.items() if not use]

    def __contains__(self, role: str) -> bool:
        return role in self.places

    def __getitem__(self, role: str) -> pd.Series:
        return self.frame.iloc[:, self.places[role]]

    def require(self, *roles: str) -> None:
        for role in roles:
            if role not in self:
                names = ", ".join(self.reading.columns[self.name])[:500]
                wanted = f"a column {self.options[role]!r}" if self.options.get(role) else f"a column for the {role}"
                remedy = f"Name one with the option {role}=NAME, or in a file without a header as in {role}=1"
                raise InputError(f"{self.source} needs {wanted}; it has {names}. {remedy}")

    def place(self, rows: np.ndarray) -> str:
        """Of the first of the marked rows."""
        return f"{'line' if self.frame.index.name == 'line' else 'row'} {self.frame.index[rows.argmax()]}"

    def refuse(self, role: str, wrong: np.ndarray, expected: str, remedy: str = "") -> None:
        if wrong.any():
            where = f"{self.source}, {self.place(wrong)}, column {self[role].name!r}"
            found = str(self[role].iloc[wrong.argmax()])[:200]
            raise InputError(f"{where}: expected {expected}, found {found!r}" + (f". {remedy}" if remedy else ""))

    def drop(self, rows: np.ndarray, reason: str) -> None:
        if rows.any():
            self.reading.drop(rows.sum(), f"{reason}, first in {self.place(rows)} of {self.name}")
            self.frame = self.frame[~rows]

    def distinct(self, role: str) -> tuple[np.ndarray, pd.Series]:
        """Each row's place among a column's distinct values, and those. An empty cell has the place -1."""
        try:
            codes, values = pd.factorize(self[role])
        except TypeError as error:
            raise InputError(f"{self.source}, column {self[role].name!r}: expected one value to a cell") from error
        return codes, pd.Series(values if values.dtype == "str" else np.asarray(values)).infer_objects()

    def texts(self, role: str) -> tuple[np.ndarray, pd.Series]:
        """The same as text, with the usual words for nothing as empty cells."""
        codes, values = self.distinct(role)
        texts = values.astype(str).str.strip()
        return np.where(per_row(texts.str.lower().isin(_BLANKS), codes, True), -1, codes), texts


def per_row(values: pd.Series | np.ndarray, codes: np.ndarray, empty: float) -> np.ndarray:
    """From what holds for each distinct value."""
    return np.append(np.asarray(values), [empty])[codes]
