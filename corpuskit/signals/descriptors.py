"""Acoustic descriptors of 16 kHz sound, from 25 ms windows every 10 ms."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.spectra import (
    BIN_HZ,
    RATE,
    Array,
    chroma_bank,
    cosine_basis,
    decibels,
    hann,
    magnitudes,
    mel_power,
    window_means,
)

__all__ = ["EF_KEN", "LLD", "LOG_MEL", "ef_ken", "lld", "log_mel"]


def _numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{i}" for i in range(count)]


_NOTES = ("c", "cs", "d", "ds", "e", "f", "fs", "g", "gs", "a", "as", "b")
_VARYING = [
    *("zcr", "rms", "centroid", "bandwidth", "rolloff", "flatness"),
    *(f"chroma_{note}" for note in _NOTES),
    "flux",
    *_numbered("contrast", 6),
    *_numbered("mfcc", 12),
]
_BANDS = 24
EF_KEN = (
    *(f"{name}_{statistic}" for statistic in ("mean", "sd") for name in _VARYING),
    *(f"delta_{name}_sd" for name in (*_VARYING[:6], *_VARYING[-12:])),
    *(f"{name}_sd" for name in _numbered("delta2_mfcc", 12)),
    *(f"{name}_{stat}" for stat in ("mean", "sd", "p90") for name in _numbered("mel", _BANDS)),
    *(f"{name}_sd" for name in _numbered("delta_mel", _BANDS)),
)
LOG_MEL = tuple(_numbered("mel", 80))
LLD = ("zcr", "energy", "voicing", *_numbered("mfcc", 13), *_numbered("mel", 26))

_TINY = np.finfo(np.float32).tiny
_RANGE_DB = 80
_ROLLOFF = 0.85
# The bins of each octave from 200 Hz, and how many of them make its peak and its valley.
_OCTAVES = (
    (0, 6, 1),
    (6, 12, 1),
    (12, 25, 1),
    (25, 51, 1),
    (51, 102, 1),
    (102, 204, 2),
    (204, 257, 1),
)
_PITCH_HZ = (60, 600)
_PITCH_WINDOW, _PITCH_FFT = 720, 1024


def ef_ken(sound: Array) -> Array:
    """The 200 values that ``EF_KEN`` names, from one pass over one STFT."""
    shapes, *levels = map(np.concatenate, zip(*map(_of_block, magnitudes(sound)), strict=True))
    mel, bands, peaks, valleys = (np.maximum(one, one.max() - _RANGE_DB, out=one) for one in levels)
    mfcc = mel @ cosine_basis(128, 12)
    flux = np.concatenate([[0], np.diff(mel, axis=0).clip(min=0).mean(1)])
    rms = np.sqrt(window_means(sound * sound))
    # Above 6.4 kHz the valley is that of a resampler's filter, or rounding noise.
    contrast = (peaks - valleys)[:, :-1]
    varying = np.column_stack([_crossing_rate(sound), rms, shapes, flux, contrast, mfcc])
    parts = [
        varying.mean(0),
        varying.std(0),
        _filtered(np.column_stack([varying[:, :6], mfcc]), np.arange(-4, 5) / 60).std(0),
        _filtered(mfcc, np.array([1.0, -2, 1])).std(0),
        bands.mean(0, float),
        bands.std(0, float),
        np.sort(bands, axis=0)[int(0.9 * (len(bands) - 1))],
        _filtered(bands, np.array([-0.5, 0, 0.5])).std(0),
    ]
    return np.concatenate(parts, dtype=np.float32)


def _filtered(frames: NDArray[Any], taps: NDArray[Any]) -> NDArray[Any]:
    """Along time, with the first and last frames held."""
    places = np.arange(len(frames))[:, None] + np.arange(len(taps)) - len(taps) // 2
    return np.asarray(taps @ frames.take(places, axis=0, mode="clip"))


def _of_block(magnitude: Array) -> tuple[Array, ...]:
    """Centroid, bandwidth, roll-off, flatness and chroma; then in dB, two sets of mel bands, and
    each octave's peak and valley."""
    power = magnitude * magnitude
    total, first, second = (magnitude @ _moments()).T.astype(np.float64)
    centroid = first / (total + _TINY)
    bandwidth = np.sqrt(np.maximum(second / (total + _TINY) - centroid**2, 0))
    rolloff = _rolloff(magnitude, _ROLLOFF * total)
    chroma = power @ chroma_bank()
    chroma /= chroma.max(axis=1, keepdims=True) + _TINY
    octaves = [(np.sort(magnitude[:, low:high]), count) for low, high, count in _OCTAVES]
    peaks = np.column_stack([bins[:, -count:].mean(1) for bins, count in octaves])
    valleys = np.column_stack([bins[:, :count].mean(1) for bins, count in octaves])
    levels = [
        decibels(one) for one in (mel_power(power, 128), mel_power(power, _BANDS), peaks, valleys)
    ]
    np.maximum(power, np.float32(1e-10), out=power)
    evenly = _moments()[:, 0] / len(BIN_HZ)
    flatness = np.exp(np.log(power) @ evenly) / (power @ evenly)
    return np.column_stack([centroid, bandwidth, rolloff, flatness, chroma]), *levels


