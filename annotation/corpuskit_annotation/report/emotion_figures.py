"""Where the emotions lie and how they spread: Figures 3, 4 and 6 of the STEM-E2VA paper."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.special import chdtri

from corpuskit.report.drawing import (
    DARK,
    FAINT,
    FRAME,
    Drawing,
    Limits,
    Panel,
    limits_of,
    named,
    shares,
    ticks,
)
from corpuskit.report.figures import FAULT, INK, MUTED, colours, label
from corpuskit_annotation.analysis.fences import hinges
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.reading.headings import PAD
from corpuskit_annotation.report import canvas
from corpuskit_annotation.statistics.panel import Floats

_LEAST_FOR_A_SHAPE = 5
_BARS = ((-0.37, "sd", MUTED, "before clipping"), (0.01, "sd_clipped", INK, "after clipping"))
# Points to the right and down the page, along each edge of the cube of PAD space.
_EDGES = np.array([[236, 38], [110, -81], [0, -215]])
_CORNER = np.array([34, 306])


def deviations(analysis: Analysis) -> Drawing | None:
    names, vectors = canvas.drawn_dimensions(analysis), analysis.vectors
    emotions = [one for one in canvas.by_emotion(analysis) if one in vectors["emotion"].array]
    if not emotions:
        return None
    vectors = vectors[vectors["emotion"].isin(emotions) & vectors["dimension"].isin(names)]
    x = (0, 1.04 * (np.nanmax(vectors[["sd", "sd_clipped"]].to_numpy(), initial=0) or 1))
    page = Drawing(80 + 26 * len(emotions))
    axes = canvas.panels(page, [x] * len(names), (len(emotions) - 0.4, -0.6), left=96, below=54)
    for ax, name in zip(axes, names, strict=True):
        rows = vectors[vectors["dimension"] == name].set_index("emotion").reindex(emotions)
        for side, column, colour, _ in _BARS:
            for place, length in enumerate(rows[column].fillna(0)):
                ax.box((0, length), (place + side, place + side + 0.36), colour)
        across = ("standard deviation of the ratings", ticks(x, 5))
        ax.frame(
            label(name), across, ("", named([*map(label, emotions)])), shared=ax is not axes[0]
        )
    at = axes[0].left
    for *_, colour, text in _BARS:
        at = page.key(at, page.height - 11, text, colour, "bar")
    return page


def pad_space(analysis: Analysis) -> Drawing | None:
    if not set(PAD) <= analysis.counted.scales.keys():
        return None
    page, groups = Drawing(390), canvas.by_emotion(analysis)
    limits = analysis.counted.scales[PAD[0]]
    padded = limits_of(limits, margin=0.04)
    sides = [page.panel((472, top, 626, top + 154), padded, padded) for top in (8, 201)]
    _cube(page, limits)
    for row, (emotion, colour) in enumerate(colours(list(groups)).items()):
        points = groups[emotion][list(PAD)].dropna().to_numpy()
        shown, dots = canvas.some(points), (colour, 2.5 if len(points) > 50 else 4.5, 0.6)
        x, y = _seen(shares(shown, limits))
        page.dots(x, y, *dots)
        for other, ax in enumerate(sides, 1):
            ax.dots(shown[:, 0], shown[:, other], *dots)
        if len(points) >= _LEAST_FOR_A_SHAPE:
            for ring in ellipsoid(points):
                page.line(*_seen(shares(ring, limits)), colour, 0.5, opacity=0.55)
            for other, ax in enumerate(sides, 1):
                outline = _stretched(points[:, [0, other]], _circle())
                outline[(outline < padded[0]) | (outline > padded[1])] = np.nan
                ax.line(outline[:, 0], outline[:, 1], colour, 0.9)
        page.key(632, 14 + 14 * row, label(emotion), colour)
    for other, ax in enumerate(sides, 1):
        ax.frame("", (PAD[0], ticks(limits)), (PAD[other], ticks(limits)))
    return page


def _seen(points: Any) -> tuple[Floats, Floats]:
    """Where points of the unit cube lie on the page."""
    x, y = (_CORNER + np.asarray(points) @ _EDGES).T
    return x, y


def _cube(page: Drawing, limits: Limits) -> None:
    """Its floor and two far walls, with a scale along one near edge in each direction."""
    marks = {shares(value, limits): text for value, text in ticks(limits).items()}
    for wall, level in enumerate((0, 1, 0)):
        square = np.insert([[0, 0], [0, 1], [1, 1], [1, 0], [0, 0]], wall, level, axis=1)
        page.line(*_seen(square), FAINT, fill="#f5f7f9")
        for at in marks:
            for ends in ([[at, 0], [at, 1]], [[0, at], [1, at]]):
                page.line(*_seen(np.insert(ends, wall, level, axis=1)), FAINT)
    starts, outward = ([0, 0, 0], [1, 0, 0], [1, 1, 0]), np.array([[-4, 11], [11, 8], [13, -2]])
    for name, start, edge, out in zip(PAD, starts, np.eye(3), outward, strict=True):
        page.line(*_seen([start, start + edge]), FRAME)
        for at, text in marks.items():
            x, y = np.add(_seen(start + at * edge), out)
            page.text(x, y, text)
        right, down = edge @ _EDGES
        x, y = np.add(_seen(start + edge / 2), 2.4 * out)
        page.text(x, y, name, turn=np.degrees(np.arctan2(down, right)))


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


def rainclouds(analysis: Analysis) -> Drawing | None:
    if not (names := canvas.drawn_dimensions(analysis)):
        return None
    groups, scales = canvas.by_emotion(analysis), analysis.counted.scales
    page, xs = (
        Drawing(94 + 45 * len(groups)),
        [limits_of(scales[name], margin=0.04) for name in names],
    )
    axes = canvas.panels(page, xs, (len(groups) - 0.5, -0.55), left=96, below=36)
    fences = analysis.fences[analysis.fences["applied"].astype(bool)]
    for ax, name in zip(axes, names, strict=True):
        own = fences[fences["dimension"] == name].set_index("emotion").reindex(list(groups))
        for place, (emotion, colour) in enumerate(colours(list(groups)).items()):
            if len(means := groups[emotion][name].dropna().to_numpy()):
                _raincloud(ax, place, means, colour, scales[name])
            for fence in (own.at[emotion, "lower"], own.at[emotion, "upper"]):
                if ax.x[0] <= fence <= ax.x[1]:
                    ax.line(fence, [place - 0.42, place + 0.4], FAULT, 1.3)
        across = ("mean rating of an utterance", ticks(scales[name]))
        ax.frame(label(name), across, ("", named([*map(label, groups)])), shared=ax is not axes[0])
    return page


def _raincloud(ax: Panel, place: int, means: Floats, colour: str, scale: Limits) -> None:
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
        heights = place - 0.42 * np.r_[0, density / density.max(), 0]
        ax.line(np.r_[low, grid, high], heights, fill=colour, opacity=0.55)
    rain = place + 0.29 + canvas.jitter(len(shown), 0.1)
    ax.dots(shown, rain, colour, 1.8 if len(shown) > 50 else 3.5)
    low, middle, high = np.ravel(hinges(np.zeros(len(means), np.intp), means, 1))
    xs = [middle, middle, low, low, high, high, middle, middle, high, low]
    ys = place + np.array([0.03, 0.14, 0.14, 0.03, 0.03, 0.14, 0.14, 0.03, 0.03, 0.03])
    ax.line(xs, ys, DARK)
