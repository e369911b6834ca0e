"""Boxplot fences for each emotion, and the ratings clipped to them (section 3.4 of the paper)."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from corpuskit_annotation.statistics.panel import TOLERANCE, Codes, Floats, Mask, Panel, sums

FENCE_COLUMNS = ["utterances", "ratings", "q1", "median", "q3", "iqr", "lower", "upper", "applied"]
VECTOR_COLUMNS = ["ratings", "mean", "sd", "mean_clipped", "sd_clipped", "share_clipped"]


@dataclass(frozen=True)
class Clipping:
    """One dimension's fences, and what they do to each rating."""

    panel: Panel
    emotion: Codes
    """For each rating, its row of ``fences``; -1 if it has no emotion."""
    fences: pd.DataFrame

    @cached_property
    def limits(self) -> tuple[Floats, Floats]:
        """By row of ``fences``, and last for no emotion. Infinite where nothing is clipped."""
        fences = self.fences
        lower = np.r_[fences["lower"].where(fences["applied"], -np.inf), -np.inf]
        return lower, np.r_[fences["upper"].where(fences["applied"], np.inf), np.inf]

    @cached_property
    def outlier(self) -> Mask:
        lower, upper = (limit[self.emotion] for limit in self.limits)
        return beyond(self.panel.value, lower, upper)

    @cached_property
    def clipped(self) -> Floats:
        inside = np.clip(self.panel.value, *(limit[self.emotion] for limit in self.limits))
        return np.where(self.outlier, inside, self.panel.value)


def beyond(values: Floats, lower: Floats, upper: Floats) -> Mask:
    return (values < lower - TOLERANCE) | (values > upper + TOLERANCE)


def clipping(panel: Panel, emotions: pd.Categorical, *, pooled: bool) -> Clipping:
    """``emotions`` has one for each item. Where the IQR is 0, the fences are not applied."""
    of_item, count = emotions.codes.astype(np.intp), len(emotions.categories)
    of_rating = of_item[panel.item]
    rated = (panel.counts > 0) & (of_item >= 0)
    if pooled:
        classes, values = of_rating[of_rating >= 0], panel.value[of_rating >= 0]
    else:
        classes, values = of_item[rated], panel.item_means(panel.value)[rated]
    q1, median, q3 = hinges(classes, values, count)
    iqr = np.where(q3 - q1 < TOLERANCE, 0, q3 - q1)
    sizes = (
        sums(of_item[rated], weights, count).astype(int) for weights in (None, panel.counts[rated])
    )
    columns = (*sizes, q1, median, q3, iqr, q1 - 1.5 * iqr, q3 + 1.5 * iqr, iqr > 0)
    index = emotions.categories.rename("emotion")
    return Clipping(
        panel, of_rating, pd.DataFrame(dict(zip(FENCE_COLUMNS, columns, strict=True)), index)
    )


def hinges(groups: Codes, values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Tukey's lower hinge, the median and the upper hinge of each group. NaN for an empty one."""
    ordered = np.r_[values[np.lexsort((values, groups))], np.nan]
    size = np.bincount(groups, minlength=count)
    start, half = np.cumsum(size) - size, (size + 1) // 2

    def middle(first: Codes, length: Codes) -> Floats:
        both = ordered[first + (length - 1) // 2] + ordered[first + length // 2]
        return np.where(size > 0, both / 2, np.nan)

    return middle(start, half), middle(start, size), middle(start + size - half, half)


def vectors(one: Clipping) -> pd.DataFrame:
    """By emotion: the ratings' mean and deviation before clipping, and after it (Table 8)."""
    ratings = pd.DataFrame({"raw": one.panel.value, "clipped": one.clipped, "out": one.outlier})
    table = ratings.groupby(one.emotion).agg(
        ratings=("raw", "size"),
        mean=("raw", "mean"),
        sd=("raw", "std"),
        mean_clipped=("clipped", "mean"),
        sd_clipped=("clipped", "std"),
        share_clipped=("out", "mean"),
    )
    table = table[table.index >= 0]
    return table.set_axis(one.fences.index[table.index])
