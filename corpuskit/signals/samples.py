"""Stored samples as floating point."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

__all__ = ["to_float"]


def to_float(samples: NDArray[Any]) -> NDArray[np.float32]:
    """A contiguous float32 copy in which full scale is 1."""
    scaled = samples.astype(np.float32, order="C")
    if samples.dtype.kind == "i":
        scaled *= np.float32(-1 / np.iinfo(samples.dtype).min)
    return scaled
