"""Tell an electroglottograph's channel from a microphone's, from hum and from hiss.

Sound carries the vocal tract's formants as they move. An EGG carries the voice's period and no
formants. Hum and hiss carry neither.
"""

from __future__ import annotations

from dataclasses import astuple, dataclass
from functools import cache

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.correlation import LOUD_FRAMES, shared_frames
from corpuskit.signals.runs import longest_run
from corpuskit.signals.sound import BIN_HZ, FRAME_S, SKETCH_RATE, Sound, frames_at

__all__ = ["Resemblance", "closing_skew", "dropout", "low_share", "resemblances"]

_QUIET_FRAMES = 4
_PART_S, _MOST_PARTS = 4, 60
_BAND_BINS = 16
_FORMANTS_HZ = (400, 3600)
_HARMONICS_HZ = (70, 1200)
_PITCH_HZ = (60, 700)
_LAG_STEPS = 320
_FEWEST_VOICED = 5
_TINY = np.float32(1e-20)


@dataclass(frozen=True)
class Resemblance:
    """What a channel has in common with the microphone."""

    formants: float
    """How alike the spectral envelopes move: 1 for a copy, near 0 for an EGG."""
    voicing: float
    """Share of the voiced frames in which the channel has the voice's period. NaN without any."""


def resemblances(
    mic: Sound, channels: list[Sound], offset: float, drift: float
) -> list[Resemblance]:
    """Compare each channel of an aligned recording with the microphone."""
    centres = shared_frames(mic, channels[0], offset, drift, most=LOUD_FRAMES)
    count = min(_MOST_PARTS, round(mic.duration / _PART_S))
    if count < 2:
        return _compare(mic, channels, centres, offset, drift)
    # Part by part, or the loudest stretch would speak for all of a long recording.
    place = (centres * count / mic.duration).astype(int)
    speaking = mic.speaking[frames_at(centres)]
    parts = [
        _compare(mic, channels, centres[place == i], offset, drift)
        for i in np.unique(place[speaking])
    ]
    values = np.array([[astuple(one) for one in part] for part in parts if part[0].voicing >= 0])
    if not len(values):
        return _compare(mic, channels, centres, offset, drift)
    return [Resemblance(*both) for both in values.mean(axis=0).tolist()]


def _compare(
    mic: Sound, channels: list[Sound], centres: NDArray[np.float64], offset: float, drift: float
) -> list[Resemblance]:
    if len(centres) < _FEWEST_VOICED:
        return [Resemblance(0.0, np.nan)] * len(channels)
    bins = int(min(_FORMANTS_HZ[1], 0.47 * mic.rate, 0.47 * channels[0].rate) / BIN_HZ)

    def powers(at: NDArray[np.float64]) -> NDArray[np.float32]:
        there = at * (1 + drift) + offset
        return np.stack([mic.power(at, bins), *(one.power(there, bins) for one in channels)])

    loud, quiet = powers(centres[:LOUD_FRAMES]), powers(centres[-_QUIET_FRAMES:])
    lowest = int(_HARMONICS_HZ[0] / BIN_HZ)
    level = loud[0, :, lowest:].sum(axis=1)
    speech = loud[:, level > level.max() / 300]
    periodicity = _periodicity(
        speech, quiet[:, quiet[0, :, lowest:].sum(axis=1) < level.max() / 100]
    )
    voiced = periodicity[0] > 0.7
    if voiced.sum() < _FEWEST_VOICED:
        return [Resemblance(one, np.nan) for one in _formant_likeness(loud).tolist()]
    # Voiced frames only: between vowels and fricatives, an EGG's spectrum changes too.
    formants = _formant_likeness(speech[:, voiced])
    voicing = (periodicity[1:, voiced] > 0.5).mean(axis=1)
    return [Resemblance(*both) for both in zip(formants.tolist(), voicing.tolist(), strict=True)]


