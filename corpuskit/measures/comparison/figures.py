"""Figures of formants by emotion and group."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from corpuskit.measures.comparison.statistics import FORMANTS, speaker_medians
from corpuskit.report.figures import MUTED, SENSOR_COLOURS, label

WIDTH = 10.4
RASTER: Any = {"rasterized": True, "linewidths": 0}

_GROUP_COLOURS = [SENSOR_COLOURS[i] for i in (0, 6, 2, 5, 7, 1)]
MOST_GROUPS = len(_GROUP_COLOURS)

_MOST_POINTS = 2500


def panels(count: int, *, across: int, height: float, **shared: Any) -> tuple[Figure, list[Any]]:
    """In rows of ``across``, each ``height`` inches high."""
    across, rows = min(across, max(count, 2)), -(-count // across)
    figure = Figure(figsize=(WIDTH, rows * height + 0.3))
    axes = list(figure.subplots(rows, across, squeeze=False, **shared).flat)
    for ax in axes[count:]:
        ax.set_visible(False)
    return figure, axes[:count]


def legend(figure: Figure, palette: Mapping[str, str], further: Iterable[Line2D] = ()) -> None:
    marks = [dot(label(name, 28), color=colour) for name, colour in palette.items()]
    marks += further
    names = [f" {mark.get_label()}" for mark in marks]
    figure.legend(marks, names, loc="outside upper left", ncols=9, columnspacing=1, handletextpad=0)


def dot(name: str, **look: Any) -> Line2D:
    return Line2D([], [], marker="o", linestyle="", label=name, **look)


def some(tokens: pd.DataFrame) -> pd.DataFrame:
    """No more than can be told apart, in an order that hides no emotion; the same each time."""
    return tokens.sample(min(len(tokens), _MOST_POINTS), random_state=0)


def by_emotion(tokens: pd.DataFrame, emotions: list[str], groups: list[str]) -> Figure:
    """Each speaker's median, and their mean."""
    medians = speaker_medians(tokens).reset_index()
    figure, axes, places = _rows(emotions, groups)
    for ax, name in zip(axes, FORMANTS, strict=True):
        for (group, emotion), rows in medians.groupby(["group", "emotion"]):
            if found := places.get((group, emotion)):
                y, colour = found
                look = RASTER | {"rasterized": len(medians) > _MOST_POINTS / 4}
                ax.scatter(rows[name], [y] * len(rows), 12, colour, alpha=0.4, **look)
                ax.plot(rows[name].mean(), y, "|", color=colour, markersize=11, markeredgewidth=2.5)
        ax.set(title=name.upper(), xlabel="Hz", xmargin=0.05)
    legend(figure, dict(zip(groups, _GROUP_COLOURS, strict=False)))
    return figure


def effects(table: pd.DataFrame, emotions: list[str], groups: list[str]) -> Figure:
    """Estimates with their intervals; hollow, the estimates that leave f0 out."""
    figure, axes, places = _rows([one for one in emotions if one in table["emotion"].array], groups)
    for ax, name in zip(axes, FORMANTS, strict=True):
        ax.axvline(0, color=MUTED, linewidth=0.8)
        for row in table[table["measure"] == name].itertuples():
            if found := places.get((row.group, row.emotion)):
                y, colour = found
                face = colour if row.adjusted_for_f0 else "none"
                ax.plot(row.estimate, y, "o", color=colour, markerfacecolor=face, markersize=5)
                if row.adjusted_for_f0:
                    ax.plot([row.low, row.high], [y, y], color=colour)
        against = label(table["reference"].iat[0])
        ax.set(title=name.upper(), xlabel=f"change from {against} (%)", xmargin=0.05)
    palette = dict(zip(groups, _GROUP_COLOURS, strict=False))
    hollow = dot("without regard to f0", color="#5c5c5c", markerfacecolor="none")
    legend(figure, {one: palette[one] for one in groups if one in table["group"].array}, [hollow])
    return figure


def against_pitch(
    tokens: pd.DataFrame, palette: Mapping[str, str], groups: list[str], high_f0: float
) -> Figure:
    """F1 against f0, with the first two harmonics."""
    figure, axes = panels(len(groups), across=3, height=3.6, sharex=True, sharey=True)
    pitch = np.array([0.9 * tokens["f0"].min(), 1.1 * tokens["f0"].max()])
    for ax, group in zip(axes, groups, strict=True):
        rows = some(tokens[(tokens["group"] == group) & tokens["emotion"].isin(palette)])
        ax.axvspan(high_f0, max(high_f0, pitch[1]), color="#f1f3f5", linewidth=0)
        for harmonic in (1, 2):
            ax.plot(pitch, harmonic * pitch, ":", color=MUTED, linewidth=1)
        ax.scatter(rows["f0"], rows["f1"], 10, list(rows["emotion"].map(palette)), **RASTER)
        ax.set(title=label(group, 40), xlabel="f0 (Hz)", xscale="log", yscale="log", xlim=pitch)
        ax.set_ylim(0.9 * tokens["f1"].min(), 1.1 * tokens["f1"].max())
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 4, 5, 6, 8)))
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    axes[0].set_ylabel("F1 (Hz)")
    legend(figure, palette)
    return figure


def _rows(
    emotions: list[str], groups: list[str]
) -> tuple[Figure, list[Any], dict[tuple[str, str], tuple[float, str]]]:
    """A panel for each formant and a row for each emotion; and each group's place and colour."""
    height = 0.9 + len(emotions) * (0.18 + 0.12 * len(groups))
    figure, axes = panels(len(FORMANTS), across=3, height=height, sharey=True)
    axes[0].set_yticks(range(len(emotions)), map(label, emotions))
    axes[0].set_ylim(len(emotions) - 0.5, -0.5)
    for ax in axes:
        ax.hlines(
            np.arange(len(emotions) - 1) + 0.5, 0, 1, "#e8ebee", transform=ax.get_yaxis_transform()
        )
    places = {
        (group, emotion): (row + 0.8 * ((i + 0.5) / len(groups) - 0.5), _GROUP_COLOURS[i])
        for row, emotion in enumerate(emotions)
        for i, group in enumerate(groups)
    }
    return figure, axes, places
