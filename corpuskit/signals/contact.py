"""The shape of each glottal cycle of an upright EGG: where it opens, and its contact quotients."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from corpuskit.signals.peaks import vertex
from corpuskit.signals.periodicity import Array, Indices
from corpuskit.signals.smoothing import Floats

__all__ = ["Shapes", "shapes"]


_HOWARD = 3 / 7
_FOOT = 0.15


@dataclass(frozen=True)
class Shapes:
    """For each closure, of the cycle that it begins. Places and lengths are in samples."""

    openings: dict[str, Floats]
    """By method."""
    contacts: dict[str, Floats]
    """By method, the length of the contact phase."""
    amplitude: Floats
    closing_slope: Floats


def shapes(egg: Array, slope: Array, closures: Floats, period: Floats, level: float) -> Shapes:
    """``period`` is NaN for a closure that no other follows. What is given for it means nothing.

    Drift is taken out cycle by cycle, as the line from just before one closure to just before the
    next. A high-pass filter steep enough to do that would tilt the cycles of a low voice.
    """
    shorter = np.fmin(period, np.concatenate([[np.nan], period[:-1]]))
    feet = closures - _FOOT * np.where(np.isnan(shorter), 1, shorter)
    starts, at = feet.astype(np.intp) + 1, np.rint(closures).astype(np.intp)
    base = egg[starts] + (egg[starts - 1] - egg[starts]) * (starts - feet)
    drift = np.concatenate([(base[1:] - base[:-1]) / (feet[1:] - feet[:-1]), [0]])
    origin, end = starts[0], starts[-1] + 3
    own, lengths = starts - origin, np.concatenate([starts[1:], [end]]) - starts
    since = np.arange(end - origin, dtype=np.int32) - own.astype(np.int32).repeat(lengths)
    wave = egg[origin:end] - since.astype(np.float32) * drift.astype(np.float32).repeat(lengths)
    top, crest = _summits(wave, own, lengths)
    bottom = np.minimum.reduceat(wave, own)
    over = wave - (bottom + level * (top - bottom)).repeat(lengths)
    over_howard = wave - (bottom + _HOWARD * (top - bottom)).repeat(lengths)
    falling = -slope
    _, steepest = _summits(falling[origin:end], own, lengths)
    openings = {
        "derivative": vertex(falling, steepest + origin),
        "level": _fall(over, crest) + origin,
        "hybrid": _fall(over_howard, crest) + origin,
    }
    for opening in openings.values():
        opening[~((opening > closures) & (opening < closures + period))] = np.nan
    contacts = {method: opening - closures for method, opening in openings.items()}
    above = _time_above(over, own)
    contacts["level"] = np.where((contacts["level"] > 0) & (above < period), above, np.nan)
    return Shapes(openings, contacts, (top - bottom).astype(np.float64), slope[at] - drift)


def _summits(values: Array, starts: Indices, lengths: Indices) -> tuple[Array, Indices]:
    """Each cycle's highest value, and its first place."""
    top = np.maximum.reduceat(values, starts)
    places = np.flatnonzero(values == top.repeat(lengths))
    return top, places[np.searchsorted(places, starts)]


def _fall(over: Array, crests: Indices) -> Floats:
    """Where the wave first falls through zero after each crest."""
    above = over > 0
    before = np.flatnonzero(above[:-1] > above[1:])
    falls = np.concatenate([before + _part(over, before), [np.inf]])
    return np.asarray(falls[falls.searchsorted(crests)])


def _time_above(over: Array, starts: Indices) -> Floats:
    """For how many samples of each cycle the wave is above zero, to a fraction of one."""
    above = over > 0
    before = np.flatnonzero(above[:-1] != above[1:])
    fractions = (_part(over, before) - 0.5) * np.sign(over[before] - over[before + 1])
    cycle = starts.searchsorted(before, "right") - 1
    whole = np.add.reduceat(above, starts, dtype=np.int32)
    return np.asarray(whole + np.bincount(cycle, fractions, len(starts)))


def _part(over: Array, before: Indices) -> Array:
    """How far on to the next sample zero is crossed."""
    return over[before] / (over[before] - over[before + 1])
