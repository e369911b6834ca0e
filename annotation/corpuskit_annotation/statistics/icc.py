"""The six intraclass correlations of Shrout and Fleiss (1979), with their F-based intervals."""

from __future__ import annotations

import numpy as np
from scipy.special import fdtri

from corpuskit_annotation.statistics.agreement import Estimate
from corpuskit_annotation.statistics.panel import Floats, Panel

LEAST_COMPLETE = 0.5
"""The share of items that every rater must have rated, for the two-way forms."""


def intraclass(panel: Panel) -> dict[str, Estimate]:
    """The forms that the design allows, as ``icc_1_1`` to ``icc_3_k``."""
    panel = panel.paired
    items, raters = panel.size
    complete = panel.where(panel.counts[panel.item] == raters)
    found: dict[str, Estimate] = {}
    # Raters who agree exactly leave no error variance: F is infinite, and the ICC is 1.
    with np.errstate(all="ignore"):
        if items > 1:
            found |= _one_way(panel)
        if complete.size[0] >= max(2, LEAST_COMPLETE * items):
            found |= _two_way(complete)
    return {name: found[name] for name in sorted(found) if np.isfinite(found[name].value)}


def _one_way(panel: Panel) -> dict[str, Estimate]:
    """With unequal numbers of ratings, k is the usual weighted mean of them."""
    counts, total = panel.counts[panel.counts > 0], len(panel.value)
    n, means = len(counts), panel.item_means(panel.value)[panel.item]
    between = ((means - panel.value.mean()) ** 2).sum() / (n - 1)
    within = ((panel.value - means) ** 2).sum() / (total - n)
    k = (total - (counts**2).sum() / total) / (n - 1)
    return _forms(1, _from_f(between / within, n - 1, total - n, k), k, panel)


def _two_way(panel: Panel) -> dict[str, Estimate]:
    n, k = panel.size
    values = panel.value - panel.value.mean()
    of_item, of_rater = panel.item_means(values)[panel.item], panel.rater_means(values)[panel.rater]
    items, raters = (of_item**2).sum() / (n - 1), (of_rater**2).sum() / (k - 1)
    freedom = (n - 1) * (k - 1)
    error = ((values - of_item - of_rater) ** 2).sum() / freedom

    def absolute(between: Floats) -> Floats:
        return np.asarray(
            (between - error) / (between + (k - 1) * error + k * (raters - error) / n)
        )

    # Satterthwaite's degrees of freedom, as in McGraw and Wong (1996).
    icc = absolute(items)
    a, b = k * icc * raters, (n * (1 + (k - 1) * icc) - k * icc) * error
    blend = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / freedom)
    return {
        **_forms(2, absolute(_with_limits(items, n - 1, blend)), k, panel),
        **_forms(3, _from_f(items / error, n - 1, freedom, k), k, panel),
    }


def _with_limits(f: float, top: float, bottom: float) -> Floats:
    return np.array([f, f / fdtri(top, bottom, 0.975), f * fdtri(bottom, top, 0.975)])


def _from_f(f: float, top: float, bottom: float, k: float) -> Floats:
    return 1 - k / (_with_limits(f, top, bottom) + k - 1)


def _forms(model: int, single: Floats, k: float, panel: Panel) -> dict[str, Estimate]:
    """For one rating, and by the Spearman-Brown formula for the mean of k."""
    mean = k * single / np.maximum(1 + (k - 1) * single, 0)
    return {
        f"icc_{model}_{name}": Estimate(value, lower, upper, *panel.size)
        for name, (value, lower, upper) in (("1", single), ("k", mean))
    }
