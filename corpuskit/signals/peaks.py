"""Peaks between samples."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["vertex"]


def vertex(values: NDArray[Any], peaks: NDArray[np.intp]) -> NDArray[np.float64]:
    """Where each peak is, by a parabola through it and its neighbours: within half a sample."""
    before, top, after = values[peaks - 1], values[peaks], values[peaks + 1]
    bend = np.maximum(2 * top - before - after, np.abs(after - before) + 1e-30)
    return np.asarray(peaks + (after - before) / (2 * bend), np.float64)
