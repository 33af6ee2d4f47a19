"""The distributions of a pair metric, within and between blocks."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from linksweep_core.arrays import Floats

from ...labels import describe
from ...tables.reader import ResultTables
from .. import style
from ..content import Chart, omission
from ..view import Settings, points_of

_MOST_POINTS = 24
_BINS = 70
_COLUMNS = ["within_block", "value", "linked"]
_SIDES = (True, "within a block", -1), (False, "between blocks", 1)  # the axis runs downwards


def distributions(results: ResultTables) -> Iterator[Chart]:
    points = points_of(results, "metrics")
    if points.empty:
        return
    settings = Settings(results, "metrics")
    for _, every in points[points["n_repetitions"] > 0].groupby(
        ["metric", "nfe_filter"], sort=False
    ):
        shown = every[:_MOST_POINTS]
        samples = [results.table("metrics", _COLUMNS, point) for _, point in shown.iterrows()]
        metric = shown["metric"].iloc[0]
        figure = _draw(samples, settings.names(shown, every), metric)
        name = describe(shown.iloc[0], ["metric", "nfe_filter"][: 1 + shown["nfe_filter"].iloc[0]])
        caption = (
            f"The distribution of {metric} over the pairs of genes, each scaled to its peak, and"
            " the share of pairs that are linked."
        )
        if figure.axes[0].get_xscale() == "log":
            caption += " The lowest 1% of the values are off the axis."
        caption += settings.held(shown) + omission(len(shown), len(every), "points")
        yield Chart(name, figure, caption)


def _draw(samples: list[pd.DataFrame], names: list[str], metric: str) -> Figure:
    figure = Figure((style.WIDTH, 1.1 + 0.32 * len(samples)), layout="constrained")
    spread, linked = figure.subplots(1, 2, sharey=True, width_ratios=(4, 1))
    edges, is_logarithmic = _bins(np.concatenate([sample["value"] for sample in samples]))
    for row, sample in enumerate(samples):
        for (within, _, side), colour in zip(_SIDES, style.COLOURS, strict=False):
            own = sample[sample["within_block"] == within]
            if len(own):
                counts = np.histogram(own["value"], edges)[0]
                heights = row + side * 0.45 * counts / max(1, counts.max())
                spread.stairs(heights, edges, baseline=row, fill=True, color=colour, linewidth=0)
                linked.barh(row, own["linked"].mean(), 0.3 * side, align="edge", color=colour)
    spread.set_yticks(range(len(names)), [style.wrapped(name, 34) for name in names])
    spread.set(ylim=(len(names) - 0.4, -0.6), xlabel=metric)
    if is_logarithmic:
        spread.set_xscale("log")
        spread.xaxis.set_major_formatter(ticker.FuncFormatter(lambda x, _: f"{x:.0e}"))
        spread.xaxis.set_minor_locator(ticker.NullLocator())
    linked.set(xlim=(0, 1), xticks=(0, 0.5, 1), xlabel="share linked")
    for axes in (spread, linked):
        axes.grid(axis="y")
        axes.tick_params(axis="y", length=0)
    entries: list[tuple[Artist, str]] = [
        (Patch(color=colour), name)
        for (_, name, _), colour in zip(_SIDES, style.COLOURS, strict=False)
    ]
    style.legend(figure, entries)
    return figure


def _bins(values: Floats) -> tuple[Floats, bool]:
    """Logarithmic for positive values of many magnitudes. Those leave out the lowest 1%."""
    values = values[np.isfinite(values)]
    low, high = (np.quantile(values, 0.01), values.max()) if len(values) else (0, 0)
    if low > 1e-14 and high > 1000 * low:
        return np.geomspace(low, high, _BINS + 1), True
    low = values.min(initial=low)
    return np.linspace(low, high if high - low > 1e-9 else low + 1, _BINS + 1), False
