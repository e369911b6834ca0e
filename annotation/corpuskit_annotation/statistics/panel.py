"""The ratings of one dimension, in the form that every statistic takes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Codes: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

TOLERANCE = 1e-9
"""A fence or limit that is a whole number in theory is a hair off it in floating point."""


def sums(groups: Codes, values: NDArray[Any] | None = None, size: int = 0) -> Floats:
    """The sum of the values in each group; without values, the group's size."""
    return np.bincount(groups, values, size).astype(np.float64)


def ratio(top: Any, bottom: Any) -> Any:
    """The quotient, with NaN where ``bottom`` is not above zero."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Panel:
    """One entry a rating, so a sparse design costs no more than its ratings."""

    item: Codes
    rater: Codes
    value: Floats
    """For a category, its number."""
    items: int
    raters: int

    def where(self, kept: Mask) -> Panel:
        return Panel(self.item[kept], self.rater[kept], self.value[kept], self.items, self.raters)

    def by_item(self, values: NDArray[Any] | None = None) -> Floats:
        return sums(self.item, values, self.items)

    def by_rater(self, values: NDArray[Any] | None = None) -> Floats:
        return sums(self.rater, values, self.raters)

    def item_means(self, values: NDArray[Any]) -> Floats:
        return np.asarray(ratio(self.by_item(values), self.counts))

    def rater_means(self, values: NDArray[Any]) -> Floats:
        return np.asarray(ratio(self.by_rater(values), self.by_rater()))

    @cached_property
    def counts(self) -> Floats:
        """The number of ratings of each item."""
        return self.by_item()

    @property
    def size(self) -> tuple[int, int]:
        """How many items, and how many raters, have a rating."""
        return int(np.count_nonzero(self.counts)), int(np.count_nonzero(self.by_rater()))

    @cached_property
    def paired(self) -> Panel:
        """The ratings that have another of the same item to be compared with."""
        return self.where(self.counts[self.item] > 1)

    def others(self, values: NDArray[Any]) -> Floats:
        """For each rating, the mean over the item's other ratings."""
        total = self.by_item(values)[self.item]
        return np.asarray(ratio(total - values, self.counts[self.item] - 1))
