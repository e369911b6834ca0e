"""Other recordings that an utterance could have been: by another voice, or in another room."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import soxr
from numpy.typing import NDArray
from scipy import fft

from corpuskit.files import digest
from corpuskit_recipes.core.examples import RATE, Array

View = Literal["lower", "higher", "room"]

_FRAME = RATE // 50
_PAUSE_DB = 35
_MARGIN_FRAMES = 4
_LEVEL = 0.05
# Pitch, formants and tempo change together, as they do between larger and smaller speakers.
_SPEEDS = {"lower": (0.85, 0.95), "higher": (1.05, 1.18)}


def prepared(sound: Array, view: View | None = None, draw: int = 0) -> Array:
    """Without the silence around it and at one level, since both are the recordist's doing.

    A view's random numbers come from the samples, so it is the same in every run.
    """
    rng = np.random.default_rng([int(digest(sound.data), 16), draw])
    sound = _trimmed(sound - sound.mean())
    if view == "room":
        sound = _in_a_room(sound, rng)
    elif view:
        sound = soxr.resample(sound, RATE * rng.uniform(*_SPEEDS[view]), RATE)
    return (sound * (_LEVEL / max(_rms(sound), 1e-9))).astype(np.float32)


def _trimmed(sound: Array) -> Array:
    if not (count := len(sound) // _FRAME):
        return sound
    power = np.square(sound[: count * _FRAME]).reshape(count, _FRAME).mean(1)
    loud = np.flatnonzero(power >= power.max() * 10 ** (-_PAUSE_DB / 10))
    start, stop = max(0, loud[0] - _MARGIN_FRAMES), loud[-1] + 1 + _MARGIN_FRAMES
    return sound[start * _FRAME : stop * _FRAME]


def _in_a_room(sound: Array, rng: np.random.Generator) -> NDArray[Any]:
    """Reverberation, a microphone's uneven response and band, and coloured noise."""
    size = fft.next_fast_len(len(sound) + RATE // 2, real=True)
    hz = np.maximum(fft.rfftfreq(size, 1 / RATE), 1)
    seconds = np.arange(RATE // 2) / RATE
    echo = rng.standard_normal(len(seconds)) * 10 ** (-3 * seconds / rng.uniform(0.1, 0.6))
    echo *= 10 ** (-rng.uniform(0, 20) / 20) / np.linalg.norm(echo)
    echo[0] += 1
    knots = np.geomspace(60, RATE / 2, 8)
    gains_db = rng.normal(0, 4, len(knots)) + rng.normal(0, 5) * np.linspace(-1, 1, len(knots))
    response = 10 ** (np.interp(np.log(hz), np.log(knots), gains_db) / 20)
    low, high = rng.uniform(20, 200), rng.uniform(3400, 14_000)
    response /= np.sqrt((1 + (low / hz) ** 4) * (1 + (hz / high) ** 24))
    heard = fft.irfft(fft.rfft(sound, size) * fft.rfft(echo, size) * response, size)[: len(sound)]
    colour = np.maximum(hz, 50) ** -rng.uniform(0, 1)
    noise = fft.irfft(fft.rfft(rng.standard_normal(size)) * colour, size)[: len(sound)]
    gain = _rms(heard) / _rms(noise) * 10 ** (-rng.uniform(12, 45) / 20)
    noisy: NDArray[Any] = heard + gain * noise
    return noisy


def _rms(sound: NDArray[Any]) -> float:
    return float(np.sqrt(np.square(sound).mean()))
