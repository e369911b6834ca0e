"""Glottal closures in an EGG at 8 kHz: peaks of its slope that belong to a voice.

A peak belongs if it is one of a chain of like cycles, however weak, as in breathy voice; or if it
stands far above the noise, however irregular, as in creak. No limit depends on the signal's scale.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.peaks import vertex
from corpuskit.signals.periodicity import HOP, MARGIN, RATE, Array, Indices, averaged, periods

__all__ = ["LONGEST_CYCLE", "Closures", "find_closures"]

Mask = NDArray[np.bool_]

_MS = RATE // 1000
LONGEST_CYCLE = 50 * _MS

# The derivative of a Gaussian of 0.25 ms, which joins the double peaks of one closure.
_TAPS = np.arange(-7, 8)
_SLOPE = _TAPS * np.exp(-(_TAPS**2) / 8)
_SLOPE = (_SLOPE / (_SLOPE @ _TAPS)).astype(np.float32)
_TREND = 21
_EDGE = MARGIN // HOP
_PHASES = np.linspace(-0.5, 0.5, 16)

# Correlations: of a frame that may be voiced, of noise at most, and of a voice without noise.
_MAYBE_VOICED, _APERIODIC, _CLEAN = 0.25, 0.5, 0.95
# Multiples of the noise's peaks: a closure, one that needs no other evidence, a voice in the clear.
_ABOVE_NOISE, _FAR_ABOVE_NOISE, _CLEAR_OF_NOISE = 2.5, 6, 20
# The least share of the highest peak within a second, within 7 ms, and of a cycle it interrupts.
_OF_LOUDEST, _OF_NEIGHBOUR, _OF_CYCLE = 0.02, 0.15, 0.3
# The folds close faster than they open. Noise rises as it falls.
_ASYMMETRY, _CLEAR_SKEW = 1.7, 0.4


@dataclass(frozen=True)
class Closures:
    places: NDArray[np.float64]
    """In samples, rising."""
    noisy: Mask
    """Which were placed with the help of their neighbours."""
    inverted: bool
    slope: Array
    """Per sample, upright."""


@dataclass(frozen=True)
class _Frames:
    """What is known of each 10 ms."""

    period: Array
    correlation: Array
    least: Array
    noise: NDArray[np.float64]
    noisy: Mask


def find_closures(egg: Array, inverted: bool | None) -> Closures:
    """``egg`` is a whole number of ``HOP`` long, with ``MARGIN`` at each end."""
    slope = scipy.ndimage.correlate1d(egg, _SLOPE)
    smooth = scipy.ndimage.uniform_filter1d
    quick = slope - smooth(smooth(slope, _TREND), _TREND)
    period, correlation = periods(quick)
    if inverted is None:
        inverted = _is_inverted(egg, slope, quick, correlation)
    if inverted:
        slope, quick = -slope, -quick
    frames = _frames(quick, period[:-1], correlation[:-1])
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
    stretch = _numbered(np.diff(places) <= LONGEST_CYCLE, len(places))
    voiced = (np.bincount(stretch, sure) >= 2)[stretch]
    return Closures(places[voiced], noisy[voiced], inverted, slope)


def _is_inverted(egg: Array, slope: Array, quick: Array, correlation: Array) -> bool:
    """By the slope's skew. A high or faint voice shows it only in the detail that was smoothed."""
    skew = _skew(quick, correlation)
    if abs(skew) < _CLEAR_SKEW:
        skew += _skew(np.gradient(egg) - slope, correlation)
    return skew < 0


def _skew(values: Array, correlation: Array) -> float:
    """Frame by frame, weighted by periodicity, so that no loud artefact decides."""
    blocks = values.reshape(-1, HOP)
    size = np.sqrt(np.einsum("ij,ij->i", blocks, blocks) / HOP) + np.float32(1e-10)
    skew = np.einsum("ij,ij->i", blocks * blocks, blocks) / (HOP * size**3)
    weight = correlation[:-1].clip(0.1, 1) ** 2 * np.sqrt(size)
    return float(skew @ weight / weight.sum())


def _frames(quick: Array, period: Array, correlation: Array) -> _Frames:
    starts, widen = np.arange(0, len(quick), HOP), scipy.ndimage.maximum_filter1d
    rise, fall = np.maximum.reduceat(quick, starts), -np.minimum.reduceat(quick, starts)
    nearby = widen(rise, 5)
    voiceless = (correlation < _APERIODIC) & (nearby <= _ASYMMETRY * widen(fall, 5))
    voiceless[:_EDGE] = voiceless[-_EDGE:] = False
    noise = np.zeros(len(starts))
    if len(pauses := np.flatnonzero(voiceless)) >= _EDGE:
        typical = scipy.ndimage.median_filter(fall[pauses], min(101, len(pauses)))
        noise = np.interp(np.arange(len(starts)), pauses, typical)
    least = _OF_LOUDEST * widen(rise, 201)
    return _Frames(period, correlation, least, noise, nearby < _CLEAR_OF_NOISE * noise)


