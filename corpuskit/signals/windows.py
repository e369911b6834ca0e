"""Overlapping windows of a signal, without a copy."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

__all__ = ["windows"]


def windows(values: NDArray[np.float32], size: int) -> NDArray[np.float32]:
    """``sliding_window_view`` of a contiguous array, without the checks that slow short clips."""
    shape = (len(values) - size + 1, size)
    return np.ndarray(shape, values.dtype, values, strides=values.strides * 2)
