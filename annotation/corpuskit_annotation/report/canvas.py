"""What the report's figures share."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from corpuskit_annotation.analysis.run import UNLABELLED, Analysis
from corpuskit_annotation.reading.headings import LISTENING

WIDTH = 10.4
MOST_POINTS = 600
"""For each emotion. More would only hide each other."""
RASTER: Any = {"rasterized": True, "zorder": 1.5}
"""For clouds of dots. On a level of their own, all of them become one image."""

_MOST_EMOTIONS = 12
_MOST_PANELS = 4


def panels(
    count: int, height: float, *, left: float, bottom: float, **shared: Any
) -> tuple[Figure, Any]:
    """Axes side by side. Margins are in inches, and fixed: a layout engine would draw twice."""
    figure = Figure(figsize=(WIDTH, height), constrained_layout=False)
    right = min(0.99, (left + 5.5 * count) / WIDTH)
    margins = {
        "left": left / WIDTH,
        "right": right,
        "top": 1 - 0.3 / height,
        "bottom": bottom / height,
    }
    axes = figure.subplots(
        1, count, squeeze=False, gridspec_kw=margins | {"wspace": 0.08}, **shared
    )
    return figure, axes[0]


def drawn_dimensions(analysis: Analysis) -> list[str]:
    return [name for name in analysis.counted.scales if name not in LISTENING][:_MOST_PANELS]


def by_emotion(analysis: Analysis) -> dict[str, pd.DataFrame]:
    """The labels of the commonest emotions."""
    emotions = analysis.labels["emotion"].astype("str").fillna(UNLABELLED)
    common = sorted(emotions.value_counts().index[:_MOST_EMOTIONS])
    return {name: analysis.labels[emotions == name] for name in common}


def some(values: np.ndarray) -> np.ndarray:
    """At most ``MOST_POINTS`` rows, the same ones each time."""
    return values[np.random.default_rng(0).permutation(len(values))[:MOST_POINTS]]


def jitter(count: int, width: float) -> np.ndarray:
    return np.random.default_rng(0).uniform(-width, width, count)
