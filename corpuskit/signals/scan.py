"""Look for many short sounds in one pass over a long one."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TypeVar

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.correlation import LOWEST_HZ, faded_spectrum
from corpuskit.signals.sound import SKETCH_RATE, Sound
from corpuskit.signals.track import Source, loudest

__all__ = ["Probe", "scan"]

Key = TypeVar("Key")

PROBE_S = 4.0

_SIZE = 1 << 16
_BAND = slice(LOWEST_HZ * _SIZE // SKETCH_RATE, int(0.45 * _SIZE))
# In standard deviations. Other speech of the same voice mostly stays under this.
_PROMISING = 20.0
_LESSER_LEADS = 3
_AT_ONCE = 16


class Probe:
    """The loudest few seconds of a sound, reduced to what a scan needs: some 64 kB."""

    def __init__(self, sound: Sound) -> None:
        piece, self.start, _ = loudest(sound, PROBE_S)
        self._sketch = piece.sketch
        self._spectrum: NDArray[np.complex64] | None = None

    def spectrum(self, *, keep: bool) -> NDArray[np.complex64]:
        spectrum = _whitened(self._sketch).conj() if self._spectrum is None else self._spectrum
        self._spectrum = spectrum if keep else None
        return spectrum


def scan(probes: MutableMapping[Key, Probe], long: Source) -> Iterator[tuple[Key, float]]:
    """Yield keys with a time at which their sounds may start in ``long``.

    Promising leads come as they are met, and each key's best few others at the end. Delete a key
    once it is found: the rest of the scan then does without it.
    """
    lesser: dict[Key, list[tuple[float, float]]] = {key: [] for key in probes}
    for key, score, start in _peaks(probes, long):
        if score >= _PROMISING:
            yield key, start
        else:
            lesser[key] = sorted([*lesser[key], (score, start)], reverse=True)[:_LESSER_LEADS]
    yield from (
        (key, start) for key, leads in lesser.items() for _, start in leads if key in probes
    )


def _peaks(probes: Mapping[Key, Probe], long: Source) -> Iterator[tuple[Key, float, float]]:
    """Each probe's best score and start in each block."""
    length_s = (_SIZE - 16) / SKETCH_RATE
    for start in np.arange(0, max(long.duration - PROBE_S, 1), length_s - PROBE_S):
        if not probes:
            return
        part, origin = long.between(start, start + length_s)
        if part.duration < 0.1:
            return
        block, keys = _whitened(part.sketch), list(probes)
        for first in range(0, len(keys), _AT_ONCE):
            some = {key: probes[key] for key in keys[first : first + _AT_ONCE] if key in probes}
            cross = np.zeros((len(some), _SIZE // 2 + 1), np.complex64)
            for row, probe in zip(cross, some.values(), strict=True):
                # Spectra are four times the size, so only those of the next in line are kept.
                np.multiply(block, probe.spectrum(keep=first < 256), out=row[_BAND])
            curves = np.abs(scipy.fft.irfft(cross, norm="forward", workers=-1))
            for (key, probe), curve in zip(some.items(), curves, strict=True):
                at = int(curve.argmax())
                # In the first block, a late peak can be a sound that began before the file.
                early = not start and at > _SIZE - PROBE_S * SKETCH_RATE / 2
                time = origin + (at - _SIZE * early) / SKETCH_RATE - probe.start
                yield key, float(curve[at]) / (2 * len(block)) ** 0.5, time


def _whitened(sketch: NDArray[np.float32]) -> NDArray[np.complex64]:
    spectrum = faded_spectrum(sketch[:_SIZE], SKETCH_RATE, _SIZE)[_BAND]
    return np.asarray(spectrum / (np.abs(spectrum) + np.float32(1e-30)))
