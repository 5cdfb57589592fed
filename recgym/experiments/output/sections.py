"""A titled table of results, which the terminal, JSON, charts and reports all show."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from recgym.utils.estimates import Estimate

STEPS = "Steps"  # the corner of a learning curve
ARROW = " → "  # in the row names of a graph
Cell = Estimate | float | str
Rows = dict[str, dict[str, Cell]]
Grid = list[list[str]]  # the header, then the rows


@dataclass(frozen=True)
class Section:
    """Rows are the things compared, and columns what is measured of them."""

    title: str
    rows: Rows
    note: str = ""
    corner: str = ""  # what the rows are
    chart: str | None = None  # of `charts.CHARTS`
    plotted: tuple[str, ...] = ()  # the columns that the chart shows; all by default
    measure: str = ""  # what the columns hold, where they share an axis
    differences: bool = False  # cells are signed, and starred if their interval excludes zero

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(column for row in self.rows.values() for column in row))

    def grids(self, most_columns: int) -> list[Grid]:
        """The cells as text. A wider table is turned on its side if that helps, and then cut into several."""
        cells = [[name, *(self._text(row.get(column)) for column in self.columns)] for name, row in self.rows.items()]
        grid = np.array([[self.corner, *self.columns], *cells], object)
        if len(self.columns) > max(most_columns, len(self.rows)):
            grid = grid.T
        parts = np.array_split(grid[:, 1:], max(-(-(grid.shape[1] - 1) // most_columns), 1), axis=1)
        return [np.hstack([grid[:, :1], part]).tolist() for part in parts]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"rows": rows_to_json(self.rows)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Section":
        rows = {name: {column: _cell(value) for column, value in row.items()} for name, row in stored["rows"].items()}
        return replace(cls(**stored), rows=rows, plotted=tuple(stored["plotted"]))

    def _text(self, cell: Cell | None) -> str:
        if isinstance(cell, str):
            return cell
        if isinstance(cell, int):
            return f"{cell:,}"
        mean, low, high = as_estimate(cell)
        if np.isnan(mean):
            return "-"
        digits = 3 if abs(mean) < 1 else 2 if abs(mean) < 100 else 0
        text = f"{mean:{'+' if self.differences else ''},.{digits}f}"
        if np.isnan(high):
            return text
        star = "" if not self.differences else "*" if low > 0 or high < 0 else " "
        if not np.isclose(high - mean, mean - low, atol=10.0**-digits):
            return f"{text} ({low:.{digits}f} to {high:.{digits}f}){star}"
        return f"{text} ±{high - mean:.{digits}f}{star}"


def as_estimate(cell: Cell | None) -> Estimate:
    """A bare number has no interval, and text no value."""
    if isinstance(cell, Estimate):
        return cell
    return Estimate(np.nan if cell is None or isinstance(cell, str) else cell, np.nan, np.nan)


def rows_to_json(rows: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    def plain(cell: Cell) -> Any:
        return cell.to_json() if isinstance(cell, Estimate) else None if cell != cell else cell

    return {name: {column: plain(cell) for column, cell in row.items()} for name, row in rows.items()}


def _cell(stored: Any) -> Cell:
    if isinstance(stored, dict):
        return Estimate(*(np.nan if stored[name] is None else stored[name] for name in Estimate._fields))
    return np.nan if stored is None else stored
