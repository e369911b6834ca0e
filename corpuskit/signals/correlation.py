"""Whitened cross-correlation (GCC-PHAT) at two scales: a search of all lags, and a close look."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.sound import BIN_HZ, FRAME_S, SKETCH_RATE, WIDE_RATE, Sound

LOUD_FRAMES = 32

LOWEST_HZ = 100
_FULL_WEIGHT_HZ = (LOWEST_HZ, 2000)
_HIGHEST_HZ = 8000
_FEWEST_FRAMES = 3
_LAG_STEPS = 2048
_FADE_S = 0.02
_TINY = np.float32(1e-30)

# Peaks closer than this are one arrival, smeared by a microphone's response or its mounting.
_SAME_ARRIVAL_S = 0.002
# An echo comes after the direct sound, so a rival that comes before the best is more worrying.
_EARLIER_WEIGHT = 1.125


@dataclass(frozen=True)
class Candidate:
    """The best lag of a search."""

    offset: float
    score: float
    """In standard deviations of the correlation."""
    rival: float
    """The best other arrival, as a share of ``score``."""


@dataclass(frozen=True)
class Peak:
    """A peak of the correlation."""

    offset: float
    score: float
    """In standard deviations of what unrelated sounds give."""


@dataclass(frozen=True)
class Closeup:
    """The best peak of each sign at a lag."""

    upright: Peak
    inverted: Peak
    rival: float
    """The best score from 1 to 20 ms away."""
    unmatched: tuple[float, float] | None
    """A first or last stretch of the microphone that adds next to nothing to the peak."""

    @property
    def best(self) -> Peak:
        return self.upright if self.upright.score >= self.inverted.score else self.inverted


def search(mic: Sound, other: Sound, *, wide: bool = False) -> Candidate:
    """Try every lag at which half the shorter sound overlaps, below 2 kHz.

    ``wide`` tries all lags, up to 7 kHz, at ten times the cost.
    """
    if min(mic.duration, other.duration) < 2 * FRAME_S:
        return Candidate(0.0, 0.0, 1.0)
    rate = WIDE_RATE if wide else SKETCH_RATE
    short, long = (mic.wide, other.wide) if wide else (mic.sketch, other.sketch)
    sign = 1
    if len(short) > len(long):
        short, long, sign = long, short, -1
    # Whitening a long recording in one piece would bury a short match under all the rest.
    reach = min(len(long), 4 * len(short))
    starts = range(0, len(long) - len(short), reach - len(short)) if reach < len(long) else [0]
    size = _quick_size(reach + len(short) * wide)
    # Lags a whole transform apart fall on one point. It stands for the one with more overlap.
    latest = (size + reach - len(short)) / 2
    low = LOWEST_HZ * size // rate
    high = int(0.45 * min(rate, mic.rate, other.rate) * size / rate)
    # The wide search compares peaks' heights, which must not depend on where the grid falls.
    steps = 2 if wide else 1
    near = round(_SAME_ARRIVAL_S * rate * steps)
    template = faded_spectrum(short, rate, size)[:high].conj()
    peaks = []
    for start in starts:
        cross = faded_spectrum(long[start : start + reach], rate, size)[:high] * template
        cross *= 1 / (np.abs(cross) + _TINY)
        cross[:low] = 0
        curve = np.abs(scipy.fft.irfft(cross, size * steps, norm="forward"))
        for _ in range(4 if wide else 2):
            at = int(curve.argmax())
            lag = start + at / steps - (size if at >= latest * steps else 0)
            peaks.append((float(curve[at]), sign * lag / rate))
            curve[np.arange(at - near, at + near + 1) % len(curve)] = 0
    height, offset = max(peaks)
    rivals = [
        peak * (_EARLIER_WEIGHT if lag < offset else 1)
        for peak, lag in peaks
        if abs(lag - offset) > _SAME_ARRIVAL_S
    ]
    rival = max(rivals, default=height)
    return Candidate(offset, height / (2 * (high - low)) ** 0.5, rival / height if height else 1.0)


def _quick_size(least: int) -> int:
    """A length with few odd factors, which transforms faster than the nearest 5-smooth one."""
    unit = 1 << max(0, least.bit_length() - 4)
    return int(scipy.fft.next_fast_len(-(-least // unit), real=True)) * unit


def faded_spectrum(signal: NDArray[np.float32], rate: int, size: int) -> NDArray[np.complex64]:
    """Faded at both ends: once whitened, the cut edges of any two files match."""
    padded = np.zeros(size, np.float32)
    padded[: len(signal)] = signal
    fade = np.linspace(0, 1, min(len(signal), round(_FADE_S * rate)), dtype=np.float32)
    padded[: len(fade)] *= fade
    padded[len(signal) - len(fade) : len(signal)] *= fade[::-1]
    spectrum: NDArray[np.complex64] = scipy.fft.rfft(padded)
    return spectrum


def shared_frames(
    mic: Sound, other: Sound, offset: float, drift: float, *, most: int
) -> NDArray[np.float64]:
    """Centres of the microphone's frames that ``other`` also holds, loudest first."""
    centres = mic.centres
    there = centres * (1 + drift) + offset
    inside = np.flatnonzero((there >= FRAME_S / 2) & (there <= other.duration - FRAME_S / 2))
    if len(inside) > 2 * most:
        inside = inside[::2]  # Enough to do without overlap, so that each frame tells more.
    return centres[inside[np.argsort(-mic.loudness[inside], kind="stable")]]