def _rolloff(magnitude: Array, wanted: NDArray[np.float64]) -> NDArray[np.floating[Any]]:
    """Where the running sum reaches ``wanted``: first the run of 16 bins, and then the bin."""
    rows, runs = np.arange(len(magnitude)), magnitude[:, :-1].reshape(-1, 16, 16)
    running = np.tri(16, dtype=np.float32).T
    before = np.einsum("ijk->ij", runs) @ (running - np.eye(16, dtype=np.float32))
    run = np.count_nonzero(before[:, 1:] < wanted[:, None], axis=1)
    short = runs[rows, run] @ running < (wanted - before[rows, run])[:, None]
    return np.asarray(BIN_HZ[16 * run + np.count_nonzero(short, axis=1)])


@cache
def _moments() -> Array:
    return np.vander(BIN_HZ, 3, increasing=True).astype(np.float32)


def _crossing_rate(sound: Array) -> Array:
    negative = sound < -1e-10
    return window_means(np.concatenate([[False], negative[1:] != negative[:-1]]), skip_first=True)


def log_mel(sound: Array, bands: int = len(LOG_MEL)) -> Array:
    """(frame, band) in dB."""
    return np.concatenate([decibels(mel_power(block**2, bands)) for block in magnitudes(sound)])


def lld(sound: Array) -> Array:
    """(frame, descriptor), as ``LLD`` names them."""
    mel, energy = log_mel(sound, 26), decibels(window_means(sound * sound))
    return np.column_stack(
        [_crossing_rate(sound), energy, _voicing(sound), mel @ cosine_basis(26, 13), mel]
    )


def _voicing(sound: Array) -> Array:
    """The highest autocorrelation at a pitch period, over that of the window (Boersma 1993)."""
    shortest, longest = (RATE // hz for hz in reversed(_PITCH_HZ))
    overlap = scipy.fft.irfft(np.abs(scipy.fft.rfft(hann(_PITCH_WINDOW, _PITCH_FFT))) ** 2)
    overlap = overlap[shortest:longest] / overlap[0]
    found = []
    for block in magnitudes(sound - sound.mean(), _PITCH_WINDOW, _PITCH_FFT):
        # Rumble below the pitch range correlates with itself at every lag.
        block[:, : _PITCH_HZ[0] * _PITCH_FFT // RATE] = 0
        lagged = scipy.fft.irfft(block**2)
        found.append((lagged[:, shortest:longest] / overlap).max(axis=1) / (lagged[:, 0] + _TINY))
    return np.asarray(np.concatenate(found).clip(0, 1))
