"""What the report's figures share."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from corpuskit.report.drawing import WIDTH, Drawing, Limits, Panel
from corpuskit_annotation.analysis.run import UNLABELLED, Analysis
from corpuskit_annotation.reading.headings import LISTENING

MOST_POINTS = 600
"""For each emotion. More would only hide each other."""

_MOST_EMOTIONS = 12
_MOST_PANELS = 4
_WIDEST, _GAP = 400, 18


def panels(
    page: Drawing, xs: Sequence[Limits], y: Limits, *, left: float, below: float
) -> list[Panel]:
    """Side by side, one for each of ``xs``."""
    step = min(_WIDEST, (WIDTH - left + _GAP - 10) / len(xs))
    return [
        page.panel((left + i * step, 22, left + (i + 1) * step - _GAP, page.height - below), x, y)
        for i, x in enumerate(xs)
    ]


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
