"""One channel of a recording that is too long to hold."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from corpuskit.signals.sound import FRAME_S, Sound

__all__ = ["Source", "Track", "loud_pieces", "loudest"]

_MOST_PIECES = 12
_LOOKED_AT_S = 60


class Track:
    """Gives parts of itself as a ``Sound`` does, and reads only those."""

    def __init__(
        self, read: Callable[[slice], NDArray[np.float32]], frames: int, rate: float
    ) -> None:
        self._read = read
        self.rate = rate
        self.duration = frames / rate

    def between(self, start: float, stop: float) -> tuple[Sound, float]:
        """A part, and the exact time at which it starts."""
        first = max(0, round(start * self.rate))
        last = max(first, round(stop * self.rate))
        return Sound(self._read(slice(first, last)), self.rate), first / self.rate


Source: TypeAlias = Sound | Track


def loudest(sound: Sound, length_s: float) -> tuple[Sound, float, float]:
    """The stretch of that length with the most energy, its start, and that energy."""
    hop_s = FRAME_S / 2
    width = int(length_s / hop_s) - 2
    total = np.cumsum(sound.loudness, dtype=np.float64)
    if len(total) <= width:
        return sound, 0.0, float(total.max(initial=0))
    energy = total[width:] - total[:-width]
    start = int(energy.argmax()) * hop_s
    part, origin = sound.between(start, start + length_s)
    return Sound(part.samples.copy(), part.rate), origin, float(energy.max())


def loud_pieces(source: Source, length_s: float) -> list[tuple[Sound, float]]:
    """A loud stretch of each of up to twelve equal parts, with its start. Loudest first."""
    count = max(1, min(_MOST_PIECES, int(source.duration / length_s)))
    step, found = source.duration / count, []
    for i in range(count):
        # A long part is sampled: the first at its start, the last at its end.
        start = i * step + max(0, step - _LOOKED_AT_S) * i / max(1, count - 1)
        part, origin = source.between(start, start + min(step, _LOOKED_AT_S))
        piece, at, energy = loudest(part, length_s)
        found.append((energy, piece, origin + at))
    return [(piece, start) for _, piece, start in sorted(found, key=lambda one: -one[0])]
