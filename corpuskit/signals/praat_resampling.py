"""Praat's "Resample" as one matrix product, which gives its samples in under half its time.

It is a third of the work for formants, and they equal Praat's with no other resampler.
"""

from __future__ import annotations

import math
from fractions import Fraction

import numpy as np
import parselmouth
from numpy.typing import NDArray

__all__ = ["resampled"]

_DEPTH, _PADDING = 50, 1000
_LONGEST_PATTERN, _LEAST_BLOCK = 1000, 40


def resampled(sound: parselmouth.Sound, rate: float) -> parselmouth.Sound:
    """Going up, or by a ratio that is not simple, is left to Praat."""
    factor = rate * sound.dx
    ratio = Fraction(factor).limit_denominator(_LONGEST_PATTERN)
    if ratio >= 1 or abs(ratio - factor) > 1e-15:
        return sound.resample(rate, _DEPTH)
    low = parselmouth.Sound(_lowpassed(sound.values[0], factor), sound.sampling_frequency)
    count = math.floor(sound.xmax * rate + 0.5)
    times = 0.5 * (sound.xmax - (count - 1) / rate) + np.arange(count) / rate
    places = (times - sound.x1) / sound.dx
    values = _interpolated(low.values[0], places, ratio)
    # Near its ends Praat shortens the kernel, whatever depth was asked for.
    for at in np.flatnonzero((places < _DEPTH - 1) | (places >= sound.nx - _DEPTH)).tolist():
        values[at] = low.get_value(times[at], interpolation=parselmouth.ValueInterpolation.SINC70)
    return parselmouth.Sound(values, rate, times[0] - 0.5 / rate)


def _lowpassed(samples: NDArray[np.float64], factor: float) -> NDArray[np.float64]:
    size = 1 << (len(samples) + 2 * _PADDING - 1).bit_length()
    spectrum = np.fft.rfft(np.pad(samples, (_PADDING, 0)), size)
    # Praat counts real and imaginary parts, from 1, so its cut can fall within a bin.
    spectrum.view(np.float64)[math.floor(factor * size) - 1 :] = 0
    return np.fft.irfft(spectrum, size)[_PADDING : _PADDING + len(samples)]


def _interpolated(
    samples: NDArray[np.float64], places: NDArray[np.float64], ratio: Fraction
) -> NDArray[np.float64]:
    """By a sinc under a raised cosine. The places' fractions recur, so blocks share weights."""
    repeats = math.ceil(_LEAST_BLOCK / ratio.numerator)
    step, own = repeats * ratio.denominator, places[: repeats * ratio.numerator]
    first = math.floor(own[0]) + 1 - _DEPTH
    part = own % 1
    apart = part - np.arange(1 - _DEPTH, _DEPTH + 1)[:, None]
    reach = _DEPTH + np.where(apart >= 0, part, 1 - part)
    weights = np.zeros((step + 2 * _DEPTH + 1, len(own)))
    rows = (own // 1).astype(int) + 1 - _DEPTH - first + np.arange(2 * _DEPTH)[:, None]
    np.put_along_axis(weights, rows, np.sinc(apart) * np.cos(np.pi / 2 * apart / reach) ** 2, 0)
    padded = np.pad(samples, (2 * _DEPTH, len(weights)))[2 * _DEPTH + first :]
    blocks = np.lib.stride_tricks.sliding_window_view(padded, len(weights))[::step]
    return (blocks.copy() @ weights).ravel()[: len(places)]
