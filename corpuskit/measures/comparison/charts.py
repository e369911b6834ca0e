"""Vowel charts: F2 runs to the left and F1 down, as the tongue does."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from corpuskit.measures.comparison.figures import RASTER, dot, legend, panels, some
from corpuskit.measures.vowel_space import corner_vowels, ellipse
from corpuskit.report.figures import MUTED, colours, label

MOST_SPEAKERS = 20

_HERTZ, _LOBANOV = ["f2", "f1"], ["f2_lobanov", "f1_lobanov"]
_MOST_VOWELS, _LEAST_TOKENS = 11, 3


def of_frames(frames: pd.DataFrame, palette: Mapping[str, str], groups: list[str]) -> Figure:
    """Where each emotion's voiced frames lie."""
    figure, axes = panels(len(groups), across=3, height=3.8, sharex=True, sharey=True)
    plane = _plane(frames)
    for ax, group in zip(axes, groups, strict=True):
        own = frames[frames["group"] == group].dropna(subset=plane)
        ax.scatter(*some(own)[plane].to_numpy().T, 3, MUTED, alpha=0.4, **RASTER)
        for emotion, rows in own[own["emotion"].isin(palette)].groupby("emotion"):
            ax.plot(*rows[plane].median(), "o", color=palette[emotion], markersize=5)
            _ellipse(ax, rows[plane], palette[emotion])
        _chart(ax, frames, plane, label(group, 40))
    legend(figure, palette)
    return figure


def of_vowels(tokens: pd.DataFrame, palette: Mapping[str, str]) -> Figure:
    """All of a group's vowels; and by emotion, the outline of those that stand for the rest."""
    figure, (every, outlines) = panels(2, across=2, height=4.4, sharex=True, sharey=True)
    plane = _plane(tokens)
    tokens = tokens.dropna(subset=plane)
    corners = corner_vowels(tokens["item"])
    shown = _commonest(tokens, corners)
    _vowels(every, tokens, plane, colours(shown), ellipses=True)
    _chart(every, tokens, plane, "Vowels")
    marked = corners if len(corners) == 3 else shown[:5]
    for emotion, rows in tokens[tokens["emotion"].isin(palette)].groupby("emotion"):
        each = rows[rows["item"].isin(marked)].groupby("item")[plane]
        _outline(
            outlines,
            each.median()[each.size() >= min(_LEAST_TOKENS, each.size().max())],
            palette[emotion],
        )
    for vowel, point in (
        tokens[tokens["item"].isin(marked)].groupby("item")[plane].median().iterrows()
    ):
        outlines.annotate(label(vowel), point, (8, 8), textcoords="offset points", fontsize=12)
    _chart(outlines, tokens, plane, "By emotion")
    marks = [
        dot(label(one), color=palette[one]) for one in palette if one in tokens["emotion"].array
    ]
    outlines.legend(marks, [f" {mark.get_label()}" for mark in marks], loc="lower right")
    return figure


def of_speakers(tokens: pd.DataFrame) -> Figure:
    """Each speaker's corner vowels, or the commonest, in Hz."""
    corners = corner_vowels(tokens["item"])
    palette = colours(corners if len(corners) == 3 else _commonest(tokens, corners)[:5])
    tokens = tokens[tokens["item"].isin(palette)]
    speakers = list(tokens.groupby("speaker"))[:MOST_SPEAKERS]
    figure, axes = panels(len(speakers), across=5, height=2.1, sharex=True, sharey=True)
    for ax, (speaker, rows) in zip(axes, speakers, strict=True):
        _outline(ax, rows.groupby("item")[_HERTZ].median(), MUTED)
        _vowels(ax, rows, _HERTZ, palette, ellipses=False)
        _chart(
            ax,
            tokens,
            _HERTZ,
            ", ".join([label(speaker, 12), *rows["sex"].dropna()[:1].map(label)]),
        )
    return figure


def _plane(tokens: pd.DataFrame) -> list[str]:
    """Normalised, unless that takes speakers who are not known."""
    return _LOBANOV if tokens["f1_lobanov"].notna().mean() > 0.5 else _HERTZ


def _commonest(tokens: pd.DataFrame, first: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *tokens["item"].value_counts().index]))[:_MOST_VOWELS]


def _vowels(
    ax: Any, tokens: pd.DataFrame, plane: list[str], palette: Mapping[str, str], *, ellipses: bool
) -> None:
    tokens = tokens[tokens["item"].isin(palette)]
    dots = some(tokens)
    tints = list(dots["item"].map(palette))
    ax.scatter(*dots[plane].to_numpy().T, 6, tints, alpha=0.35, **RASTER)
    box = {"boxstyle": "round,pad=0.1", "facecolor": "white", "alpha": 0.7, "linewidth": 0}
    for vowel, rows in tokens.groupby("item"):
        if ellipses:
            _ellipse(ax, rows[plane], palette[vowel])
        look = {"ha": "center", "va": "center", "fontsize": 12, "weight": "bold", "bbox": box}
        ax.annotate(label(vowel), rows[plane].median(), color=palette[vowel], **look)


def _ellipse(ax: Any, points: pd.DataFrame, colour: str) -> None:
    """One standard deviation from the centre."""
    if len(points := points.dropna()) >= _LEAST_TOKENS:
        centre, covariance = ellipse(points.to_numpy())
        variances, directions = np.linalg.eigh(covariance)
        turn = np.linspace(0, 2 * np.pi, 65)
        ring = directions * np.sqrt(variances.clip(0)) @ [np.cos(turn), np.sin(turn)]
        ax.plot(*(ring + centre[:, None]), color=colour, linewidth=1.2)


def _outline(ax: Any, points: pd.DataFrame, colour: str) -> None:
    around = (points - points.mean()).to_numpy()
    ring = points.to_numpy()[np.arctan2(*around.T).argsort()]
    ax.plot(*np.concatenate([ring, ring[:1]]).T, "o-", color=colour, linewidth=1.2, markersize=3)


def _chart(ax: Any, tokens: pd.DataFrame, plane: list[str], title: str) -> None:
    """The few tokens with a formant that was missed do not set the scale."""
    high, low = tokens[plane].quantile([0.98, 0.005]).to_numpy()
    margin = 0.15 * (high - low) + 0.01 * abs(high)
    x, y = zip(high + margin, low - margin, strict=True)
    unit = "Hz" if plane == _HERTZ else "Lobanov"
    ax.set(title=title, xlim=x, ylim=y, xlabel=f"F2 ({unit})", ylabel=f"F1 ({unit})")
    ax.label_outer()