def _chained(quick: Array, peaks: Indices, frames: _Frames) -> tuple[NDArray[np.float64], Mask]:
    """The places of closures that come one a period, and which of them noise had hidden."""
    faint = frames.noisy & (frames.correlation > _MAYBE_VOICED) & (frames.correlation < _CLEAN)
    cleaned = averaged(quick, frames.period, np.flatnonzero(faint[_EDGE:-_EDGE]) + _EDGE)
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
    likeness = _likeness(quick, found) * timely
    alike = likeness > _APERIODIC
    # In noise, a few cycles that are on time may fail to be alike.
    bridged = np.convolve(np.convolve(alike, np.ones(5)) > 0, np.ones(5), "valid") == 5
    chain = _numbered(alike | (timely & bridged & frames.noisy[frame[1:]]), len(found))
    evidence = np.bincount(chain, np.maximum(frames.correlation[frame] - _APERIODIC, 0) * period)
    kept = ((np.bincount(chain) > 3) & (evidence >= 5 * _MS))[chain]
    own = peaks[_nearest(peaks, found)]
    clear = ~faint[frame]
    clear[1:] |= likeness > _CLEAN
    clear[:-1] |= likeness > _CLEAN
    clear &= abs(own - found) < period / 4
    return np.where(clear, vertex(quick, own), vertex(cleaned, found))[kept], ~clear[kept]


def _likeness(quick: Array, peaks: Indices) -> Array:
    """The concordance of the cycle around each peak with that around the next: 1 for a copy."""
    around = (np.minimum(np.diff(peaks), MARGIN)[:, None] * _PHASES).astype(np.intp)
    one, other = quick[peaks[:-1, None] + around], quick[peaks[1:, None] + around]
    size = np.einsum("ij,ij->i", one, one) + np.einsum("ij,ij->i", other, other)
    return np.asarray(2 * np.einsum("ij,ij->i", one, other) / (size + np.float32(1e-30)))


def _pulses(
    slope: Array, quick: Array, peaks: Indices, frames: _Frames, chained: NDArray[np.float64]
) -> tuple[NDArray[np.float64], Mask]:
    """The places of the other closures, and which of them could be nothing else."""
    share = np.full(len(peaks), _OF_NEIGHBOUR)
    if len(chained):
        frame = (peaks + HOP // 2) // HOP
        apart, period = abs(peaks - chained[_nearest(chained, peaks)]), frames.period[frame]
        within = apart < 0.7 * period
        share[within & (frames.correlation[frame] > 0.8)] = _OF_CYCLE
        free = (apart > np.maximum(2 * _MS, 0.3 * period)) & ~(within & frames.noisy[frame])
        peaks, share = peaks[free], share[free]
    # Taking the trend away leaves a peak after each opening, where the EGG itself does not rise.
    height, noise = np.minimum(quick[peaks], slope[peaks]), frames.noise[peaks // HOP]
    loud = height > np.maximum(_ABOVE_NOISE * noise, frames.least[peaks // HOP])
    peaks, share, height, noise = peaks[loud], share[loud], height[loud], noise[loud]
    pulse = quick[peaks] >= _highest(quick, peaks - 2 * _MS, peaks + 2 * _MS + 1)
    pulse &= height > share * _highest(quick, peaks - 7 * _MS, peaks + 7 * _MS + 1)
    pulse &= height > _highest(-slope, peaks - 3 * _MS, peaks - _MS)
    fall = _highest(-quick, peaks - 10 * _MS, peaks + 10 * _MS + 1)
    sure = height > np.maximum(_ASYMMETRY * fall, _FAR_ABOVE_NOISE * noise)
    return vertex(quick, peaks[pulse]), sure[pulse]


def _peaks(values: Array) -> Indices:
    before, middle, after = (values[MARGIN + step : step - MARGIN] for step in (-1, 0, 1))
    return np.flatnonzero((middle > before) & (middle >= after) & (middle > 0)) + MARGIN


def _highest(values: Array, starts: Indices, stops: Indices) -> Array:
    edges = np.empty(2 * len(starts), np.intp)
    edges[::2], edges[1::2] = starts, stops
    return np.asarray(np.maximum.reduceat(values, edges)[::2])


def _nearest(known: NDArray[np.intp] | NDArray[np.float64], wanted: Indices) -> Indices:
    return np.searchsorted((known[1:] + known[:-1]) / 2, wanted)


def _numbered(linked: Mask, count: int) -> Indices:
    """A number for each of ``count`` items, which those that are linked in a row share."""
    return np.concatenate([[0], np.cumsum(~linked)])[:count]
