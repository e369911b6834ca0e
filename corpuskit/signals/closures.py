"""Glottal closures in an EGG at 8 kHz: peaks of its slope that belong to a voice.

A peak belongs if it is one of a chain of like cycles, however weak, as in breathy voice; or if it
stands far above the noise, however irregular, as in creak. No limit depends on the signal's scale.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.signals.background import (
    APERIODIC,
    ASYMMETRY,
    EDGE,
    Background,
    Mask,
    background,
    concordance,
)
from corpuskit.signals.peaks import vertex
from corpuskit.signals.periodicity import HOP, MARGIN, RATE, Array, Indices, averaged, periods

__all__ = ["LONGEST_CYCLE", "Closures", "find_closures"]

_MS = RATE // 1000
LONGEST_CYCLE = 50 * _MS
_SAME_CLOSURE = 0.6 * _MS
# How far a doubtful closure may be from one that is sure.
_NEAR_VOICE = 30 * _MS

# The derivative of a Gaussian of 0.25 ms, which joins the double peaks of one closure.
_TAPS = np.arange(1, 7)
_SLOPE = _TAPS * np.exp(-(_TAPS**2) / 8)
_SLOPE = (_SLOPE / (2 * _SLOPE @ _TAPS)).astype(np.float32)
# The trend is the mean over this many samples, taken twice: what lies below about 200 Hz.
_TREND = 21
_BRIDGE = np.ones(5)
_PHASES = np.linspace(-0.5, 0.5, 16)

# Correlations: of a frame that may be voiced, and of a voice without noise.
_MAYBE_VOICED, _CLEAN = 0.25, 0.95
# What a chain must add up to: each cycle's length, times its correlation beyond that of noise.
_EVIDENCE = 8 * _MS
# Multiples of the noise's peaks: a closure, and one that needs no other evidence.
_ABOVE_NOISE, _FAR_ABOVE_NOISE = 2.5, 6
# The least share of the highest peak within 7 ms, and of the fall that follows.
_OF_NEIGHBOUR, _OF_FALL = 0.15, 0.6
_CLEAR_SKEW, _NO_SKEW = 0.4, 0.05


@dataclass(frozen=True)
class Closures:
    places: NDArray[np.float64]
    """In samples, rising."""
    noisy: Mask
    """Which were placed with the help of their neighbours."""
    inverted: bool
    slope: Array
    """Per sample, upright."""


def find_closures(egg: Array, step: float, inverted: bool | None) -> Closures:
    """``egg`` is a whole number of ``HOP`` long, with ``MARGIN`` at each end.

    A change of one ``step`` comes of rounding, and is no closure.
    """
    slope, quick = _slopes(egg)
    period, correlation = periods(quick)
    if inverted is None:
        inverted = _is_inverted(egg, slope, correlation)
    if inverted:
        slope, quick = -slope, -quick
    frames = background(egg, slope, quick, period[:-1], correlation[:-1], step)
    peaks = _peaks(quick)
    peaks = peaks[quick[peaks] > frames.least[peaks // HOP]]
    if not len(peaks):
        return Closures(np.zeros(0), np.zeros(0, bool), inverted, slope)
    chained, noisy = _chained(quick, peaks, frames)
    pulses, sure = _pulses(slope, quick, peaks, frames, chained)
    places = np.concatenate([chained, pulses])
    order = places.argsort()
    places, sure = places[order], np.concatenate([np.ones(len(chained), bool), sure])[order]
    noisy = np.concatenate([noisy, np.zeros(len(pulses), bool)])[order]
    gaps = np.diff(places)
    stretch = _numbered(gaps <= LONGEST_CYCLE, len(places))
    voiced = (np.bincount(stretch, sure) >= 2)[stretch]
    if len(anchors := places[sure & voiced]):
        voiced &= abs(places - anchors[_nearest(anchors, places)]) <= _NEAR_VOICE
    voiced[1:] &= gaps > _SAME_CLOSURE
    return Closures(places[voiced], noisy[voiced], inverted, slope)


def _slopes(egg: Array) -> tuple[Array, Array]:
    """The slope, and the same without its trend. Sums of whole arrays are quicker than filters."""
    slope, inner = np.zeros_like(egg), slice(len(_SLOPE), -len(_SLOPE))
    for step, weight in enumerate(_SLOPE, 1):
        ahead, behind = (
            egg[inner.start + side : len(egg) + inner.stop + side] for side in (step, -step)
        )
        slope[inner] += weight * (ahead - behind)
    trend = slope
    for _ in range(2):
        threes = trend[:-2] + trend[1:-1] + trend[2:]
        sixes = threes[:-3] + threes[3:]
        trend = sixes[:-15] + sixes[6:-9] + sixes[12:-3] + threes[18:]
    quick = slope.copy()
    quick[_TREND - 1 : 1 - _TREND] -= trend / _TREND**2
    return slope, quick


def _is_inverted(egg: Array, slope: Array, correlation: Array) -> bool:
    """By the slope's skew. A high or faint voice shows it only in the detail that was smoothed."""
    skew = _skew(slope[::2], correlation, 4)
    if abs(skew) < _CLEAR_SKEW:
        skew += _skew(np.gradient(egg) - slope, correlation, 1)
    return skew < -_NO_SKEW


