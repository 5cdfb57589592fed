"""Charts of sections."""

import io
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure, FigureBase

from recgym.experiments.output.sections import ARROW, Section, as_estimate

_WIDTH = 10  # inches
_PANELS = 4  # side by side
_INK, _FAINT = "#2458a6", "#8a93a0"
_STYLE: Any = {
    "text.parse_math": False,  # names with dollar signs stay text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _FAINT,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "svg.hashsalt": "recgym",
}


def draw(sections: Sequence[Section], titled: bool = True) -> Figure:
    """The charts of those sections that have one, above each other."""
    charted = [section for section in sections if section.chart and section.rows]
    heights = [_height(section) + 0.4 * titled for section in charted] or [1]
    with _style():
        figure = Figure((_WIDTH, sum(heights)), layout="constrained")
        places = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        for section, place in zip(charted, places, strict=False):
            CHARTS[str(section.chart)](place, section)
            if titled:
                place.suptitle(section.title, fontweight="bold")
    return figure


def image(figure: Figure, kind: str) -> bytes:
    with _style():
        figure.savefig(content := io.BytesIO(), format=kind, dpi=130, metadata={"Date": None} if kind == "svg" else {})
    return content.getvalue()


def _style() -> AbstractContextManager:
    return matplotlib.rc_context(_STYLE)


def _columns(section: Section) -> list[str]:
    return [column for column in section.plotted or section.columns if column in section.columns]


def _values(section: Section, column: str) -> np.ndarray:
    """The means, lows and highs down a column."""
    return np.array([as_estimate(row.get(column)) for row in section.rows.values()]).T


def _height(section: Section) -> float:
    return (
        (0.8 + 0.27 * len(section.rows)) * -(-len(_columns(section)) // _PANELS) if section.chart == "points" else 3.4
    )


def _points(figure: FigureBase, section: Section) -> None:
    """A panel per column, with each row's interval."""
    columns, places = _columns(section), np.arange(len(section.rows))
    panels = figure.subplots(-(-len(columns) // _PANELS), min(len(columns), _PANELS), sharey=True, squeeze=False)
    for axes, column in zip(panels.flat, columns, strict=False):
        mean, low, high = _values(section, column)
        axes.hlines(places, low, high, _INK)
        axes.plot(mean, places, "o", color=_INK, markersize=5)
        axes.set_yticks(places, [name if len(name) <= 40 else f"…{name[-39:]}" for name in section.rows])
        axes.set(title=column, ylim=(len(places) - 0.5, -0.5))
        axes.locator_params(axis="x", nbins=4)
        axes.grid(axis="y", alpha=0.25)
        if section.differences:
            axes.axvline(0, color=_FAINT, linewidth=1)
    for axes in panels.flat[len(columns) :]:
        axes.set_visible(False)


def _lines(figure: FigureBase, section: Section) -> None:
    """A line per column over the rows, whose names are numbers."""
    axes, along = figure.subplots(), np.array([float(name) for name in section.rows])
    for column in _columns(section):
        mean, low, high = _values(section, column)
        known = ~np.isnan(mean)
        axes.plot(along[known], mean[known], ".-", label=column)
        axes.fill_between(along[known], low[known], high[known], alpha=0.15)
    axes.set(xlabel=section.corner, ylabel=section.measure)
    axes.locator_params(axis="x", integer=bool((along % 1 == 0).all()))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))


def _graph(figure: FigureBase, section: Section) -> None:
    """An arrow per row. The first plotted column is its label, if not 0, and the second, from 0 to 1, its weight."""
    axes, edges = figure.subplots(), [name.split(ARROW) for name in section.rows]
    nodes = sorted({node for edge in edges for node in edge})
    angles = 2 * np.pi * np.arange(len(nodes)) / len(nodes)
    places = dict(zip(nodes, np.column_stack([np.sin(angles), np.cos(angles)]), strict=True))
    boxes = {
        node: axes.text(x, y, node, ha="center", va="center", bbox={"boxstyle": "round", "fc": "white", "ec": _FAINT})
        for node, (x, y) in places.items()
    }
    labels, weights = (_values(section, column)[0] for column in section.plotted)
    for (cause, effect), label, weight in zip(edges, labels, weights, strict=True):
        if not label:
            continue
        ends = {"patchA": boxes[cause].get_bbox_patch(), "patchB": boxes[effect].get_bbox_patch()}
        arrow = {"arrowstyle": "-|>", "color": _INK, "alpha": weight, "linewidth": 2 * weight} | ends
        axes.annotate("", places[effect], places[cause], arrowprops=arrow)
        x, y = 0.7 * places[cause] + 0.3 * places[effect]
        axes.text(x, y, f"{label:+.2f}", ha="center", va="center", size="small", backgroundcolor="white")
    axes.set(xlim=(-1.6, 1.6), ylim=(-1.15, 1.15))
    axes.axis("off")


CHARTS: dict[str, Callable[[FigureBase, Section], None]] = {"points": _points, "lines": _lines, "graph": _graph}
