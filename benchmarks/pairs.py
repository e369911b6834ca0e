"""Pairs of recordings with a known offset, made from real speech."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft
import scipy.signal
import soundfile
import soxr

MIC_RATE, DEVICE_RATE = 48_000, 44_100


@dataclass(frozen=True)
class Pair:
    mic: np.ndarray
    device: np.ndarray
    offset: float
    inverted: bool


def speech(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, always_2d=True)
    return soxr.resample(samples[:, 0], rate, MIC_RATE)


def room(sound: np.ndarray, rng: np.random.Generator, tail_db: float, echo: float) -> np.ndarray:
    """The direct sound, three discrete echoes up to ``echo`` as strong, and a diffuse tail."""
    time = np.arange(int(0.4 * MIC_RATE)) / MIC_RATE
    response = rng.standard_normal(len(time)) * 10 ** (-3 * time / rng.uniform(0.2, 0.7))
    response[time < 0.002] = 0
    response *= 10 ** (tail_db / 20) / np.linalg.norm(response)
    response[0] = 1
    response[rng.integers(72, 2400, 3)] += echo * np.array([1, 0.6, 0.4]) * rng.choice([-1, 1], 3)
    return scipy.signal.fftconvolve(sound, response)[: len(sound)]


def soil(sound: np.ndarray, rng: np.random.Generator, snr_db: float, mains: int) -> np.ndarray:
    """Add white noise, and hum of nine harmonics up to three times as loud as the speech."""
    time = np.arange(len(sound)) / MIC_RATE
    hum = sum(np.sin(2 * np.pi * (mains * k * time + rng.random())) / k for k in range(1, 10))
    noise = rng.standard_normal(len(sound)) * 10 ** (-snr_db / 20)
    return sound + sound.std() * (noise + rng.uniform(0, 3) * hum)


def pair(path: Path, rng: np.random.Generator) -> Pair:
    clean = speech(path)
    offset = rng.uniform(-0.3 * len(clean) / MIC_RATE, 2)
    snr_db, tail_db, echo = rng.uniform(0, 30), rng.uniform(-15, 3), rng.uniform(0, 0.8)
    inverted, mains = bool(rng.integers(2)), int(rng.choice([50, 60]))
    # Delayed in the frequency domain, so that the offset is not a whole number of samples.
    size = scipy.fft.next_fast_len(2 * len(clean) + 3 * MIC_RATE, real=True)
    turn = np.exp(-2j * np.pi * scipy.fft.rfftfreq(size, 1 / MIC_RATE) * offset)
    late = scipy.fft.irfft(scipy.fft.rfft(room(clean, rng, tail_db, echo), size) * turn, size)
    late = late[: len(clean) + int((offset + rng.uniform(-0.2, 0.5)) * MIC_RATE)]
    device = soxr.resample(soil(late, rng, snr_db, mains), MIC_RATE, DEVICE_RATE)
    mic = soil(room(clean, rng, -15, 0.2), rng, rng.uniform(15, 40), mains)
    return Pair(mic, -device if inverted else device, offset, inverted)
