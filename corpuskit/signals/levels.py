"""Level and clipping of one channel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

__all__ = ["Levels", "levels"]

_NEAR_FULL_SCALE = 0.85


@dataclass(frozen=True)
class Levels:
    """Extremes of a channel, where full scale is 1."""

    low: float
    high: float
    clipped: float
    """Share of the samples that sit on a rail."""

    @property
    def peak_db(self) -> float:
        """Half the swing, so that an offset does not count as sound. At least -200."""
        return float(20 * np.log10(max((self.high - self.low) / 2, 1e-10)))


def levels(samples: NDArray[np.float32]) -> Levels:
    """Measure a channel. Clipping is found even if the file was turned down afterwards."""
    low, high = float(samples.min()), float(samples.max())
    if low == high:
        return Levels(low, high, 0.0)
    margin = (high - low) / 2000
    top, bottom = (
        np.count_nonzero(samples >= high - margin),
        np.count_nonzero(samples <= low + margin),
    )
    # One flat side, far from full scale, is silence or an EGG's open phase.
    at_full_scale = top * (high > _NEAR_FULL_SCALE) + bottom * (low < -_NEAR_FULL_SCALE)
    return Levels(low, high, float(max(at_full_scale, 2 * min(top, bottom)) / len(samples)))
