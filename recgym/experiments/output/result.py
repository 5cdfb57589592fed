"""What every experiment returns."""

import io
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from recgym.experiments.output.sections import STEPS, Grid, Section
from recgym.experiments.visits import Visits

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = 4  # this many fit 80 characters
_NAME_WIDTH = 24


class Page(ABC):
    """A title, notes and tables, which print as text."""

    notes: list[str]

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def sections(self) -> list[Section]: ...

    def __rich__(self) -> Group:
        parts: list[Text | Table] = [Text(self.title, "bold"), *map(Text, self.notes)]
        for section in self.sections():
            if section.corner != STEPS:  # a learning curve is only worth plotting
                parts += [Text(f"\n{section.title}", "bold"), *([Text(section.note)] if section.note else [])]
                parts += map(_table, section.grids(_COLUMNS))
        return Group(*parts)

    def __repr__(self) -> str:
        Console(file=(text := io.StringIO()), width=100, force_jupyter=False).print(self)
        return text.getvalue()


@dataclass(repr=False, eq=False, kw_only=True)
class Result(Page):
    env_id: str
    seed: int
    settings: dict[str, Any]  # the environment's arguments, as given
    simulator: dict[str, Any]  # the data, language model and user model that answered
    seconds: float
    notes: list[str] = field(default_factory=list)
    visits: Mapping[str, Visits] = field(default_factory=dict)  # by policy or condition

    def to_json(self) -> dict[str, Any]:
        about = {"env": self.env_id, "seed": self.seed, "settings": self.settings, "simulator": self.simulator}
        return about | {"notes": self.notes, "seconds": self.seconds}

    def figure(self) -> "Figure":
        """The result's charts as one matplotlib figure."""
        from recgym.experiments.output.charts import draw  # matplotlib is slow to import

        return draw(self.sections())


def _table(grid: Grid) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True, show_header=any(grid[0]))
    for place, name in enumerate(grid[0]):
        words = not place or any(row[place][:1].isalpha() for row in grid[1:])
        widest = max((row[place] for row in grid), key=len)
        whole = " " not in widest and len(widest) <= _NAME_WIDTH  # a name is not broken while words can wrap
        table.add_column(Text(name), justify="left" if words else "right", no_wrap=whole, overflow="fold")
    for row in grid[1:]:
        table.add_row(*map(Text, row))
    return table
