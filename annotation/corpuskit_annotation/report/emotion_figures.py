"""Where the emotions lie and how they spread: Figures 3, 4 and 6 of the STEM-E2VA paper."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from mpl_toolkits.mplot3d.art3d import Line3DCollection
from scipy.special import chdtri

from corpuskit.report.figures import FAULT, INK, MUTED, colours, label
from corpuskit_annotation.analysis.fences import hinges
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.reading.headings import PAD
from corpuskit_annotation.report import canvas
from corpuskit_annotation.statistics.panel import Floats

_LEAST_FOR_A_SHAPE = 5


def deviations(analysis: Analysis) -> Figure | None:
    names = canvas.drawn_dimensions(analysis)
    emotions = [
        one for one in canvas.by_emotion(analysis) if one in analysis.vectors["emotion"].array
    ]
    if not emotions:
        return None
    height = 1.1 + 0.36 * len(emotions)
    figure, axes = canvas.panels(
        len(names), height, left=1.2, bottom=0.75, sharex=True, sharey=True
    )
    places = np.arange(len(emotions))
    for ax, name in zip(axes, names, strict=True):
        rows = analysis.vectors[analysis.vectors["dimension"] == name].set_index("emotion")
        rows = rows.reindex(emotions)
        bars = [
            ax.barh(places + side, rows[column], 0.36, color=colour)
            for side, column, colour in ((-0.19, "sd", MUTED), (0.19, "sd_clipped", INK))
        ]
        ax.set(title=label(name), xlabel="standard deviation of the ratings")
        ax.locator_params("x", nbins=5)
    axes[0].set_yticks(places, map(label, emotions))
    axes[0].invert_yaxis()
    figure.legend(
        bars, ["before clipping", "after clipping"], loc="lower center", ncols=2, borderpad=0
    )
    return figure


def pad_space(analysis: Analysis) -> Figure | None:
    if not set(PAD) <= analysis.counted.scales.keys():
        return None
    figure = Figure(figsize=(canvas.WIDTH, 5.4), constrained_layout=False)
    space: Any = figure.add_axes((0.0, 0.03, 0.56, 0.99), projection="3d", computed_zorder=False)
    sides = [figure.add_axes((0.63, bottom, 0.205, 0.395)) for bottom in (0.585, 0.09)]
    groups, limits = canvas.by_emotion(analysis), analysis.counted.scales[PAD[0]]
    palette = colours(list(groups))
    for emotion, labels in groups.items():
        points, colour = labels[list(PAD)].dropna().to_numpy(), palette[emotion]
        shown = canvas.some(points).T
        dots: Any = {"color": colour, "markersize": 2.5 if len(points) > 50 else 4.5, "alpha": 0.6}
        dots |= {"markeredgewidth": 0, **canvas.RASTER}
        space.plot(*shown, "o", **dots)
        for other, ax in enumerate(sides, 1):
            ax.plot(shown[0], shown[other], "o", **dots)
        if len(points) >= _LEAST_FOR_A_SHAPE:
            wires = Line3DCollection(ellipsoid(points), colors=colour, linewidths=0.5, alpha=0.55)
            space.add_collection(wires, autolim=False)
            for other, ax in enumerate(sides, 1):
                ax.plot(
                    *_stretched(points[:, [0, other]], _circle()).T, color=colour, linewidth=0.9
                )
    space.set(xlim=limits, ylim=limits, zlim=limits, xlabel=PAD[0], ylabel=PAD[1], zlabel=PAD[2])
    space.view_init(20, -65)
    for other, ax in enumerate(sides, 1):
        ax.set(xlim=_padded(limits), ylim=_padded(limits), xlabel=PAD[0], ylabel=PAD[other])
    marks = [Line2D([], [], marker="o", linestyle="", color=colour) for colour in palette.values()]
    figure.legend(marks, [label(one) for one in groups], loc="upper right", handletextpad=0.2)
    return figure


def ellipsoid(points: Floats) -> Floats:
    """Rings on the surface that holds 95% of a normal cloud like these points."""
    x, y = _circle().T
    meridians = [(x * np.cos(a), x * np.sin(a), y) for a in np.arange(4) * np.pi / 4]
    parallels = [(x * np.cos(a), y * np.cos(a), 0 * x + np.sin(a)) for a in (-0.7, 0, 0.7)]
    return _stretched(points, np.array(meridians + parallels).transpose(0, 2, 1))


def _circle() -> Floats:
    angles = np.linspace(0, 2 * np.pi, 49)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _stretched(points: Floats, unit: Floats) -> Floats:
    """In two dimensions, the outline of the same three-dimensional ellipsoid."""
    variances, axes = np.linalg.eigh(np.cov(points.T))
    radii = np.sqrt(np.maximum(variances, 0) * chdtri(3, 0.05))
    return np.asarray(points.mean(axis=0) + (unit * radii) @ axes.T)


def _padded(limits: tuple[float, float]) -> tuple[float, float]:
    margin = 0.04 * (limits[1] - limits[0])
    return limits[0] - margin, limits[1] + margin


def rainclouds(analysis: Analysis) -> Figure | None:
    if not (names := canvas.drawn_dimensions(analysis)):
        return None
    groups = canvas.by_emotion(analysis)
    height = 1.3 + 0.62 * len(groups)
    figure, axes = canvas.panels(len(names), height, left=1.2, bottom=0.5, sharey=True)
    fences = analysis.fences[analysis.fences["applied"].astype(bool)]
    for ax, name in zip(axes, names, strict=True):
        for place, (emotion, colour) in enumerate(colours(list(groups)).items()):
            if len(means := groups[emotion][name].dropna().to_numpy()):
                _raincloud(ax, place, means, colour, analysis.counted.scales[name])
        own = fences[fences["dimension"] == name].set_index("emotion").reindex(list(groups))
        places = np.tile(np.arange(len(groups)), 2)
        ax.vlines(
            np.r_[own["lower"], own["upper"]], places - 0.42, places + 0.4, FAULT, linewidth=1.3
        )
        ax.set(title=label(name), xlim=_padded(analysis.counted.scales[name]))
        ax.set(xlabel="mean rating of an utterance", ylim=(len(groups) - 0.5, -0.55))
    axes[0].set_yticks(range(len(groups)), map(label, groups))
    return figure


def _raincloud(
    ax: Axes, place: int, means: Floats, colour: str, scale: tuple[float, float]
) -> None:
    shown = canvas.some(means)
    if len(means) >= _LEAST_FOR_A_SHAPE and np.ptp(means):
        counts, edges = np.histogram(means, 400, scale)
        # The means of a few ratings lie on a grid, which must not show as ripples.
        step = np.median(np.diff(np.unique(means.round(6)), append=scale[1]))
        width = max(means.std() * len(means) ** -0.2, 0.6 * step, (scale[1] - scale[0]) / 120)
        low, high = max(means.min() - 2 * width, scale[0]), min(means.max() + 2 * width, scale[1])
        grid = np.linspace(low, high, 80)
        density = (
            np.exp(-0.5 * ((grid[:, None] - (edges[1:] + edges[:-1]) / 2) / width) ** 2) @ counts
        )
        ax.fill_between(
            grid,
            place,
            place - 0.42 * density / density.max(),
            color=colour,
            alpha=0.55,
            linewidth=0,
        )
    rain = place + 0.29 + canvas.jitter(len(shown), 0.1)
    size = 1.8 if len(shown) > 50 else 3.5
    ax.plot(
        shown,
        rain,
        "o",
        color=colour,
        markersize=size,
        markeredgewidth=0,
        alpha=0.7,
        **canvas.RASTER,
    )
    low, middle, high = np.ravel(hinges(np.zeros(len(means), np.intp), means, 1))
    xs = [middle, middle, low, low, high, high, middle, middle, high, low]
    ys = place + np.array([0.03, 0.14, 0.14, 0.03, 0.03, 0.14, 0.14, 0.03, 0.03, 0.03])
    ax.plot(xs, ys, color="#1f2933", linewidth=0.8)
