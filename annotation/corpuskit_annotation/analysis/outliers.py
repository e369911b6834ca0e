"""How often each rater is outside the fences (Eq. 1 of the paper), and how often to expect it."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import ndtr

from corpuskit_annotation.analysis.fences import Clipping, beyond
from corpuskit_annotation.reading.values import Scale
from corpuskit_annotation.statistics.panel import Floats, Mask, ratio, sums

RATE_COLUMNS = ["outliers", "ratings", "rate", "expected"]

_MOST_LEVELS = 400
_ROUNDS = 60


def outlier_rates(one: Clipping, raters: pd.Index, expected: Floats) -> pd.DataFrame:
    """By rater and emotion. ``expected`` is ``honest_rates``."""
    known = one.emotion >= 0
    outliers = pd.Series(one.outlier[known]).groupby([one.panel.rater[known], one.emotion[known]])
    table = outliers.agg(outliers="sum", ratings="size", rate="mean")
    rater, emotion = (table.index.get_level_values(level) for level in (0, 1))
    index = pd.MultiIndex.from_arrays([raters[rater], one.fences.index[emotion]])
    return table.assign(expected=expected[emotion]).set_axis(index)


def pooled(rates: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Rates over several emotions or dimensions, in which every rating counts alike."""
    counts = rates.assign(expected=rates["expected"] * rates["ratings"])
    total = counts.groupby(by, sort=False)[["outliers", "ratings", "expected"]].sum()
    shares = {"rate": total["outliers"], "expected": total["expected"]}
    return total.assign(**{k: v / total["ratings"] for k, v in shares.items()})[RATE_COLUMNS]


def honest_rates(one: Clipping, trusted: Mask, scale: Scale) -> Floats:
    """By emotion, the rate of a rater whose only fault is ordinary noise.

    Such a rater's answers are a normal variable, rounded to the scale and cut off at its ends,
    with the mean and variance that the ``trusted`` raters' answers have.
    """
    count, known = len(one.fences), one.emotion >= 0
    kept = known & trusted[one.panel.rater]
    # An emotion that no trusted rater rated has to go by the others.
    kept |= known & (np.r_[sums(one.emotion[kept], None, count), 0][one.emotion] == 0)
    emotion, values = one.emotion[kept], one.panel.value[kept]
    size = sums(emotion, None, count)
    mean = ratio(sums(emotion, values, count), size)
    variance = ratio(sums(emotion, (values - mean[emotion]) ** 2, count), size)
    levels = _levels(one.panel.value, scale)
    edges, width = np.r_[-np.inf, (levels[1:] + levels[:-1]) / 2, np.inf], scale[1] - scale[0]
    centre, spread = mean, np.sqrt(variance) + 0.01 * width
    for _ in range(_ROUNDS):
        shares = np.diff(ndtr((edges - centre[:, None]) / spread[:, None]))
        got = shares @ levels
        got_variance = np.maximum(shares @ levels**2 - got**2, 1e-12)
        step = np.clip((variance / got_variance) ** 0.25, 0.8, 1.25)
        centre, spread = centre + mean - got, np.clip(spread * step, 1e-3 * width, 3 * width)
    lower, upper = (limit[:-1, None] for limit in one.limits)
    return np.asarray((shares * beyond(levels, lower, upper)).sum(axis=1))


def _levels(values: Floats, scale: Scale) -> Floats:
    """The answers that can be given: the scale's own steps, or for a slider a fine grid."""
    low, high = scale
    used = pd.unique(values) - low
    for step in (10, 5, 1, 0.5, 0.25, 0.1):
        steps = (high - low) / step
        if min(2, high - low) <= steps <= _MOST_LEVELS and np.allclose(
            used / step, np.round(used / step)
        ):
            return np.linspace(low, high, round(steps) + 1)
    return np.linspace(low, high, _MOST_LEVELS + 1)
