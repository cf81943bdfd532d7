"""A few kinds of plot, drawn on given axes from plain values.

Series differ in marker or hatching as well as in colour, and the colours are Okabe and Ito's,
which the colour-blind can tell apart.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from outsample.numerics.arrays import Floats
from outsample.report.cells import plain

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#707070"
MOST_BARS = 15
COLOURS = (BLUE, ORANGE, "#009e73", "#000000", "#cc79a7", "#e69f00", "#56b4e9", GREY)
MARKERS = "os^vDPX*<"
HATCHES = ("", "///", "...", "xx")
MOST_POINTS = 3000
LONGEST_LABEL = 36


@dataclass(frozen=True)
class Curve:
    """A line through points, with a band between two limits if there are any."""

    x: Any
    y: Any
    band: tuple[Any, Any] | None = None


def literal(text: object, longest: int = LONGEST_LABEL) -> str:
    """Shorten users' text in the middle, and keep matplotlib from reading it as mathematics."""
    shown, half = plain(str(text)), longest // 2
    shown = shown if len(shown) <= longest else f"{shown[: half - 1]}…{shown[-half:]}"
    return shown.replace("$", r"\$")


def finish(ax: Any, x_label: str, y_label: str) -> None:
    ax.set(xlabel=literal(x_label, 60), ylabel=literal(y_label, 44))
    ax.spines[["top", "right"]].set_visible(False)
    if ax.get_xscale() == "linear" and not ax.images:
        ax.locator_params("x", nbins=6)
    # Passed by name, since matplotlib would skip a label that starts with an underscore.
    if named := [each for each in ax.get_children() if each.get_gid() == "series"]:
        labels = [each.get_label() for each in named]
        ax.legend(named, labels, fontsize="small", framealpha=0.7, labelspacing=0.7)


def curves(ax: Any, series: Mapping[str, Curve]) -> None:
    for (name, curve), colour, marker in zip(series.items(), cycle(COLOURS), cycle(MARKERS)):
        order = np.argsort(curve.x, kind="stable")
        x, y = np.asarray(curve.x)[order], np.asarray(curve.y)[order]
        look = {"marker": marker, "markersize": 4, "markevery": 1 + len(x) // 25}
        ax.plot(x, y, color=colour, label=literal(name), gid="series", **look)
        if curve.band is not None:
            low, high = (np.asarray(limit)[order] for limit in curve.band)
            ax.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)


def strands(ax: Any, x: Any, rows: Floats, series: int) -> None:
    """Draw each row as a faint line, in the colour of a series."""
    order = np.argsort(x, kind="stable")
    ax.plot(np.asarray(x)[order], rows[:, order].T, color=COLOURS[series], alpha=0.13, lw=0.6)


def mark(ax: Any, x: float, y: float, name: str, marker: str) -> None:
    look = {"markersize": 15, "markerfacecolor": "none", "markeredgewidth": 1.5, "color": "black"}
    ax.plot(x, y, marker, label=literal(name, 44), gid="series", zorder=5, **look)


def cloud(ax: Any, x: Floats, y: Floats) -> None:
    """Draw points or, where they would hide each other, their density. Lone points still show."""
    if len(x) <= MOST_POINTS:
        ax.scatter(x, y, s=12, color=GREY, alpha=0.55, linewidths=0, rasterized=len(x) > 500)
        return
    from matplotlib.colors import LinearSegmentedColormap

    greys = LinearSegmentedColormap.from_list("", ["#c4c4c4", "#303030"])
    counts, x_edges, y_edges = np.histogram2d(x, y, bins=(120, 80))
    cells = np.ma.masked_equal(counts.T, 0)
    mesh = ax.pcolormesh(x_edges, y_edges, cells, cmap=greys, norm="log", rasterized=True)
    ax.figure.colorbar(mesh, ax=ax, label="rows")


def guide(ax: Any, through: tuple[float, float], slope: float) -> None:
    ax.axline(through, slope=slope, color="black", linestyle="--", linewidth=1)


def intervals(ax: Any, labels: Sequence[str], limits: Any, name: str = "") -> None:
    """Draw one row for each label, from the top down. ``limits`` are centres, lows and highs."""
    centre, low, high = limits
    rows = np.arange(len(labels))
    ax.hlines(rows, low, high, color=BLUE)
    ax.plot(centre, rows, "o", color=BLUE, label=name, gid="series" if name else None)
    label_rows(ax, labels)


def label_rows(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), [literal(label, 30) for label in labels], fontsize="small")
    ax.set_ylim(len(labels) - 0.5, -0.5)


def thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced rows, few enough to draw a bar for each."""
    return table.iloc[:: 1 + (len(table) - 1) // MOST_BARS]


def stacked(ax: Any, labels: Sequence[str], parts: Mapping[str, Any]) -> None:
    """Draw a bar for each label, made of parts. Negative parts stack to the left of 0."""
    ends = np.zeros((2, len(labels)))
    for (name, values), colour, hatch in zip(parts.items(), COLOURS, HATCHES, strict=False):
        widths, rows = np.nan_to_num(np.asarray(values)), np.arange(len(labels))
        side = (widths < 0) * 1
        look = {"color": colour, "hatch": hatch, "edgecolor": "white", "linewidth": 0.5}
        ax.barh(rows, widths, left=ends[side, rows], **look)[0].set(label=name, gid="series")
        ends[side, rows] += widths
    label_rows(ax, labels)
    ax.set_xlim(right=1.35 * ends[0].max() or 1)


def counts_grid(ax: Any, labels: Sequence[str], counts: Floats) -> None:
    """Shade a square table, and write the counts in it if there is room."""
    ax.imshow(counts, cmap="Blues", vmin=0, aspect="auto")
    if len(labels) > 12:
        return
    for (row, column), count in np.ndenumerate(counts):
        colour = "white" if count > counts.max() / 2 else "black"
        ax.text(column, row, f"{count:,.0f}", ha="center", va="center", color=colour)
    names = [literal(label, 14) for label in labels]
    ax.set_xticks(range(len(labels)), names, fontsize="small", rotation=45 * (len(labels) > 4))
    label_rows(ax, labels)


def cut_off_peaks(ax: Any, errors: Any) -> None:
    """Keep a few huge errors from flattening all the others."""
    if np.nanmax(errors) > (top := 5 * np.nanmedian(errors)) > 0:
        ax.set_ylim(-0.03 * top, top)


def log_scale_if_wide(ax: Any, axis: str, values: Any, ratio: float = 30) -> None:
    from matplotlib.ticker import LogLocator

    known = np.asarray(values, dtype=np.float64)
    known = known[np.isfinite(known)]
    if len(known) and known.min() > 0 and known.max() > ratio * known.min():
        ax.set(**{f"{axis}scale": "log"})
        ticks = getattr(ax, f"{axis}axis")
        ticks.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(known)) < 3 else (1,)))
        ticks.set_major_formatter("{x:,g}")
        ticks.set_minor_formatter("")