def _formant_likeness(power: NDArray[np.float32]) -> NDArray[np.float32]:
    first = int(_FORMANTS_HZ[0] / BIN_HZ)
    count = (power.shape[2] - first) // _BAND_BINS
    bands = power[:, :, first : first + count * _BAND_BINS]
    envelope = np.log(bands.reshape(*power.shape[:2], count, _BAND_BINS).sum(axis=3) + _TINY)
    # Without the device's colouring, and without level, tilt and bend, which the voice source
    # gives to the EGG as well, only the vocal tract is left.
    envelope -= envelope.mean(axis=1, keepdims=True)
    detail = (envelope @ _detrending(count)).reshape(len(power), -1)
    # Concordance, not correlation: the faint ripple that an EGG shares must count for little.
    size = np.einsum("ij,ij->i", detail, detail) + np.float32(1e-3)
    likeness: NDArray[np.float32] = 2 * (detail[1:] @ detail[0]) / (size[1:] + size[0])
    return likeness


@cache
def _detrending(count: int) -> NDArray[np.float32]:
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, count), 3))[0]
    return np.asarray(np.eye(count) - basis @ basis.T, dtype=np.float32)


def _periodicity(speech: NDArray[np.float32], pauses: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each signal and frame, its autocorrelation at the first signal's pitch period."""
    low, high = (round(hz / BIN_HZ) for hz in _HARMONICS_HZ)
    bins = np.arange(high, dtype=np.float32)
    power = speech[:, :, :high] * (bins >= low)
    heard = power
    if pauses.shape[1]:
        # What goes on through speech and pauses is hum, however close to the voice's pitch.
        steady = np.minimum(pauses[:, :, :high].min(axis=1), power.min(axis=1, initial=np.inf))
        heard = np.maximum(power - 2 * steady[:, None], 0)
    shortest, longest = (round(_LAG_STEPS / FRAME_S / hz) for hz in reversed(_PITCH_HZ))
    # Flattened, or one strong formant passes for the pitch.
    magnitude = np.sqrt(heard[0])
    ripple = magnitude / (magnitude @ _smoothing(high) + _TINY) - 1
    lagged = scipy.fft.irfft(ripple, _LAG_STEPS)[:, shortest:longest]
    period = shortest + lagged.argmax(axis=1)
    harmonic = np.outer(period / _LAG_STEPS, bins).astype(np.float32)
    # The larynx's slow movement outweighs its vibration many times: look from the pitch upward.
    weight = (harmonic > 0.7) * bins
    comb = (heard * (weight * np.cos(2 * np.pi * harmonic))).sum(axis=2)
    return np.asarray(comb / ((power * weight).sum(axis=2) + _TINY) / _window_overlap()[period])


@cache
def _smoothing(bins: int) -> NDArray[np.float32]:
    apart_hz = np.abs(np.subtract.outer(np.arange(bins), np.arange(bins))) * BIN_HZ
    weight = np.maximum(1 - apart_hz / 400, 0)
    return np.asarray(weight / weight.sum(axis=0), dtype=np.float32)


@cache
def _window_overlap() -> NDArray[np.float64]:
    """Autocorrelation of the frame's window, which is what a perfectly periodic signal reaches."""
    window = np.hanning(_LAG_STEPS)
    overlap = np.correlate(window, window, "full")[_LAG_STEPS - 1 :]
    return np.asarray(overlap / overlap[0])


def low_share(sound: Sound) -> float:
    """How much more a channel moves slowly than quickly, from 0 to 1. Higher for EGG than sound."""
    quick = sound.slope.samples[: 60 * SKETCH_RATE].astype(np.float64)
    if not quick.any():
        return 1.0
    slow = quick.cumsum().var()
    return float(slow / (slow + quick @ quick / len(quick)))


def dropout(mic: Sound, egg: Sound, offset: float, drift: float) -> tuple[float, float]:
    """The most seconds of loud speech in a row for which the EGG stands still, and their start."""
    there = frames_at(mic.centres * (1 + drift) + offset)
    loud = mic.speaking & (there >= 0) & (there < len(egg.loudness))
    if not loud.any():
        return 0.0, 0.0
    movement = egg.loudness[there[loud]]
    still = longest_run(movement <= np.sort(movement)[len(movement) * 3 // 4] / 1000)
    return len(still) * (FRAME_S / 2), float(mic.centres[loud][still.start])


def closing_skew(egg: Sound) -> float:
    """Skew of the EGG's slope. The folds close faster than they open, so upright is positive."""
    slope = egg.slope.samples
    spread, cubes = float(slope @ slope), float((slope * slope) @ slope)
    return float(cubes * len(slope) ** 0.5 / spread**1.5) if spread > 0 else 0.0
