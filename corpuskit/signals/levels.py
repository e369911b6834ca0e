"""Level and clipping of one channel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

__all__ = ["Levels", "levels"]

_NEAR_FULL_SCALE = 0.85
_ENOUGH_SAMPLES = 6000
# A sine spends 13% of its time within 2% of its peaks.
_OF_A_PURE_TONE = 0.15


@dataclass(frozen=True)
class Levels:
    """Of some thousands of a channel's samples, evenly spaced. Full scale is 1."""

    low: float
    high: float
    clipped: float
    """Share of the samples that sit on a rail."""

    @property
    def peak_db(self) -> float:
        """Half the swing, so that an offset does not count as sound. At least -200."""
        return float(20 * np.log10(max((self.high - self.low) / 2, 1e-10)))


def levels(samples: NDArray[np.float32]) -> Levels:
    """Measure a channel. Clipping is found even if the file was turned down or filtered later."""
    ordered = np.sort(samples[:: len(samples) // _ENOUGH_SAMPLES | 1])
    low, high = ordered[[0, -1]].tolist()
    # Not the extremes, which a click or a filter's ringing would set.
    bottom, top = ordered[[len(ordered) // 200, -1 - len(ordered) // 200]].tolist()
    if top - bottom <= (high - low) / 4:
        return Levels(low, high, 0.0)
    margins = (top - bottom) * np.array([-1 / 2000, 1 / 2000, -1 / 100, 1 / 100], np.float32)
    below = ordered.searchsorted(np.array([[bottom], [top]], np.float32) + margins) / len(ordered)
    on, near = np.diff(below)[:, ::2].T
    # One flat side, far from full scale, is silence or an EGG's open phase.
    exact = max(2 * on.min(), on @ (np.array([-bottom, top]) > _NEAR_FULL_SCALE))
    smeared = 2 * near.min() if 2 * near.min() > _OF_A_PURE_TONE else 0
    return Levels(low, high, float(max(exact, smeared)))
