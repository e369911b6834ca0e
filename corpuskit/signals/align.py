"""Put two recordings of one sound on one clock, or refuse to."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpuskit.errors import UsageError
from corpuskit.signals.alignment import Alignment
from corpuskit.signals.correlation import Closeup, closeup, search
from corpuskit.signals.samples import to_float
from corpuskit.signals.sound import FRAME_S, Sound

__all__ = ["Match", "align", "match"]

# One sentence spoken twice scores up to about 5.5; a microphone across a room over 10.
_NEEDED_SCORE = 8.0
_DOUBTFUL_RIVAL = 0.6
_EQUAL_RIVAL = 0.9
_CLEAR_POLARITY = 0.35
_DRIFT_FROM_S = 8.0
_MOST_DRIFT = 1e-3
_MOST_PIECES = 12
_SMALLEST_SLIP_S = 2e-5
_LARGEST_MISFIT_S = 1e-3
_LOWEST_RATE = 4000


@dataclass(frozen=True)
class Match:
    """An alignment whose polarity is still open, so that a whole sitting can settle it."""

    upright_offset: float = math.nan
    inverted_offset: float = math.nan
    polarity: float = 0.0
    """How far the upright peak tops the inverted one, from -1 to 1."""
    drift: float = 0.0
    confidence: float = 0.0

    @property
    def ok(self) -> bool:
        return self.confidence >= 0.5

    @property
    def offset(self) -> float:
        return self.upright_offset if self.polarity >= 0 else self.inverted_offset


@dataclass(frozen=True)
class _Piece:
    sound: Sound
    start: float
    lag: float
    confidence: float


def align(mic: ArrayLike, mic_rate: float, other: ArrayLike, other_rate: float) -> Alignment:
    """Find where the microphone's sound lies in another device's recording of it.

    Either may start first or be much longer. Drift is measured when both last 8 s or more, and
    is 0 otherwise.
    """
    found = match(_sound("mic", mic, mic_rate), _sound("other", other, other_rate))
    inverted = found.polarity < 0 if abs(found.polarity) >= _CLEAR_POLARITY else None
    return Alignment(found.offset, found.drift, inverted, found.confidence, found.ok)


def _sound(name: str, signal: ArrayLike, rate: float) -> Sound:
    samples = np.asarray(signal)
    if samples.ndim != 1 or samples.dtype.kind not in "iuf":
        raise UsageError(
            f"{name} must be one channel of numbers, not {samples.dtype} of shape "
            f"{samples.shape}. Pick a channel, such as {name}[:, 0]."
        )
    if not _LOWEST_RATE <= rate < math.inf:
        raise UsageError(f"The rate of {name} must be at least {_LOWEST_RATE} Hz, not {rate}.")
    scaled = np.nan_to_num(to_float(samples), copy=False, posinf=0, neginf=0)
    # Spectra are multiplied in single precision, which very large or small units would leave.
    scaled /= max(scaled.max(initial=0), -scaled.min(initial=0)) or 1
    return Sound(scaled, rate)


def match(mic: Sound, other: Sound) -> Match:
    """Align two sounds."""
    if min(mic.duration, other.duration) < _DRIFT_FROM_S:
        return _locate(mic, other)
    if mic.duration <= other.duration:
        return _follow(mic, other)
    back = _follow(other, mic)
    pace = 1 + back.drift
    return replace(
        back,
        upright_offset=-back.upright_offset / pace,
        inverted_offset=-back.inverted_offset / pace,
        drift=1 / pace - 1,
    )


def _locate(mic: Sound, other: Sound) -> Match:
    found = search(mic, other)
    close = closeup(mic, other, found.offset)
    if (
        close is None
        or close.best.score < 1.25 * _NEEDED_SCORE
        or found.rival > _DOUBTFUL_RIVAL
        or close.rival > _EQUAL_RIVAL * close.best.score
    ):
        found = search(mic, other, wide=True)
        close = closeup(mic, other, found.offset, frames=128)
    if close is None:
        return Match()
    margin = max(0, min(close.best.score / _NEEDED_SCORE, _EQUAL_RIVAL / max(found.rival, 1e-3)))
    confidence = margin**2 / (1 + margin**2)
    if margin < 1:
        return Match(confidence=confidence)
    if close.unmatched and _lies_elsewhere(
        *mic.between(*close.unmatched), other, close.best.offset
    ):
        return Match()  # Dropped samples or an edit: no single offset is right for both parts.
    return Match(close.upright.offset, close.inverted.offset, _polarity([close]), 0.0, confidence)


def _lies_elsewhere(part: Sound, start: float, other: Sound, offset: float) -> bool:
    """Whether a part of the microphone matches much better at another lag than at the offset."""
    region, origin = other.between(start + offset - 1, start + offset + part.duration + 1)
    expected, lag = start + offset - origin, search(part, region).offset
    if abs(lag - expected) < 2 * _LARGEST_MISFIT_S:
        return False
    there, here = closeup(part, region, lag), closeup(part, region, expected)
    return bool(there and here and there.best.score > max(_NEEDED_SCORE, 3 * here.best.score))


def _polarity(closeups: list[Closeup]) -> float:
    upright = sum(close.upright.score for close in closeups)
    inverted = sum(close.inverted.score for close in closeups)
    return (upright - inverted) / max(upright, inverted)


def _follow(short: Sound, long: Sound) -> Match:
    """Locate pieces of the shorter sound in the longer, and fit one line through their lags."""
    located: list[_Piece] = []
    for piece, start in _pieces(short):
        region, origin = long, 0.0
        if located:
            slack = 0.25 + _MOST_DRIFT * abs(start - located[0].start)
            expected = start + located[0].lag
            region, origin = long.between(expected - slack, expected + piece.duration + slack)
        found = _locate(piece, region)
        if found.ok:
            located.append(_Piece(piece, start, found.offset + origin - start, found.confidence))
    if not located:
        return Match()
    starts = np.array([piece.start for piece in located])
    middles = starts + located[0].sound.duration / 2
    lags = np.array([piece.lag for piece in located])
    drift, offset = _line(middles, lags)
    if np.abs(drift * middles + offset - lags).max() > _LARGEST_MISFIT_S:
        return Match()  # Dropped samples or an edit: no single clock describes both parts.
    # Drift smears each piece's peak. With it known and taken out, the peaks are sharp again.
    for _ in range(2):
        looks = [closeup(p.sound, long, p.start * (1 + drift) + offset, drift) for p in located]
        closeups = [look for look in looks if look]
        if len(closeups) < len(looks):
            return Match()
        polarity = _polarity(closeups)
        peaks = np.array([[look.upright.offset, look.inverted.offset] for look in closeups]).T
        both = peaks - starts + drift * (middles - starts)
        drift, offset = _line(middles, both[int(polarity < 0)])
    upright, inverted = (both - drift * middles).mean(axis=1).tolist()
    confidence = float(np.median([piece.confidence for piece in located]))
    return Match(upright, inverted, polarity, drift, confidence)


def _pieces(sound: Sound) -> list[tuple[Sound, float]]:
    """The loudest few seconds in each of up to twelve equal parts, loudest first."""
    length_s = min(4.0, sound.duration / 4)
    hop_s = FRAME_S / 2
    width = int(length_s / hop_s) - 2
    total = np.cumsum(sound.loudness, dtype=np.float64)
    energy = total[width:] - total[:-width]
    count = min(_MOST_PIECES, int(sound.duration / length_s))
    edges = np.linspace(0, len(total), count + 1).astype(int)
    starts = [
        first + int(energy[first : max(first + 1, last - width)].argmax())
        for first, last in pairwise(edges.tolist())
    ]
    starts.sort(key=lambda start: -energy[start])
    return [sound.between(start * hop_s, start * hop_s + length_s) for start in starts]


def _line(times: NDArray[np.float64], lags: NDArray[np.float64]) -> tuple[float, float]:
    """Drift and offset. A slope that moves the lag by less than a sample is noise."""
    if len(times) > 1:
        drift, offset = np.polyfit(times, lags, 1).tolist()
        if abs(drift) * np.ptp(times) > _SMALLEST_SLIP_S and abs(drift) <= _MOST_DRIFT:
            return drift, offset
    return 0.0, float(np.mean(lags))
