"""One channel of sound, with the reduced forms that alignment and screening work on."""

from __future__ import annotations

from functools import cache, cached_property

import numpy as np
import scipy
import soxr
from numpy.typing import NDArray

from corpuskit.signals.windows import windows

__all__ = ["Sound"]

SKETCH_RATE = 4000
WIDE_RATE = 16000
FRAME_S = 0.04
BIN_HZ = 1 / FRAME_S


class Sound:
    """Contiguous samples and their rate. The reduced forms are computed once, on first use."""

    def __init__(self, samples: NDArray[np.float32], rate: float) -> None:
        self.samples = samples
        self.rate = rate
        self.duration = len(samples) / rate
        self._last: tuple[NDArray[np.float64], NDArray[np.complex64]] | None = None

    def between(self, start: float, stop: float) -> tuple[Sound, float]:
        """A part, and the exact time at which it starts."""
        first = max(0, round(start * self.rate))
        last = max(first, round(stop * self.rate))
        return Sound(self.samples[first:last], self.rate), first / self.rate

    def block_means(self) -> Sound:
        """A rough copy at 4 kHz or a little more.

        Block means stand in for a low-pass filter at a tenth of its cost. What aliases does not
        correlate between two devices, so it only adds a little noise to a search.
        """
        block = max(1, int(self.rate // SKETCH_RATE))
        whole = len(self.samples) // block * block
        means = self.samples[:whole].reshape(-1, block) @ np.full(block, 1 / block, np.float32)
        return Sound(means, self.rate / block)

    @cached_property
    def slope(self) -> Sound:
        """The first difference of the block means: no offset, and little drift or rumble."""
        rough = self.block_means()
        return Sound(np.diff(rough.samples), rough.rate)

    @cached_property
    def sketch(self) -> NDArray[np.float32]:
        """The slope at exactly 4 kHz."""
        return self.slope._resampled(SKETCH_RATE, "QQ")

    @cached_property
    def wide(self) -> NDArray[np.float32]:
        """The first difference at 16 kHz, for when the sketch leaves a doubt."""
        return np.diff(self._resampled(WIDE_RATE, "HQ"))

    def _resampled(self, rate: int, quality: str) -> NDArray[np.float32]:
        if rate == self.rate:
            return self.samples
        return np.asarray(soxr.resample(self.samples, self.rate, rate, quality))

    @cached_property
    def loudness(self) -> NDArray[np.float32]:
        """Energy of each frame. Frames overlap by half."""
        slope, rate = self.slope.samples, self.slope.rate
        count = int(len(slope) / rate / (FRAME_S / 2))
        edges = np.rint(np.arange(count + 1) * (rate * FRAME_S / 2)).astype(np.intp)
        halves: NDArray[np.float32] = np.add.reduceat(np.square(slope[: edges[-1]]), edges[:-1])
        return halves[:-1] + halves[1:]

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """The time of each frame of ``loudness``."""
        return np.arange(1, len(self.loudness) + 1, dtype=np.float64) * np.float64(FRAME_S / 2)

    @property
    def speaking(self) -> NDArray[np.bool_]:
        """Which frames are within 20 dB of the loudest."""
        return np.asarray(self.loudness > self.loudness.max(initial=0) / 100)

    def spectra(
        self, centres: NDArray[np.float64], bins: int
    ) -> tuple[NDArray[np.complex64], NDArray[np.float64]]:
        """Spectra of 40 ms frames near the given times, and the frames' exact centres.

        Frames last equally long at every rate, so two devices share bins without resampling.
        """
        size = round(self.rate * FRAME_S)
        starts = np.rint(centres * self.rate - size / 2).astype(np.int64)
        starts = np.minimum(np.maximum(starts, 0), len(self.samples) - size)
        frames = windows(self.samples, size)[starts]
        frames *= _hann(size)
        spectra = np.ascontiguousarray(scipy.fft.rfft(frames)[:, :bins])
        self._last = centres, spectra
        return spectra, (starts + size / 2) / self.rate

    def power(self, centres: NDArray[np.float64], bins: int) -> NDArray[np.float32]:
        """Power spectra of frames. Those that an alignment has just looked at are not redone."""
        near, spectra = self._last or (centres[:0], np.zeros((0, 0), np.complex64))
        if (
            len(near) != len(centres)
            or spectra.shape[1] < bins
            or abs(near - centres).max() > 0.002
        ):
            spectra, _ = self.spectra(centres, bins)
        return np.square(np.abs(spectra[:, :bins]), dtype=np.float32)


def frames_at(times: NDArray[np.float64]) -> NDArray[np.intp]:
    """The index of the frame nearest to each time: the inverse of ``Sound.centres``."""
    return np.rint(times / (FRAME_S / 2)).astype(np.intp) - 1


@cache
def _hann(size: int) -> NDArray[np.float32]:
    return np.hanning(size + 1)[:-1].astype(np.float32)
