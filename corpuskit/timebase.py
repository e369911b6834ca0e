"""Time: seconds from an utterance's first microphone sample, in half-open intervals.

The one rounding rule: ``[start, stop)`` holds the samples whose own time lies inside it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

__all__ = ["Clock", "sample_at"]

# In samples. 1.1 * 48000 is 52800.00000000001 in floating point, and must not become 52801.
_SLACK = 1e-6


def sample_at(seconds: float | NDArray[np.float64], rate: float) -> NDArray[np.int64]:
    """Index of the first sample at or after a time, which is also the count before that time."""
    return np.ceil(np.multiply(seconds, rate) - _SLACK).astype(np.int64)


@dataclass(frozen=True)
class Clock:
    """A device's clock: microphone time ``t`` is ``t * (1 + drift) + offset`` on the device."""

    rate: float
    offset: float = 0.0
    drift: float = 0.0

    def times(self, first: int, stop: int) -> NDArray[np.float64]:
        """Microphone times of the samples ``first`` up to ``stop``."""
        return (np.arange(first, stop) / self.rate - self.offset) / (1 + self.drift)

    def time(self, index: int) -> float:
        """Microphone time of one sample."""
        return float(self.times(index, index + 1)[0])

    def cut(self, start: float, stop: float, within: range) -> range:
        """The samples of ``within`` whose microphone times lie in ``[start, stop)``."""
        bounds = np.clip([start, stop], self.time(within.start), self.time(within.stop))
        first, last = sample_at(bounds * (1 + self.drift) + self.offset, self.rate).tolist()
        return range(first, max(first, last))
