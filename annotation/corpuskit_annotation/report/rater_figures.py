"""The raters side by side: their outlier rates (Figure 5 of the paper), agreement and bias."""

from __future__ import annotations

import numpy as np
import pandas as pd

from corpuskit.report.drawing import DARK, FAINT, WIDTH, Drawing, Panel, limits_of, named, ticks
from corpuskit.report.figures import FAULT, INK, label
from corpuskit_annotation.analysis.flags import LEAST_ITEMS
from corpuskit_annotation.analysis.outliers import pooled
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.report import canvas

_MOST_NAMED = 4
_MOST_COLUMNS = 10


def outlier_rates(analysis: Analysis) -> Drawing | None:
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
    groups = list(rates.groupby(key, sort=False))[:_MOST_COLUMNS]
    columns = [_judged(rows, "ratings", 5) for _, rows in groups]
    expected = [np.average(rows["expected"], weights=rows["ratings"]) for rows in columns]
    top = 1.05 * np.nanmax([0.05, *expected, *(rows["rate"].max() for rows in columns)])
    page, right = Drawing(274), min(WIDTH - 8, 52 + 150 * len(columns))
    ax = page.panel((52, 10, right, 225), (-0.5, len(columns) - 0.4), (-0.02 * top, top))
    for place, rows in enumerate(columns):
        _dots(ax, analysis, rows["rater"], place + canvas.jitter(len(rows), 0.2), rows["rate"])
        ax.line([place - 0.34, place + 0.34], expected[place], DARK, 1.2)
    names = named([label(titles.get(name, name)) for name, _ in groups])
    ax.frame("", ("", names), ("outlier rate", ticks(ax.y, percent=True)))
    at = page.key(page.key(52, 260, "a rater", INK), 260, "a flagged rater", FAULT)
    page.key(at, 260, "expected of honest raters", DARK, "line")
    return page


def annotators(analysis: Analysis) -> Drawing | None:
    table = analysis.annotator_dimensions.dropna(subset="bias")
    names = canvas.drawn_dimensions(analysis) or list(analysis.counted.scales)
    names = [name for name in names if name in table["dimension"].array]
    if not names:
        return None
    parts = [_judged(table[table["dimension"] == name], "compared", LEAST_ITEMS) for name in names]
    drawn = pd.concat(parts)
    x = limits_of(drawn["bias"], 0, margin=0.2)
    y = (min(drawn["agreement"].fillna(0).min(), 0) - 0.08, 1.04)
    page = Drawing(230)
    axes = canvas.panels(page, [x] * len(names), y, left=52, below=36)
    for ax, name, rows in zip(axes, names, parts, strict=True):
        ax.line(0, y, FAINT)
        _dots(ax, analysis, rows["rater"], rows["bias"], rows["agreement"].fillna(0))
        across, up = (
            ("bias against the others", ticks(x, 5)),
            ("correlation with the others", ticks(y, 5)),
        )
        ax.frame(label(name), across, up, shared=ax is not axes[0])
    return page


def _judged(rows: pd.DataFrame, count: str, least: int) -> pd.DataFrame:
    """Without raters whose few ratings would scatter them everywhere, unless all are such."""
    enough = rows[count] >= least
    return rows[enough] if enough.any() else rows


def _dots(ax: Panel, analysis: Analysis, raters: pd.Series, x: np.ndarray, y: np.ndarray) -> None:
    x, y, flagged = np.asarray(x), np.asarray(y), raters.isin(analysis.flags["rater"]).to_numpy()
    for chosen, colour in ((~flagged, INK), (flagged, FAULT)):
        ax.dots(x[chosen], y[chosen], colour, 2.5 if len(x) > 200 else 5)
    for i in np.flatnonzero(flagged) if flagged.sum() <= _MOST_NAMED else ():
        across, down = ax.at(x[i], y[i])
        ax.page.text(across + 5, down, label(raters.iloc[i], 10), "start", fill=FAULT)