def closeup(
    mic: Sound, other: Sound, offset: float, drift: float = 0.0, *, frames: int = LOUD_FRAMES
) -> Closeup | None:
    """Correlate the loudest frames within 1 ms of a lag. None when the overlap is too short."""
    centres = shared_frames(mic, other, offset, drift, most=frames)[:frames]
    if len(centres) < _FEWEST_FRAMES:
        return None
    bins = int(min(_HIGHEST_HZ, 0.47 * mic.rate, 0.47 * other.rate) / BIN_HZ)
    here, here_at = mic.spectra(centres, bins)
    there, there_at = other.spectra(here_at * (1 + drift) + offset, bins)
    cross = there * here.conj()
    size = np.abs(cross)
    # The floor quiets a bin's weak and steady frames, where hum and noise rule, and empty
    # bins, which hold only the window's leakage, and that always matches.
    background = np.sort(size, axis=0)[len(size) // 8]
    floor = 10 * background + 0.1 * size.mean(axis=0) + size.max() * 1e-9 + _TINY
    weight = 1 / (size + floor)
    # Microphones turn the phase of low frequencies, and two takes can share their low harmonics.
    weight *= np.interp(np.arange(bins) * BIN_HZ, _FULL_WEIGHT_HZ, (0, 1)).astype(np.float32)
    cross *= weight
    size *= weight
    # Frames start on whole samples, so each pair can be a different fraction of a sample off.
    lags = there_at - here_at * (1 + drift)
    if np.ptp(lags) > 1e-7:
        cross *= np.exp(2j * np.pi * np.outer(lags[0] - lags, np.arange(bins) * BIN_HZ))
    # Hann windows make neighbouring bins alike, which about doubles the variance by chance.
    chance = np.sqrt(4 * np.einsum("ij,ij->", size, size)) + _TINY
    curve = scipy.fft.irfft(cross.sum(axis=0) / chance, _LAG_STEPS, norm="forward")
    curve = np.fft.fftshift(curve)
    reach = round(0.001 / FRAME_S * _LAG_STEPS)
    first, last = _LAG_STEPS // 2 - reach, _LAG_STEPS // 2 + reach + 1
    top = first + int(np.abs(curve[first:last]).argmax())
    turn = np.exp(2j * np.pi * (top / _LAG_STEPS - 0.5) * np.arange(bins)).astype(np.complex64)
    agreement = (cross @ turn).real * np.sign(curve[top]) / (size.sum(axis=1) + _TINY)
    return Closeup(
        upright=_peak(curve, first, last, lags[0]),
        inverted=_peak(-curve, first, last, lags[0]),
        rival=float(max(np.abs(curve[:first]).max(), np.abs(curve[last:]).max())),
        unmatched=_unmatched(centres, agreement, mic.duration),
    )


def _unmatched(
    centres: NDArray[np.float64], agreement: NDArray[np.float32], duration: float
) -> tuple[float, float] | None:
    order = centres.argsort()
    # Each frame's shortfall from a sixth of what the matching frames reach.
    shortfall = np.sort(agreement)[len(order) * 3 // 4] / 6 - agreement[order]
    head, tail = shortfall.cumsum(), shortfall[::-1].cumsum()
    at_head = head.max() > tail.max()
    count = int((head if at_head else tail).argmax()) + 1
    if not _FEWEST_FRAMES < count < len(order) or max(head.max(), tail.max()) <= 0:
        return None
    times = centres[order]
    return (0, times[count - 1] + FRAME_S) if at_head else (times[-count] - FRAME_S, duration)


def _peak(curve: NDArray[np.float32], first: int, last: int, centre: float) -> Peak:
    at = first + int(curve[first:last].argmax())
    before, score, after = curve[at - 1 : at + 2].tolist()
    bend = before - 2 * score + after
    shift = min(0.5, max(-0.5, (before - after) / (2 * bend))) if bend < 0 else 0.0
    return Peak(float(centre) + ((at + shift) / _LAG_STEPS - 0.5) * FRAME_S, score)
