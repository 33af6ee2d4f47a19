"""A model over the generations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib import colormaps, ticker
from matplotlib.artist import Artist

from ...tables.reader import ResultTables
from .. import style
from ..content import Chart, Item, omission
from ..groups import group_shares
from ..view import Settings, points_of
from .matrices import draw_matrix

_COLUMNS = ["repetition", "generation", "gene_a", "gene_b", "R"]
_MOST_POINTS = 4
_MOST_GENERATIONS = 8
_MOST_GENES = 150
_MOST_SIZES = 7


def traces(results: ResultTables) -> Iterator[Item]:
    points = points_of(results, "trace")
    if points.empty:
        return
    settings = Settings(results, "trace")
    for place, name in enumerate(settings.names(points[:_MOST_POINTS], points)):
        point = points.iloc[place]
        trace = results.table("trace", _COLUMNS, point)
        if trace.empty:
            yield f"{name}: no generation has a link."
            continue
        length = int(np.fmax(point["length"], trace["gene_b"].max() + 1))
        ending = settings.held(points[place : place + 1])
        ending += omission(min(len(points), _MOST_POINTS), len(points), "points")
        for chart in (_models(trace, length), _group_sizes(group_shares(trace, length))):
            caption = f"{name}: " * (len(points) > 1) + chart.caption + ending
            yield Chart(f"{chart.name} {name * (len(points) > 1)}", chart.figure, caption)


def _models(trace: pd.DataFrame, length: int) -> Chart:
    last, genes = trace.groupby("repetition")["generation"].max(), min(length, _MOST_GENES)
    generations = np.unique(np.linspace(1, last.median(), _MOST_GENERATIONS).astype(int))
    figure, panels = style.panels(len(generations), 4, 1.75)
    for axes, generation in zip(panels, generations.tolist(), strict=True):
        links = trace[(trace["generation"] == generation) & (trace["gene_b"] < genes)]
        total = np.zeros((genes, genes))
        np.add.at(total, (links["gene_a"], links["gene_b"]), links["R"])
        image = draw_matrix(axes, (total + total.T) / (last >= generation).sum())
        axes.set_title(f"generation {generation}")
        axes.label_outer()
    figure.colorbar(image, ax=panels, label="mean R", shrink=0.8)
    caption = (
        f"The model over time: the mean R of each pair, in those of {len(last)} runs that last."
    )
    return Chart("model over time", figure, caption + omission(genes, length, "genes"))


def _group_sizes(shares: pd.DataFrame) -> Chart:
    totals = shares.pivot_table("share", "generation", "size", "sum", fill_value=0)
    mean = totals.div(totals.sum(axis=1), axis=0)
    common = sorted(mean.sum().nlargest(_MOST_SIZES).index)
    figure, (axes,) = style.panels(1, 1, 2.8)
    layers = {f"{size} gene{'s' * (size > 1)}": mean[size] for size in common}
    colours = [*colormaps["viridis"](np.linspace(0.95, 0, len(layers))), "#bbbbbb"]
    if len(common) < mean.shape[1]:
        layers["other sizes"] = mean.drop(columns=common).sum(axis=1)
    edges, below = np.arange(len(mean) + 1) + 0.5, np.zeros(len(mean))
    entries: list[tuple[Artist, str]] = []
    for (name, share), colour in zip(layers.items(), colours, strict=False):
        above = below + share.to_numpy()
        entries.append((axes.stairs(above, edges, baseline=below, fill=True, color=colour), name))
        below = above
    axes.set(xlabel="generation", ylabel="share of genes", xlim=edges[[0, -1]], ylim=(0, 1))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
    style.legend(figure, entries, columns=4)
    caption = (
        "The share of genes in groups of each size. A group is a set of genes joined by links,"
        " and a run counts until its last generation with a link."
    )
    return Chart("group sizes", figure, caption)
