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
    drift = np.concatenate([np.diff(base) / np.diff(feet), [0]])
    lengths = np.diff(starts, append=starts[-1] + 3)
    origin, end = starts[0], starts[-1] + 3
    # Summed in double precision, or the line would stray over a long recording.
    wave = (egg[origin:end] - np.repeat(drift, lengths).cumsum()).astype(np.float32)
    own = starts - origin
    top, crest = _summits(wave, own, lengths)
    bottom = np.minimum.reduceat(wave, own)
    by_level, above = _crossings(wave, bottom + level * (top - bottom), own, lengths, crest)
    by_howard, _ = _crossings(wave, bottom + _HOWARD * (top - bottom), own, lengths, crest)
    falling = -slope
    _, steepest = _summits(falling[origin:end], own, lengths)
    openings = {
        "derivative": vertex(falling, steepest + origin),
        "level": by_level + origin,
        "hybrid": by_howard + origin,
    }
    for opening in openings.values():
        opening[~((opening > closures) & (opening < closures + period))] = np.nan
    contacts = {method: opening - closures for method, opening in openings.items()}
    contacts["level"] = np.where(np.isnan(contacts["level"]), np.nan, above)
    return Shapes(openings, contacts, (top - bottom).astype(np.float64), slope[at] - drift)


def _summits(values: Array, starts: Indices, lengths: Indices) -> tuple[Array, Indices]:
    """Each cycle's highest value, and its first place."""
    top = np.maximum.reduceat(values, starts)
    places = np.flatnonzero(values == np.repeat(top, lengths))
    return top, places[np.searchsorted(places, starts)]


def _crossings(
    wave: Array, levels: Array, starts: Indices, lengths: Indices, crest: Indices
) -> tuple[Floats, Floats]:
    """Where each cycle first falls through its level after its crest, and how long it is above."""
    over = wave - np.repeat(levels, lengths)
    above = over > 0
    before = np.flatnonzero(above[1:] != above[:-1])
    part, down = over[before] / (over[before] - over[before + 1]), above[before]
    cycle = np.searchsorted(starts, before, "right") - 1
    between = np.bincount(cycle, np.where(down, part - 0.5, 0.5 - part), len(starts))
    falls = np.concatenate([(before + part)[down], [np.inf]])
    length = np.add.reduceat(above, starts, dtype=np.int32) + between
    return falls[np.searchsorted(falls, crest)], np.asarray(length)
