"""Short-time spectra of 16 kHz sound, and the filter banks that are laid over them.

The conventions are librosa's, which the tests compare with. Importing it takes a second.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.windows import windows

__all__ = [
    "BIN_HZ",
    "HOP",
    "RATE",
    "WINDOW",
    "chroma_bank",
    "cosine_basis",
    "decibels",
    "hann",
    "magnitudes",
    "mel_power",
    "window_means",
]

Array = NDArray[np.float32]

RATE, WINDOW, HOP = 16_000, 400, 160
_FFT = 512
BIN_HZ = np.fft.rfftfreq(_FFT, 1 / RATE)
_BLOCK_FRAMES = 1024


def magnitudes(sound: Array, window: int = WINDOW, size: int = _FFT) -> Iterator[Array]:
    """(frame, bin), a block at a time. Frame ``i`` is centred on sample ``i * HOP``."""
    margin = np.zeros(size // 2, np.float32)
    frames = windows(np.concatenate([margin, sound, margin]), size)[::HOP]
    taper = hann(window, size)
    for start in range(0, len(frames), _BLOCK_FRAMES):
        block = frames[start : start + _BLOCK_FRAMES]
        spectra = scipy.fft.rfft(block * taper)
        # This bin is real and so passes through 0, where its logarithm would be float32's noise.
        spectra[:, 0] = np.einsum("ij,j->i", block, taper, dtype=np.float64)
        yield np.abs(spectra)


def window_means(values: NDArray[np.generic], *, skip_first: bool = False) -> Array:
    """The mean over each frame's window. A change from sample to sample has no first value."""
    count, step = len(values) // HOP + 1, 80
    padded = np.zeros(count * HOP + WINDOW, np.float32)
    padded[WINDOW // 2 :][: len(values)] = values
    steps = padded.reshape(-1, step) @ np.ones(step, np.float32)
    sums = np.convolve(steps, np.ones(WINDOW // step, np.float32), "valid")[:: HOP // step][:count]
    return (sums - skip_first * padded[::HOP][:count]) / np.float32(WINDOW)


def decibels(power: Array) -> Array:
    """No lower than -100."""
    # The natural logarithm is three times as fast as log10.
    return np.log(np.maximum(power, np.float32(1e-10))) * np.float32(10 / np.log(10))


@cache
def hann(window: int, size: int) -> Array:
    """A periodic Hann window in the middle of ``size`` samples."""
    return np.pad(np.hanning(window + 1)[:-1], (size - window) // 2).astype(np.float32)


def mel_power(power: Array, bands: int) -> Array:
    """(frame, band) from (frame, bin)."""
    return np.concatenate([power[:, bins] @ part for bins, part in _mel_parts(bands)], axis=1)


@cache
def _mel_parts(bands: int) -> list[tuple[slice, Array]]:
    """The bank is mostly zeros, so each quarter of it is laid over its own bins alone."""
    parts = []
    for part in np.array_split(_mel_bank(bands), 4, axis=1):
        used = np.flatnonzero(part.any(axis=1))
        bins = slice(used[0], used[-1] + 1)
        parts.append((bins, part[bins].copy()))
    return parts


def _mel_bank(bands: int) -> Array:
    """(bin, band): triangles of equal area on Slaney's scale, which is linear up to 1 kHz."""
    per_mel = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2000) / per_mel, bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * np.exp((mels - 15) * per_mel))
    triangles = [
        np.interp(BIN_HZ, edges[i : i + 3], [0, 2 / (edges[i + 2] - edges[i]), 0])
        for i in range(bands)
    ]
    return np.stack(triangles, axis=1).astype(np.float32)


@cache
def chroma_bank() -> Array:
    """(bin, pitch class from C): Ellis's Gaussian bumps, tuned to 440 Hz and weighted to 880."""
    semitones = 12 * np.log2(np.arange(1, len(BIN_HZ) + 1) * BIN_HZ[1] / 27.5)
    semitones = np.insert(semitones, 0, semitones[0] - 18)[:, None]
    width, semitones = np.maximum(np.diff(semitones, axis=0), 1), semitones[:-1]
    apart = (semitones - 3 - np.arange(12) + 6) % 12 - 6
    bumps = np.exp(-2 * (apart / width) ** 2)
    bumps /= np.linalg.norm(bumps, axis=1, keepdims=True)
    return np.asarray(bumps * np.exp(-((semitones / 12 - 5) ** 2) / 8), np.float32)


@cache
def cosine_basis(bands: int, count: int) -> Array:
    """(band, coefficient): the orthonormal DCT-II, which takes log-mel to cepstra."""
    return np.asarray(scipy.fft.dct(np.eye(bands), norm="ortho")[:, :count], np.float32)
