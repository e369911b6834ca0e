"""Krippendorff's alpha and Fleiss's kappa, with jackknife intervals.

Both compare the distances between ratings of one item with those between all ratings. Those are
sums, so the value without any one item or rater follows by subtraction, for all of them at once.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from corpuskit_annotation.statistics.panel import TOLERANCE, Codes, Floats, Panel, ratio, sums

Distances = Callable[[Floats, Codes], Floats]
"""For each value, the sum of its squared distances to the values of its own group."""

_MOST_RATIO_CELLS = 30_000_000


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% confidence interval, and what it rests on."""

    value: float
    lower: float
    upper: float
    items: int
    raters: int


def _interval(values: Floats, groups: Codes) -> Floats:
    size = sums(groups)[groups]
    squares = (values - sums(groups, values)[groups] / size) ** 2
    return np.asarray(size * squares + sums(groups, squares)[groups])


def _nominal(values: Floats, groups: Codes) -> Floats:
    codes, levels = pd.factorize(values)
    alike, _ = pd.factorize(groups * len(levels) + codes)
    return np.asarray(sums(groups)[groups] - sums(alike)[alike])


def _ratio(values: Floats, groups: Codes) -> Floats:
    codes, levels = pd.factorize(values)
    between = np.nan_to_num(ratio(levels[:, None] - levels, levels[:, None] + levels)) ** 2
    counts = sums(groups * len(levels) + codes, None, (groups.max() + 1) * len(levels))
    return np.asarray((counts.reshape(-1, len(levels)) @ between)[groups, codes])


LEVELS: dict[str, Distances] = {
    "interval": _interval,
    "ordinal": _interval,
    "nominal": _nominal,
    "ratio": _ratio,
}


def allows_ratio(panel: Panel) -> bool:
    """A ratio needs no negative values, and a table of the distinct ones that fits in memory."""
    levels = len(pd.unique(panel.value))
    cells = levels * max(levels, panel.items, panel.raters)
    return bool((panel.value >= 0).all()) and cells <= _MOST_RATIO_CELLS


class Agreement:
    """The sums behind both coefficients, at one level of measurement."""

    def __init__(self, panel: Panel, level: str) -> None:
        self._panel = panel.paired
        self._distances = LEVELS[level]
        values = self._panel.value
        # The ordinal distance of two values is the difference of their mid-ranks.
        self._values = pd.Series(values).rank().to_numpy() if level == "ordinal" else values
        self.defined = len(values) > 0 and bool(np.ptp(values))

    @cached_property
    def within(self) -> Floats:
        """For each paired rating, its distances to the other ratings of its item."""
        return self._distances(self._values, self._panel.item)

    @cached_property
    def _overall(self) -> Floats:
        return self._distances(self._values, np.zeros_like(self._panel.item))

    def alpha(self) -> Estimate:
        """Krippendorff's alpha."""
        observed, expected, size = self._without_items(ratio(1, self._panel.counts - 1))
        return self._jackknife(observed * (size - 1) / expected)

    def kappa(self) -> Estimate:
        """Fleiss's kappa. Items count alike, however many ratings each has."""
        counts = self._panel.counts
        observed, expected, size = self._without_items(ratio(1, counts * (counts - 1)))
        items = np.r_[len(size) - 1, np.full(len(size) - 1, len(size) - 2)]
        return self._jackknife(ratio(observed, items) * size**2 / expected)

    def _without_items(self, weight: Floats) -> tuple[Floats, Floats, Floats]:
        """Distances within items and overall, and the ratings: of all, then without each item."""
        panel, rated = self._panel, self._panel.counts > 0
        own = panel.by_item(self.within)[rated]
        lost = 2 * panel.by_item(self._overall)[rated] - own
        weighted, total = own * weight[rated], self._overall.sum()
        expected = total - np.r_[0, lost]
        return (
            weighted.sum() - np.r_[0, weighted],
            np.where(expected > TOLERANCE * total, expected, np.nan),
            len(panel.value) - np.r_[0, panel.counts[rated]],
        )

    def _jackknife(self, disagreement: Floats) -> Estimate:
        """On the log of the variance ratio, where the estimate is near normal (Fisher's z)."""
        count, raters = self._panel.size
        size = len(self._panel.value) / count
        with np.errstate(all="ignore"):
            z = np.log(size / disagreement - size + 1)
            half = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * np.var(z[1:]))
            lower, upper = 1 - size / (np.exp([z[0] - half, z[0] + half]) + size - 1)
        return Estimate(1 - disagreement[0], lower, upper, count, raters)

    def alpha_without_raters(self) -> Floats:
        """For each rater, alpha of the other raters. Not for ordinal data, whose ranks move."""
        panel, values = self._panel, self._values
        size, own = panel.counts[panel.item], panel.by_item(self.within)[panel.item]
        change = np.nan_to_num(ratio(own - 2 * self.within, size - 2)) - own / (size - 1)
        observed = (self.within / (size - 1)).sum() + panel.by_rater(change)
        # An item's last rating has nothing to be compared with, and leaves with its partner.
        places, pairs = np.arange(len(values)), np.flatnonzero(size == 2)
        partners = panel.by_item(places)[panel.item[pairs]].astype(np.intp) - pairs
        gone, by = np.r_[places, partners], np.r_[panel.rater, panel.rater[pairs]]
        lost = sums(by, 2 * self._overall[gone] - self._distances(values[gone], by), panel.raters)
        total, left = self._overall.sum(), len(values) - sums(by, None, panel.raters)
        expected = np.where(total - lost > TOLERANCE * total, total - lost, np.nan)
        return np.asarray(1 - observed * (left - 1) / expected)
