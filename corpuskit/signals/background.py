"""What the closures of an EGG must stand out from: noise, hum and louder closures, every 10 ms."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.periodicity import HOP, MARGIN, RATE, Array

__all__ = ["APERIODIC", "ASYMMETRY", "EDGE", "Background", "background", "concordance"]

Mask = NDArray[np.bool_]

APERIODIC = 0.5
"""The correlation that noise can reach."""
ASYMMETRY = 1.7
"""The folds close at least this much faster than they open. Noise rises as it falls."""
EDGE = MARGIN // HOP

# Of a converter's step.
_DEAD = 0.01
_CLEAR_OF_NOISE = 20
_NOISE_SPREAD = 6
_PAUSE_FRAMES = 150
_OF_LOUDEST = 0.02
# The peaks of white noise in the slope, over the median of the detail that the slope leaves out.
_HISS = 0.5
# Mains of 50 and of 60 Hz both repeat after a tenth of a second. A voice does not.
_MAINS_FRAMES = RATE // 10 // HOP


@dataclass(frozen=True)
class Background:
    period: Array
    correlation: Array
    least: Array
    """No lower peak is a closure."""
    noise: NDArray[np.float64]
    """How high the peaks are in the nearest pauses."""
    hiss: float
    """How high those of white noise are, which needs no pause to tell."""
    noisy: Mask


def background(
    egg: Array, slope: Array, quick: Array, period: Array, correlation: Array, step: float
) -> Background:
    """``quick`` is the slope without its trend."""
    starts = np.arange(0, len(quick), HOP)
    rise, fall = np.maximum.reduceat(quick, starts), -np.minimum.reduceat(quick, starts)
    level = _widened(rise, 2)
    wider = _widened(level, 3)
    even = wider <= ASYMMETRY * _widened(fall, 5)
    # Padding, a gate or a converter at its limit leaves no noise, and says nothing of the rest.
    live = level > step * _DEAD
    live[:EDGE] = live[-EDGE:] = False
    even &= live
    noise = np.zeros(len(starts))
    if len(pauses := np.flatnonzero(even & (correlation < APERIODIC))) >= EDGE:
        parts = np.array_split(pauses, len(pauses) // _PAUSE_FRAMES + 1)
        # A slow, irregular voice can pass for a pause, but it is quiet between its closures.
        most = _NOISE_SPREAD * _quantile(fall[live], 0.15)
        typical = [min(_quantile(fall[part], 0.5), most) for part in parts]
        noise = np.interp(np.arange(len(starts)), [part[len(part) // 2] for part in parts], typical)
    hum = _hum(slope, quick, level, live, even & (correlation > APERIODIC))
    least = np.maximum(_OF_LOUDEST * _widened(wider, 95), max(step / 2, 2 * hum))
    before, after = (egg[MARGIN + side : side - MARGIN : 23] for side in (-1, 1))
    detail = np.abs((after - before) / 2 - slope[MARGIN:-MARGIN:23])
    hiss = _HISS * _quantile(detail[live[np.arange(MARGIN, len(egg) - MARGIN, 23) // HOP]], 0.5)
    return Background(period, correlation, least, noise, hiss, level < _CLEAR_OF_NOISE * noise)


def _hum(slope: Array, quick: Array, level: Array, live: Mask, wavy: Mask) -> float:
    """The level of the quietest frames, if it is the mains that they hold."""
    quiet = wavy & (level < 1.5 * _quantile(level[live], 0.05))
    pairs = np.flatnonzero(quiet[:-_MAINS_FRAMES] & quiet[_MAINS_FRAMES:])
    if len(pairs) < EDGE:
        return 0.0
    blocks, hum = quick.reshape(-1, HOP), _quantile(level[quiet], 0.5)
    if _quantile(concordance(blocks[pairs], blocks[pairs + _MAINS_FRAMES]), 0.5) < APERIODIC:
        return 0.0
    if hum < level.max() / 3:
        return hum
    # With nothing louder it could be a held tone, unless the mains' own frequency is strong in it.
    start = pairs[len(pairs) // 2] * HOP
    power = np.abs(scipy.fft.rfft(slope[start : start + _MAINS_FRAMES * HOP])) ** 2
    return hum if power[5:7].sum() > power[1:].sum() / 4 else 0.0


def _widened(values: Array, reach: int) -> Array:
    """The highest within that many frames, by doubling. No value that matters is below zero."""
    wide, width = np.zeros(len(values) + 2 * reach, np.float32), 1
    wide[reach:-reach] = values
    while step := min(width, 2 * reach + 1 - width):
        wide, width = np.maximum(wide[:-step], wide[step:]), width + step
    return wide


def _quantile(values: Array, share: float) -> float:
    return float(np.sort(values)[int(share * len(values))]) if len(values) else 0.0


def concordance(one: Array, other: Array) -> Array:
    """Row by row: 1 for a copy, and less if either shape or size differs."""
    size = np.einsum("ij,ij->i", one, one) + np.einsum("ij,ij->i", other, other)
    return np.asarray(2 * np.einsum("ij,ij->i", one, other) / (size + np.float32(1e-30)))
