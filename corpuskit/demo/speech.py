"""Synthetic speech with the EGG and the articulation that go with it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr
from numpy.typing import NDArray

__all__ = ["DEVICE_RATE", "EMA_RATE", "MIC_RATE", "SENSORS", "Manner", "Speech", "synthesize"]

Signal = NDArray[np.float64]

MIC_RATE, DEVICE_RATE, EMA_RATE = 48_000, 44_100, 250

# Rest position (mm), then the movement (mm) for a fully open and for a fully front vowel.
SENSORS = {
    "upper_lip": ((62, 0, -38), (0, 0, 1), (-2, 0, 0)),
    "lower_lip": ((58, 0, -58), (-3, 0, -9), (-2, 0, 0)),
    "left_corner": ((46, 24, -49), (-1, -1, -3), (-3, 2, 0)),
    "right_corner": ((46, -24, -49), (-1, 1, -3), (-3, -2, 0)),
    "tongue_root": ((2, 0, -34), (-4, 0, -9), (9, 0, 1)),
    "tongue_middle": ((16, 0, -33), (-3, 0, -11), (8, 0, 5)),
    "tongue_tip": ((32, 0, -43), (-2, 0, -9), (7, 0, 3)),
}
# Formants (Hz), openness and frontness of /i e a o u/.
_VOWELS = (
    ((300, 2250, 3000), 0.0, 1.0),
    ((480, 1900, 2600), 0.45, 0.75),
    ((780, 1250, 2500), 1.0, 0.4),
    ((500, 850, 2650), 0.5, 0.1),
    ((330, 750, 2300), 0.1, 0.0),
)
_PAUSE_S, _SYLLABLE_S = 0.3, 0.22


@dataclass(frozen=True)
class Manner:
    """How an utterance is spoken. Each number shows best in one stream."""

    effort: float = 1.0
    """The gain of the vowels. That of the hisses is its square."""
    contact: float = 0.6
    """The share of a cycle in which the folds touch."""
    movement: float = 1.0
    """The gain of the articulators' movements."""


PLAIN = Manner()


@dataclass(frozen=True)
class Speech:
    """One utterance. ``sound`` and ``contact`` are clean, and at the microphone's rate."""

    sound: Signal
    contact: Signal
    ema: Signal
    """(frames, sensors, 6): x, y, z, phi, theta, rms."""
    seed: int

    def microphone(self) -> Signal:
        return self.sound + np.random.default_rng([self.seed, 1]).normal(0, 3e-4, len(self.sound))

    def device(self, offset: float) -> Signal:
        """The EGG device's (audio, EGG), in which the utterance starts ``offset`` seconds in."""
        rng = np.random.default_rng([self.seed, 2])
        room = self.sound + 0.3 * np.roll(self.sound, 310) + 0.15 * np.roll(self.sound, 770)
        both = np.stack([0.4 * room, 0.5 * self.contact], axis=1)
        lead = round(offset * MIC_RATE)
        both = np.pad(both, ((max(lead, 0), MIC_RATE // 20), (0, 0)))[max(-lead, 0) :]
        channels: Signal = soxr.resample(both, MIC_RATE, DEVICE_RATE)
        time = np.arange(len(channels)) / DEVICE_RATE
        channels[:, 0] += 0.002 * np.sin(2 * np.pi * 50 * time)
        channels[:, 1] += 0.08 * np.sin(2 * np.pi * (1.3 * time + rng.random()))
        return channels + rng.normal(0, 5e-4, channels.shape)


def synthesize(
    seed: int, *, pitch_hz: float = 120, syllables: int = 6, manner: Manner = PLAIN
) -> Speech:
    """A string of syllables, each a hiss and a vowel. One seed gives one utterance."""
    rng = np.random.default_rng(seed)
    edges = _PAUSE_S + np.cumsum([0, *rng.uniform(0.8, 1.2, syllables) * _SYLLABLE_S])
    frames = round((edges[-1] + _PAUSE_S) * EMA_RATE)
    time = np.arange(frames * (MIC_RATE // EMA_RATE)) / MIC_RATE
    f0 = pitch_hz * np.interp(time, edges, rng.uniform(0.85, 1.25, len(edges)))
    cycle = np.cumsum(f0) / MIC_RATE % 1
    # The folds close within a twentieth of a cycle, and peel apart slowly.
    contact = np.sin(np.pi * np.interp(cycle, [0, 0.05, manner.contact, 1], [0, 0.5, 1, 1])) ** 2
    pulses = np.diff(contact, prepend=contact[0])
    sound, voicing = np.zeros((2, len(time)))
    vowels = [_VOWELS[i % len(_VOWELS)] for i in np.cumsum(rng.integers(1, 5, syllables))]
    for start, stop, (formants, _, _) in zip(edges, edges[1:], vowels, strict=False):
        part = slice(round(start * MIC_RATE), round((stop + 0.05) * MIC_RATE))
        place = (time[part] - start) / (stop - start)
        voiced = np.interp(place, [0.22, 0.34, 0.88, 1], [0, 1, 0.8, 0])
        hiss = np.interp(place, [0, 0.1, 0.25], [0, 1, 0]) * rng.normal(0, 1, len(place))
        resonances = [*(formants * rng.uniform(0.95, 1.05, 3)), 3600, 4600]
        level = manner.effort * rng.uniform(0.4, 0.7)
        sound[part] += level * _resonate(pulses[part] * voiced, resonances, 110)
        sound[part] += 0.06 * manner.effort**2 * _resonate(hiss, [rng.uniform(3000, 7000)], 2500)
        voicing[part] += voiced
    targets = manner.movement * np.array([vowel[1:] for vowel in vowels])
    ema = _articulation(rng, frames, edges, targets)
    return Speech(sound, (contact - 0.3) * voicing, ema, seed)


def _resonate(source: Signal, resonances_hz: list[float], width_hz: float) -> Signal:
    """The source through resonances in parallel, with a peak of 1."""
    size = scipy.fft.next_fast_len(len(source), real=True)
    hz = scipy.fft.rfftfreq(size, 1 / MIC_RATE)
    response = sum(1j * hz / (peak**2 - hz**2 + 1j * hz * width_hz) for peak in resonances_hz)
    shaped: Signal = scipy.fft.irfft(scipy.fft.rfft(source, size) * response, size)[: len(source)]
    return shaped / float(np.abs(shaped).max())


def _articulation(rng: np.random.Generator, frames: int, edges: Signal, targets: Signal) -> Signal:
    time, middles = np.arange(frames) / EMA_RATE, (edges[:-1] + edges[1:]) / 2
    window = np.hanning(31) / np.hanning(31).sum()
    openness, frontness = (
        np.convolve(np.pad(np.interp(time, middles, target), 15, "edge"), window, "valid")
        for target in targets.T
    )
    rest, opening, fronting = np.array(list(SENSORS.values()), np.float64).transpose(1, 0, 2)
    position = rest + openness[:, None, None] * opening + frontness[:, None, None] * fronting
    angles = np.array([90, 10]) + 2 * (position - rest)[..., [0, 2]]
    residual = np.broadcast_to(rng.uniform(2, 6, (len(rest), 1)), (frames, len(rest), 1))
    values = np.concatenate([position, angles, residual], axis=2)
    return values + rng.normal(0, 0.02, values.shape)
