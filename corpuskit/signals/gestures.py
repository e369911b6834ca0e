"""The landmarks of one constriction gesture, from the speed of the articulator that makes it."""

from __future__ import annotations

import math

import numpy as np
import scipy

from corpuskit.signals.movement import derivative
from corpuskit.signals.peaks import vertex
from corpuskit.signals.runs import runs
from corpuskit.signals.smoothing import Floats

__all__ = ["LANDMARKS", "SIZES", "landmarks"]

LANDMARKS = (
    "onset",
    "peak_velocity",
    "target",
    "constriction",
    "release",
    "release_peak_velocity",
    "offset",
)
SIZES = ("closing_speed", "opening_speed", "closing_distance", "opening_distance")

# A turn counts if it is this share of the track's range: less is a wobble within one movement.
_OF_RANGE = 0.2


def landmarks(
    path: Floats, height: Floats, rate: float, *, threshold: float, least_mm: float
) -> dict[str, float]:
    """``LANDMARKS`` in seconds from the first frame, and ``SIZES`` in mm/s and mm.

    ``path`` is (frame, axis), and ``height`` is greatest at the constriction. What lies beyond the
    ends or in a gap is NaN.
    """
    found = dict.fromkeys((*LANDMARKS, *SIZES), math.nan)
    if not (stretches := runs(~np.isnan(height))):
        return found
    turn = max(least_mm, _OF_RANGE * float(np.nanmax(height) - np.nanmin(height)))
    summits = {_summit(height[one.start : one.stop], turn): one for one in stretches}
    (_, _, peak), stretch = max(summits), summits[max(summits)]
    path, height = path[stretch.start : stretch.stop], height[stretch.start : stretch.stop]
    speed = np.linalg.norm(derivative(path, rate), axis=1)
    last = len(height) - 1
    # A sensor that moves in a loop is slowest a little before or after it is highest.
    while 0 < peak < last and speed[peak] > min(speed[peak - 1], speed[peak + 1]):
        peak += 1 if speed[peak + 1] < speed[peak - 1] else -1
    closing = _approach(speed, height, peak, threshold, turn)
    opening = last - _approach(speed[::-1], height[::-1], last - peak, threshold, turn)[::-1]
    moved = not np.isnan([*closing, *opening]).all() and 0 < peak < last
    stillest = vertex(-(speed**2), np.array([peak]))[0] if moved else math.nan
    if moved:
        closing, opening = np.minimum(closing, stillest), np.maximum(opening, stillest)
    places = [*closing, stillest, *opening]
    found |= {name: (stretch.start + at) / rate for name, at in zip(LANDMARKS, places, strict=True)}
    frames = np.arange(len(height))
    for phase, (start, fastest, stop) in {"closing": closing, "opening": opening}.items():
        moves = [np.diff(np.interp([start, stop], frames, axis)) for axis in path.T]
        found[f"{phase}_speed"] = float(np.interp(fastest, frames, speed))
        found[f"{phase}_distance"] = float(np.linalg.norm(moves))
    return found


def _summit(height: Floats, turn: float) -> tuple[float, float, int]:
    """The most prominent peak, or else the highest frame: its prominence, height and place."""
    peaks, about = scipy.signal.find_peaks(height, prominence=turn)
    if not len(peaks):
        return 0.0, height.max(), int(height.argmax())
    best = about["prominences"].argmax()
    return about["prominences"][best], height[peaks[best]], int(peaks[best])


def _approach(speed: Floats, height: Floats, peak: int, threshold: float, turn: float) -> Floats:
    """The start, the fastest moment and the end of the movement that leads up to ``peak``."""
    valleys, _ = scipy.signal.find_peaks(-height[: peak + 1], prominence=turn)
    start = int(valleys[-1] if len(valleys) else height[: peak + 1].argmin())
    if height[peak] - height[start] < turn:
        return np.full(3, np.nan)
    # With the first frame, which is the fastest if the interval cuts into the movement.
    tops = scipy.signal.find_peaks(np.concatenate([[0], speed[: peak + 1]]))[0] - 1
    tops = tops[(tops >= start) & (np.gradient(height)[tops] > 0)]
    if not len(tops) or not (fastest := int(tops[speed[tops].argmax()])):
        return np.full(3, np.nan)
    limit = threshold * speed[fastest]
    return np.array(
        [
            fastest - _slowed(speed[fastest::-1], limit, fastest - start),
            vertex(speed, np.array([fastest]))[0],
            fastest + _slowed(speed[fastest:], limit, peak - fastest),
        ]
    )


def _slowed(speed: Floats, limit: float, turn: int) -> float:
    """Frames until the speed falls to the limit; or if it does not, until it is lowest."""
    # On a curved path the speed may go on falling past the turn.
    again = np.flatnonzero(np.diff(speed[turn:]) > 0)
    speed = speed[: turn + again[0] + 1] if len(again) else speed
    if len(below := np.flatnonzero(speed[1:] <= limit)):
        at = int(below[0]) + 1
        return at - float((limit - speed[at]) / (speed[at - 1] - speed[at]))
    return float(speed.argmin()) if len(again) else math.nan