def _skew(values: Array, correlation: Array, frames: int) -> float:
    """Some frames at a time, weighted by periodicity, so that no loud artefact decides."""
    length = frames * len(values) // (len(correlation) - 1)
    count = len(values) // length
    blocks = values[: count * length].reshape(count, length)
    blocks = blocks - np.einsum("ij->i", blocks)[:, None] / length
    size = np.sqrt(np.einsum("ij,ij->i", blocks, blocks) / length) + np.float32(1e-10)
    skew = np.einsum("ij,ij->i", blocks * blocks, blocks) / (length * size**3)
    weight = correlation[frames // 2 :: frames][:count].clip(0.1, 1) ** 2 * np.sqrt(size)
    return float(skew @ weight / weight.sum())


def _chained(quick: Array, peaks: Indices, frames: Background) -> tuple[NDArray[np.float64], Mask]:
    """The places of closures that come one a period, and which of them noise had hidden."""
    faint = frames.noisy & (frames.correlation > _MAYBE_VOICED) & (frames.correlation < _CLEAN)
    cleaned = averaged(quick, frames.period, np.flatnonzero(faint[EDGE:-EDGE]) + EDGE)
    found = peaks if cleaned is quick else _peaks(cleaned)
    frame = (found + HOP // 2) // HOP
    maybe = (frames.correlation[frame] > _MAYBE_VOICED) & (cleaned[found] > frames.least[frame])
    found, frame = found[maybe], frame[maybe]
    reach = (0.65 * frames.period[frame]).astype(np.intp)
    highest = cleaned[found] >= _highest(cleaned, found - reach, found + reach + 1)
    found, frame = found[highest], frame[highest]
    if len(found) < 2:
        return np.zeros(0), np.zeros(0, bool)
    period, gap = frames.period[frame], np.diff(found)
    timely = np.minimum(abs(gap / period[:-1] - 1), abs(gap / period[1:] - 1)) < 0.2
    around = (np.minimum(gap, MARGIN)[:, None] * _PHASES).astype(np.intp)
    likeness = timely * concordance(
        quick[found[:-1, None] + around], quick[found[1:, None] + around]
    )
    alike = likeness > APERIODIC
    # In noise, a few cycles that are on time may fail to be alike.
    voiced = frames.correlation[frame] > APERIODIC
    near = np.convolve(alike & voiced[1:] & voiced[:-1], _BRIDGE) > 0
    bridged = np.convolve(near, _BRIDGE, "valid") == len(_BRIDGE)
    chain = _numbered(alike | (timely & bridged & frames.noisy[frame[1:]]), len(found))
    evidence = np.bincount(chain, np.maximum(frames.correlation[frame] - APERIODIC, 0) * period)
    kept = ((np.bincount(chain) > 3) & (evidence >= _EVIDENCE))[chain]
    own = peaks[_nearest(peaks, found)]
    clear = ~faint[frame]
    clear[1:] |= likeness > _CLEAN
    clear[:-1] |= likeness > _CLEAN
    clear &= abs(own - found) < period / 4
    places = vertex(quick, own)
    if not clear.all():
        places[~clear] = vertex(cleaned, found[~clear])
    return places[kept], ~clear[kept]


def _pulses(
    slope: Array, quick: Array, peaks: Indices, frames: Background, chained: NDArray[np.float64]
) -> tuple[NDArray[np.float64], Mask]:
    """The places of the other closures, and which of them could be nothing else."""
    if len(chained):
        frame = (peaks + HOP // 2) // HOP
        apart, period = abs(peaks - chained[_nearest(chained, peaks)]), frames.period[frame]
        peaks = peaks[apart > np.maximum(2 * _MS, np.where(frames.noisy[frame], 0.7, 0.3) * period)]
    # Taking the trend away leaves a peak after each opening, where the EGG itself does not rise.
    height, noise = np.minimum(quick[peaks], slope[peaks]), frames.noise[peaks // HOP]
    # White noise has fewer outlying peaks than the noise of moving electrodes.
    noise = np.maximum(noise, frames.hiss) - frames.hiss / 3
    loud = height > np.maximum(_ABOVE_NOISE * noise, frames.least[peaks // HOP])
    peaks, height, noise = peaks[loud], height[loud], noise[loud]
    if not len(peaks):
        return np.zeros(0), np.zeros(0, bool)
    pulse = quick[peaks] >= _highest(quick, peaks - 2 * _MS, peaks + 2 * _MS + 1)
    pulse &= height > _OF_NEIGHBOUR * _highest(quick, peaks - 7 * _MS, peaks + 7 * _MS + 1)
    falling = -slope
    pulse &= slope[peaks] > _highest(falling, peaks - 3 * _MS, peaks - _MS)
    pulse &= slope[peaks] > _OF_FALL * _highest(falling, peaks, peaks + 10 * _MS)
    fall = _highest(falling, peaks - 15 * _MS, peaks + 15 * _MS + 1)
    sure = (slope[peaks] > ASYMMETRY * fall) & (height > _FAR_ABOVE_NOISE * noise)
    return vertex(quick, peaks[pulse]), sure[pulse]


def _peaks(values: Array) -> Indices:
    before, middle, after = (values[MARGIN + step : step - MARGIN] for step in (-1, 0, 1))
    return ((middle > before) & (middle >= after)).nonzero()[0] + MARGIN


def _highest(values: Array, starts: Indices, stops: Indices) -> Array:
    edges = np.empty(2 * len(starts), np.intp)
    edges[::2], edges[1::2] = starts, stops
    return np.asarray(np.maximum.reduceat(values, edges)[::2])


def _nearest(known: NDArray[Any], wanted: NDArray[Any]) -> Indices:
    return np.asarray((known[1:] + known[:-1]).searchsorted(2 * wanted))


def _numbered(linked: Mask, count: int) -> Indices:
    """A number for each of ``count`` items, which those that are linked in a row share."""
    numbers = np.zeros(count, np.intp)
    numbers[1:] = (~linked).cumsum()
    return numbers
