"""How every figure looks. The colours are Okabe and Ito's, and shapes repeat what they say."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation
from numpy.typing import ArrayLike

Look = dict[str, Any]  # keywords for matplotlib

WIDTH = 7.0  # inches: both columns of a paper
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
SHAPES = "osD^PvX*"
GREY, NO_VALUE = "#555555", "#eeeeee"
NFE = "$N_{fe}$"

LINE = 0.17  # inches
_LETTERS_PER_INCH, _KEY_LETTERS = 15, 8  # in a legend
_TICKS = {12: (1, 2, 3, 5), 100: (1, 2, 5), 1000: (1, 3)}  # in a decade, by the axis's span

STYLE: dict[str, Any] = {
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "legend.fontsize": 8,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "figure.dpi": 220,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # users' names are text
}

# What is known of a point, best first, and its marker unless it is measured.
MEASURED, DROPPED, CUT = "measured", "dropped", "dropped, cut off"
PENDING, UNSOLVED, FAILED = "pending", "unsolved", "error"
KINDS: dict[str, Look] = {
    MEASURED: {},
    DROPPED: {"marker": "o", "markerfacecolor": "white"},
    CUT: {"marker": "^", "markerfacecolor": "white"},
    PENDING: {"marker": "$?$"},
    UNSOLVED: {"marker": "x"},
    FAILED: {"marker": "$!$"},
}
BEST: Look = {
    "marker": "*",
    "markersize": 10,
    "markerfacecolor": COLOURS[1],
    "markeredgecolor": "black",
    "markeredgewidth": 0.5,
}


def panels(
    count: int, columns: int, height: float, extra: float = 0.3
) -> tuple[Figure, list[Axes]]:
    """`height` is that of a row. One panel alone is narrower than the page."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    size = WIDTH if columns > 1 else 0.8 * WIDTH, rows * height + extra
    figure = Figure(size, layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def wrapped(text: str, width: int, lines: int = 2) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    parts = textwrap.wrap(printable, width, break_on_hyphens=False)
    return "\n".join(parts[:lines]) + "…" * (len(parts) > lines)


def label_axis(axis: Axis, text: str) -> None:
    axis.set_label_text(wrapped(text, 70), parse_math=text.startswith(NFE))


def plain_log_ticks(axis: Axis, low: float, high: float) -> None:
    """Ordinary numbers on a logarithmic axis, enough of them also on a short one."""
    span = high / low
    if span < 4:
        axis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 5, 10]))
    else:
        subs = next((subs for most, subs in _TICKS.items() if span < most), (1,))
        axis.set_major_locator(ticker.LogLocator(subs=subs, numticks=9))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:,.10g}"))
    axis.set_minor_locator(ticker.NullLocator())


def make_logarithmic(axes: Axes, direction: str, values: ArrayLike) -> None:
    known = np.asarray(values, np.float64)
    known = known[known > 0]
    if len(known):
        axes.set(**{f"{direction}scale": "log"})
        plain_log_ticks(getattr(axes, f"{direction}axis"), known.min(), known.max())


def key(colour: str = GREY, linestyle: Any = "", **look: Any) -> Line2D:
    return Line2D([], [], color=colour, linestyle=linestyle, **look)


def kind_keys(kinds: Sequence[str]) -> list[tuple[Artist, str]]:
    return [(key(**look), kind) for kind, look in KINDS.items() if look and kind in kinds]


def legend(figure: Figure, entries: Sequence[tuple[Artist, str]], columns: int = 3) -> None:
    """Below the figure, which grows by its height. Long labels get fewer columns."""
    if entries:
        handles, labels = zip(*entries, strict=True)
        room = int(_LETTERS_PER_INCH * figure.get_figwidth())
        texts = [wrapped(label, room - _KEY_LETTERS, 1) for label in labels]
        if sum(len(text) + _KEY_LETTERS for text in texts) > room or len(texts) > columns:
            columns = max(1, min(columns, room // (max(map(len, texts)) + _KEY_LETTERS)))
        figure.set_figheight(figure.get_figheight() + LINE * (math.ceil(len(texts) / columns) - 1))
        figure.legend(handles, texts, loc="outside lower center", ncols=columns)


def panel_legend(axes: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Below the panel's own label, where it can hide no point."""
    if entries:
        handles, labels = zip(*entries, strict=True)
        below = axes.transAxes + ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)
        place: Look = {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
        axes.legend(handles, [wrapped(label, 48) for label in labels], fontsize=7, **place)
