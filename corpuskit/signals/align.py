"""Put two recordings of one sound on one clock, or refuse to."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from corpuskit.errors import UsageError
from corpuskit.signals.alignment import Alignment
from corpuskit.signals.correlation import Closeup, closeup, search
from corpuskit.signals.samples import to_float
from corpuskit.signals.scan import Probe, scan
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Source, loud_pieces

__all__ = ["Match", "align", "confirmed", "match"]

# One sentence spoken twice scores up to about 5.5; a microphone across a room over 10.
_NEEDED_SCORE = 8.0
# Of a search: well under what true pairs score. Unrelated ones can pass too.
WORTH_A_LOOK = 12.0
_DOUBTFUL_RIVAL = 0.6
_EQUAL_RIVAL = 0.9
_CLEAR_POLARITY = 0.35
_DRIFT_FROM_S = 8.0
_MOST_DRIFT = 1e-3
_ONE_PIECE_UP_TO_S = 60.0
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

    def later(self, seconds: float) -> Match:
        """With both offsets that much greater."""
        upright, inverted = self.upright_offset + seconds, self.inverted_offset + seconds
        return replace(self, upright_offset=upright, inverted_offset=inverted)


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


def match(mic: Source, other: Source) -> Match:
    """Align two sounds."""
    short = min(mic.duration, other.duration) < _DRIFT_FROM_S
    if short and isinstance(mic, Sound) and isinstance(other, Sound):
        return _locate(mic, other)
    if mic.duration > other.duration:
        back = match(other, mic)
        pace = 1 + back.drift
        upright, inverted = -back.upright_offset / pace, -back.inverted_offset / pace
        return replace(back, upright_offset=upright, inverted_offset=inverted, drift=1 / pace - 1)
    if short:
        places = _places([mic.between(0, mic.duration)[0]], other)
        return max((found for _, found in places), key=lambda one: one.confidence, default=Match())
    return _follow(mic, other)


def _near(mic: Sound, other: Source, offset: float, slack: float = 1.0) -> Match:
    """Align a sound with only the part of another in which it is expected."""
    region, origin = other.between(offset - slack, offset + mic.duration + slack)
    return match(mic, region).later(origin)


def confirmed(mic: Sound, other: Source, lead: float) -> Match:
    """Align at a lead, which was the best of very many places: a plain search must bear it out."""
    region, _ = other.between(lead - 1, lead + mic.duration + 1)
    return _near(mic, other, lead) if search(mic, region).score >= WORTH_A_LOOK else Match()


def _places(sounds: list[Sound], other: Source) -> Iterator[tuple[int, Match]]:
    """Wherever ``other`` holds one of the sounds: its place in the list, and its match."""
    if isinstance(other, Sound):
        tries = ((i, _locate(sound, other)) for i, sound in enumerate(sounds))
    else:
        leads = scan(dict(enumerate(map(Probe, sounds))), other)
        tries = ((i, confirmed(sounds[i], other, offset)) for i, offset in leads)
    return (one for one in tries if one[1].ok)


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


def _follow(short: Source, long: Source) -> Match:
    """Locate pieces of the shorter sound in the longer, and fit one line through their lags."""
    pieces = loud_pieces(short, min(4.0, short.duration / 4))
    located: list[_Piece] = []
    # In an hour of one voice a piece can match by chance, but the other pieces will not follow.
    for first, anchor in _places([piece for piece, _ in pieces], long):
        lag, followed = anchor.offset - pieces[first][1], []
        for i, (piece, start) in enumerate(pieces):
            slack = 0.25 + _MOST_DRIFT * abs(start - pieces[first][1])
            if (found := anchor if i == first else _near(piece, long, start + lag, slack)).ok:
                followed.append(_Piece(piece, start, found.offset - start, found.confidence))
        overlap = min(short.duration, long.duration - lag) - max(0, -lag)
        if len(followed) > len(located) and (len(followed) > 1 or overlap <= _ONE_PIECE_UP_TO_S):
            located = followed
        if len(located) > 2 or 2 * len(located) >= len(pieces):
            break
    if not located:
        return Match()
    starts = np.array([piece.start for piece in located])
    middles = starts + located[0].sound.duration / 2
    lags = np.array([piece.lag for piece in located])
    drift, offset = _line(middles, lags)
    if np.abs(drift * middles + offset - lags).max() > _LARGEST_MISFIT_S:
        return Match()  # Dropped samples or an edit: no single clock describes both parts.
    regions = [long.between(p.start + p.lag - 0.1, p.start + p.lag + 4.2) for p in located]
    origins = np.array([origin for _, origin in regions])
    # Drift smears each piece's peak. With it known and taken out, the peaks are sharp again.
    for _ in range(2):
        looks = [
            closeup(p.sound, region, p.start * (1 + drift) + offset - origin, drift)
            for p, (region, origin) in zip(located, regions, strict=True)
        ]
        closeups = [look for look in looks if look]
        if len(closeups) < len(looks):
            return Match()
        polarity = _polarity(closeups)
        peaks = np.array([[look.upright.offset, look.inverted.offset] for look in closeups]).T
        both = peaks + origins - starts + drift * (middles - starts)
        drift, offset = _line(middles, both[int(polarity < 0)])
    upright, inverted = (both - drift * middles).mean(axis=1).tolist()
    confidence = float(np.median([piece.confidence for piece in located]))
    return Match(upright, inverted, polarity, drift, confidence)


def _line(times: NDArray[np.float64], lags: NDArray[np.float64]) -> tuple[float, float]:
    """Drift and offset. A slope that moves the lag by less than a sample is noise."""
    if len(times) > 1:
        drift, offset = np.polyfit(times, lags, 1).tolist()
        if abs(drift) * np.ptp(times) > _SMALLEST_SLIP_S and abs(drift) <= _MOST_DRIFT:
            return drift, offset
    return 0.0, float(np.mean(lags))
