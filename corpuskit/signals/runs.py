"""Runs of consecutive frames."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

__all__ = ["longest_run", "runs"]


def runs(holds: NDArray[np.bool_]) -> list[range]:
    """Every stretch of True."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).reshape(-1, 2)
    return [range(start, stop) for start, stop in edges.tolist()]


def longest_run(holds: NDArray[np.bool_]) -> range:
    """The first of the longest stretches of True. Empty if there is none."""
    breaks = np.concatenate([[-1], np.flatnonzero(~holds), [len(holds)]])
    at = int(np.diff(breaks).argmax())
    return range(breaks[at] + 1, breaks[at + 1])
