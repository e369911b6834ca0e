"""The raters side by side: their outlier rates (Figure 5 of the paper), agreement and bias."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from corpuskit.report.figures import FAULT, INK, label
from corpuskit_annotation.analysis.flags import LEAST_ITEMS
from corpuskit_annotation.analysis.outliers import pooled
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.report import canvas

_MOST_NAMED = 4
_MOST_COLUMNS = 10


def outlier_rates(analysis: Analysis) -> Figure | None:
    """By group, or by dimension where there are no groups."""
    if analysis.outlier_rates.empty:
        return None
    rates, key = analysis.group_rates, "group"
    titles = {group.name: group.title for group in analysis.groups}
    if rates.empty:
        rates, key = (
            pooled(analysis.outlier_rates, ["rater", "dimension"]).reset_index(),
            "dimension",
        )
    columns = list(rates.groupby(key, sort=False))[:_MOST_COLUMNS]
    figure, (ax,) = canvas.panels(1, 3.8, left=0.7, bottom=0.7)
    ax.set_position((0.07, 0.18, min(0.92, 0.2 * len(columns)), 0.78))
    for place, (_, rows) in enumerate(columns):
        rows = _judged(rows, "ratings", 5)
        _dots(ax, analysis, rows["rater"], place + canvas.jitter(len(rows), 0.2), rows["rate"])
        expected = np.average(rows["expected"], weights=rows["ratings"])
        ax.hlines(expected, place - 0.34, place + 0.34, "#1f2933", linewidth=1.2, zorder=3)
    ax.set_xticks(range(len(columns)), [label(titles.get(name, name)) for name, _ in columns])
    ax.set(ylabel="outlier rate", xlim=(-0.5, len(columns) - 0.4))
    ax.set_ylim(-0.02 * ax.get_ylim()[1], max(ax.get_ylim()[1], 0.05))
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    marks = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in (INK, FAULT)]
    names = ["a rater", "a flagged rater", "expected of honest raters"]
    marks.append(Line2D([], [], color="#1f2933"))
    figure.legend(marks, names, loc="lower left", bbox_to_anchor=(0.06, 0), ncols=3, borderpad=0)
    return figure


def annotators(analysis: Analysis) -> Figure | None:
    table = analysis.annotator_dimensions.dropna(subset="bias")
    names = canvas.drawn_dimensions(analysis) or list(analysis.counted.scales)
    names = [name for name in names if name in table["dimension"].array]
    if not names:
        return None
    figure, axes = canvas.panels(len(names), 3.2, left=0.7, bottom=0.5, sharex=True, sharey=True)
    for ax, name in zip(axes, names, strict=True):
        rows = _judged(table[table["dimension"] == name], "compared", LEAST_ITEMS)
        ax.axvline(0, color="#d9dee3", linewidth=0.8, zorder=0)
        _dots(ax, analysis, rows["rater"], rows["bias"], rows["agreement"].fillna(0))
        ax.set(title=label(name), xlabel="bias against the others")
        ax.margins(x=0.2)
        ax.locator_params(nbins=5)
    axes[0].set(
        ylabel="correlation with the others", ylim=(min(axes[0].get_ylim()[0], -0.08), 1.04)
    )
    return figure


def _judged(rows: pd.DataFrame, count: str, least: int) -> pd.DataFrame:
    """Without raters whose few ratings would scatter them everywhere, unless all are such."""
    enough = rows[count] >= least
    return rows[enough] if enough.any() else rows


def _dots(ax: Axes, analysis: Analysis, raters: pd.Series, x: np.ndarray, y: np.ndarray) -> None:
    x, y, flagged = np.asarray(x), np.asarray(y), raters.isin(analysis.flags["rater"]).to_numpy()
    many = len(x) > 200
    for chosen, colour in ((~flagged, INK), (flagged, FAULT)):
        style = {"markersize": 2.5 if many else 5, "alpha": 0.7, "markeredgewidth": 0}
        ax.plot(x[chosen], y[chosen], "o", color=colour, rasterized=many, **style)  # type: ignore[arg-type]
    for i in np.flatnonzero(flagged) if flagged.sum() <= _MOST_NAMED else ():
        name = label(raters.iloc[i], 10)
        ax.annotate(
            name, (x[i], y[i]), (5, 0), textcoords="offset points", va="center", color=FAULT
        )
