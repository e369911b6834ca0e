"""The harmonics-to-noise ratio by cross-correlation (Boersma 1993), as Praat gives it.

Praat sums each lag's products one by one, and then refines every peak, also in silence. This
correlates by FFT, and refines only the peaks that could be their frame's highest.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import parselmouth
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from parselmouth.praat import call

__all__ = ["harmonicity"]

Floats = NDArray[np.float64]
Places = NDArray[np.intp]

_STEP_S, _SILENCE = 0.01, 0.1
_SAMPLES_AT_ONCE = 50_000
# As shares of a peak's curvature: the most that it rises between lags, and a short sinc's error.
_RISE, _ROUGHNESS = 1.0, 0.05
_ROUGH_DEPTH, _DEPTH = 16, 700
# Near the last lag the sinc is cut short and ripples, so those peaks are left to Praat's search.
_LAST_LAGS = 24


def harmonicity(samples: Floats, rate: float, floor: float) -> tuple[Floats, Floats]:
    """Each frame's time, and its ratio in dB: NaN where it is silent or has no period.

    The sound must last three periods of the pitch ``floor``, each of over six samples.
    """
    # Frames often start exactly on a sample, so the order of this arithmetic decides which.
    tick, period_s = 1 / rate, 1 / floor
    first, duration = 0.5 / rate, tick * len(samples)
    count = 1 + math.floor((duration - 2 * period_s) / _STEP_S)
    middle = first - 0.5 * tick + 0.5 * duration
    times = middle - 0.5 * (count * _STEP_S) + 0.5 * _STEP_S + np.arange(count) * _STEP_S
    centres = np.floor((times - first) / tick + 1).astype(np.intp)
    starts = np.floor((times - period_s - first) / tick + 1).astype(np.intp).clip(1) - 1
    period, half = math.floor(1 / tick / floor), math.floor(period_s / tick) // 2 - 1
    peak = np.abs(samples - samples.mean()).max()

    def windows(at: Places, length: int) -> Floats:
        return sliding_window_view(samples, length)[at]

    best, size = np.full(count, np.nan), 1 + _SAMPLES_AT_ONCE // period
    for block in np.split(np.arange(count), range(size, count, size)):
        means = windows(centres[block] - period, 2 * period).mean(axis=1, keepdims=True)
        level = np.abs(windows(centres[block] - half, 2 * half) - means).max(axis=1) / peak
        # The quieter a frame is, the more periodic it must be to count.
        loud = level > _SILENCE
        found = _highest_peaks(_correlations(windows(starts[block[loud]], 4 * half) - means[loud]))
        least = (2 - level[loud] / _SILENCE).clip(0)
        best[block[loud]] = np.where(found > least, found, np.nan)
    best = best.clip(1e-15, 1 - 1e-15)
    return times, 10 * np.log10(best / (1 - best))


def _correlations(frames: Floats) -> Floats:
    """Of each frame's first half with what follows it, from lag 0 to that half's length."""
    width = frames.shape[1] // 2
    size = min(one << (math.ceil(2 * width / one) - 1).bit_length() for one in (2, 3, 5))
    spectra = np.fft.rfft(frames, size) * np.fft.rfft(frames[:, :width], size).conj()
    energies, changes = _sums(frames**2), _sums(np.diff(frames, prepend=0) != 0)
    norms = np.sqrt(energies * energies[:, :1])
    curves = np.fft.irfft(spectra, size)[:, : width + 1] / np.where(norms > 0, norms, np.nan)
    # Over digital silence a curve is level, and the FFT's rounding must not give it peaks.
    same = np.maximum.accumulate(np.arange(width + 1) * (changes > 0), axis=1)
    return np.take_along_axis(curves, same, axis=1)


def _sums(frames: NDArray[Any]) -> NDArray[Any]:
    """Over half a frame, from each lag."""
    width, sums = frames.shape[1] // 2, np.pad(frames, ((0, 0), (1, 0))).cumsum(axis=1)
    return np.asarray(sums[:, width:] - sums[:, : width + 1])


def _highest_peaks(curves: Floats) -> Floats:
    """Between the lags. A peak over 1, which short windows can give, counts as its inverse."""
    before, at, after = curves[:, 1:-2], curves[:, 2:-1], curves[:, 3:]
    peaks, last = (at > 0) & (at > before) & (at >= after), curves.shape[1] - 1
    before, heights, after = before[peaks], at[peaks], after[peaks]
    rows, lags = np.nonzero(peaks) + np.array([[0], [2]])
    curvature = (heights - before) + (heights - after)
    places = lags + 0.5 * (after - before) / curvature
    whole = np.hstack([curves[:, :0:-1], curves, np.zeros_like(curves[:, 1:])])

    def highest(chosen: Places, values: Floats) -> Floats:
        most = np.zeros(len(curves))
        # A period of two samples or less is above half the rate.
        np.fmax.at(most, rows[chosen], values * (places[chosen] > 2))
        return most

    def contending(chosen: Places, low: Floats, high: Floats) -> Places:
        return np.asarray(chosen[high >= highest(chosen, np.minimum(low, 1 / high))[rows[chosen]]])

    def climb(chosen: Places, depth: int, *steps: float) -> Floats:
        """To the top of a parabola through three points around each place. Gives the heights."""
        own, place, lag = rows[chosen], places[chosen], lags[chosen]
        for step in steps:
            left, middle, right = (_at(whole, own, place + k * step, depth) for k in (-1, 0, 1))
            move = 0.5 * step * (right - left) / np.maximum(2 * middle - left - right, 1e-300)
            place = (place + move.clip(-2 * step, 2 * step)).clip(lag - 0.9, lag + 0.9)
        places[chosen] = place
        return np.asarray(np.fmax.reduce([_at(whole, own, place, depth), middle, heights[chosen]]))

    most = heights + _RISE * curvature + _ripple(last - lags)
    late = lags > last - _LAST_LAGS
    chosen = contending(np.flatnonzero(~late), heights[~late], most[~late])
    rough = climb(chosen, _ROUGH_DEPTH, 0.25, 0.1)
    error = _ROUGHNESS * curvature[chosen] + _ripple(last - lags[chosen])
    chosen = contending(chosen, rough - error, rough + error)
    exact = climb(chosen, _DEPTH, 0.05)
    best = highest(chosen, np.minimum(exact, 1 / exact))
    late &= most > best[rows]
    for row, lag in zip(rows[late], lags[late], strict=True):
        curve = parselmouth.Sound(whole[row, : 2 * last + 1], 1, -0.5 - last)
        height = call(curve, "Get maximum", lag - 0.1, lag + 0.1, "Sinc700")
        best[row] = max(best[row], min(height, 1 / height))
    return best


def _ripple(depth: Any) -> Any:
    """The most by which a sinc of that depth misses a level curve."""
    return 1 / depth**3


def _at(whole: Floats, rows: Places, places: Floats, depth: int) -> Floats:
    """By a sinc under a raised cosine, which is shortened so as to end at the last lag."""
    last, low = whole.shape[1] // 3, places.astype(np.intp)
    part, depths = (places - low).clip(1e-12), np.minimum(depth, last - low)
    deepest = int(depths.max(initial=1))
    near = sliding_window_view(whole, 2 * deepest, axis=1)[rows, last + low + 1 - deepest]
    # A rough sinc is given only the departure from a level, since its ripple would shift a peak.
    level = near[:, deepest] * (depth < _DEPTH)
    near -= level[:, None]
    steps, values = np.arange(deepest), np.zeros(len(rows))
    signs = (1.0 - 2 * (steps % 2)) * (steps < depths[:, None])
    for side, gap in ((near[:, deepest - 1 :: -1], part), (near[:, deepest:], 1 - part)):
        apart = gap[:, None] + steps
        taper = 1 + np.cos(apart * (np.pi / (gap + depths))[:, None])
        values += np.einsum("ij,ij->i", side, signs * taper / apart)
    return np.asarray(level + values * np.sin(np.pi * np.minimum(part, 1 - part)) / (2 * np.pi))
