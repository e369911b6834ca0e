"""The period of an EGG's slope at 8 kHz, in frames 10 ms apart."""

from __future__ import annotations

from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.peaks import vertex
from corpuskit.signals.windows import windows

__all__ = ["HOP", "MARGIN", "RATE", "averaged", "periods"]

Array = NDArray[np.float32]
Indices = NDArray[np.intp]

RATE, HOP = 8000, 80
MARGIN = 5 * HOP
"""Samples of padding at each end, so that nothing has to look out for the ends."""

# The slope has nothing above 2 kHz, so frames of 40 ms take every other sample.
_WINDOW, _FFT, _BINS = 160, 240, 96
_SHORTEST, _LONGEST = 7, 125
_BLOCK_FRAMES = 512
_NEARLY_BEST = 0.8
_NEIGHBOURS = (0.9, 0.6)
_TINY = np.float32(1e-30)


def periods(slope: Array) -> tuple[Array, Array]:
    """For the frame centred on each ``HOP``-th sample: its period, and the correlation there."""
    halved = np.zeros(len(slope) // 2 + _FFT + HOP // 2, np.float32)
    halved[_FFT // 2 :][: len(slope) // 2] = slope[::2]
    frames = windows(halved, _FFT)[::HOP]
    own = np.empty((len(frames), _LONGEST + 1), np.float32)
    window, cosines = _transform()
    for start in range(0, len(frames), _BLOCK_FRAMES):
        part = slice(start, start + _BLOCK_FRAMES)
        power = np.abs(scipy.fft.rfft(frames[part] * window)[:, : len(cosines)]) ** 2
        own[part] = power / (np.einsum("ij->i", power)[:, None] + _TINY) @ cosines
    # Windows are 20 ms apart, and each frame mixes the nearest: only a voice holds its period.
    lagged = np.empty((len(slope) // HOP + 1, _LONGEST + 1), np.float32)
    between = (own[:-1] + own[1:]) / 2
    own[1:-1] = (2 * own[1:-1] + between[:-1] + between[1:]) / 4
    lagged[::2], lagged[1::2] = own[: (len(lagged) + 1) // 2], between[: len(lagged) // 2]
    inner = lagged[:, _SHORTEST:-1]
    peaks = inner * (
        (inner > lagged[:, _SHORTEST - 1 : -2]) & (inner >= lagged[:, _SHORTEST + 1 :])
    )
    first = (peaks >= _NEARLY_BEST * peaks.max(axis=1, keepdims=True)).argmax(axis=1)
    rows = np.arange(len(first))
    origins = rows * (_LONGEST + 1)
    period = vertex(lagged.ravel(), origins + first + _SHORTEST) - origins
    return period.astype(np.float32), peaks[rows, first]


@cache
def _transform() -> tuple[Array, Array]:
    """A Hann window; and (bin, lag), from power to a correlation that is 1 if it is periodic."""
    fine = np.hanning(2 * _WINDOW)
    overlap = np.correlate(fine, fine, "full")[2 * _WINDOW - 1 :][: _LONGEST + 1]
    cosines = np.cos(np.outer(np.arange(_BINS), np.arange(_LONGEST + 1)) * np.pi / _FFT)
    window = np.pad(fine[::2], (_FFT - _WINDOW) // 2)
    return window.astype(np.float32), (cosines * overlap[0] / overlap).astype(np.float32)


def averaged(slope: Array, period: Array, frames: Indices) -> Array:
    """With those frames averaged over five periods, which keeps the voice and weakens noise."""
    if not len(frames):
        return slope
    blocks, starts = windows(slope, HOP), frames * HOP - HOP // 2
    total = blocks[starts]
    for count, weight in enumerate(_NEIGHBOURS, 1):
        shift = np.rint(count * period[frames]).astype(np.intp)
        total += weight * (blocks[starts - shift] + blocks[starts + shift])
    result = slope.copy()
    result[HOP // 2 : -HOP // 2].reshape(-1, HOP)[frames - 1] = total / (1 + 2 * sum(_NEIGHBOURS))
    return result
