"""The glottal cycles of an EGG, from the EGG alone."""

from __future__ import annotations

from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from corpuskit.signals.closures import LONGEST_CYCLE, find_closures
from corpuskit.signals.contact import shapes
from corpuskit.signals.periodicity import HOP, MARGIN, RATE, Array
from corpuskit.signals.smoothing import Floats

__all__ = ["LEVEL", "METHODS", "VALUES", "Cycles", "cycles"]

Cycles = dict[str, NDArray[Any]]

METHODS = ("derivative", "level", "hybrid")
LEVEL = 0.35
VALUES = (
    *("closure", "opening", "f0", "contact_quotient"),
    *(f"cq_{method}" for method in METHODS),
    *("amplitude", "closing_speed"),
)

_SHORTEST_S = 0.02
_IRREGULAR = 1.1
# A gap this many times as long as the cycles on both sides of it is a break in the voice.
_BREAK = 4
_NEAR_NAN_S = 0.002


def cycles(
    samples: NDArray[Any],
    rate: float,
    *,
    method: str = "hybrid",
    level: float = LEVEL,
    inverted: bool | None = None,
) -> Cycles:
    """``VALUES`` and the flags irregular, noisy and inverted, for each closure.

    Times are seconds from the first sample. The last closure before a pause begins no cycle.
    """
    egg, scale, lost = _prepared(samples, rate)
    found = find_closures(egg, inverted)
    times = (found.places - MARGIN) / RATE
    untouched = np.searchsorted(lost, times - _NEAR_NAN_S) == np.searchsorted(
        lost, times + _NEAR_NAN_S
    )
    kept = untouched & (times < len(samples) / rate)
    places, times, noisy = found.places[kept], times[kept], found.noisy[kept]
    if len(places) < 2:
        flags = dict.fromkeys(("irregular", "noisy", "inverted"), np.zeros(0, bool))
        return {**dict.fromkeys(VALUES, np.zeros(0)), **flags}
    period = _periods(places, np.diff(np.searchsorted(lost, times)) > 0)
    shape = shapes(-egg if found.inverted else egg, found.slope, places, period, level)
    # Noise that hides a closure hides the cycle's shape too.
    noisy[:-1] |= noisy[1:] & (period[:-1] > 0)
    known = np.where(np.isnan(period) | noisy | (shape.amplitude <= 0), np.nan, 1)
    quotients = {f"cq_{name}": shape.contacts[name] * known / period for name in METHODS}
    return {
        "closure": times,
        "opening": (shape.openings[method] * known - MARGIN) / RATE,
        "f0": RATE / period,
        "contact_quotient": quotients[f"cq_{method}"],
        **quotients,
        "amplitude": shape.amplitude * known * scale,
        "closing_speed": shape.closing_slope * RATE / (shape.amplitude * known),
        "irregular": _irregular(period),
        "noisy": noisy,
        "inverted": np.full(len(times), found.inverted),
    }


def _prepared(samples: NDArray[Any], rate: float) -> tuple[Array, float, Floats]:
    """At 8 kHz with margins, and with a range of 1; that range; and the times of NaN samples."""
    lost = np.zeros(0)
    if len(samples) and not (finite := np.isfinite(samples)).all():
        held, gaps = np.flatnonzero(finite), np.flatnonzero(~finite)
        samples, lost = samples.copy(), gaps / rate
        samples[gaps] = np.interp(gaps, held, samples[held]) if len(held) else 0
    size = (int(len(samples) / rate * RATE) // HOP + 1) * HOP + 2 * MARGIN
    if len(samples) < _SHORTEST_S * rate or not (scale := float(np.ptp(samples))):
        return np.zeros(size, np.float32), 0, lost
    # The ends are held, or the resampler would make a closure of the step down to zero. The first
    # is held at zero, so that the margin need not be a whole number of the source's samples.
    padded = np.empty(len(samples) + int((MARGIN + HOP) * rate / RATE), np.float32)
    np.subtract(samples, samples[0], out=padded[: len(samples)], casting="same_kind")
    padded[len(samples) :] = padded[len(samples) - 1]
    slowed = soxr.resample(padded, rate, RATE, "LQ")[: size - MARGIN - HOP // 2]
    egg = np.zeros(size, np.float32)
    egg[MARGIN:][: len(slowed)] = slowed / np.float32(scale)
    egg[MARGIN + len(slowed) :] = egg[MARGIN + len(slowed) - 1]
    return egg, scale, lost


def _periods(places: Floats, broken: NDArray[np.bool_]) -> Floats:
    """From each closure to the next, or NaN where the voice stops."""
    gap = np.diff(places)
    gap[broken | (gap > LONGEST_CYCLE)] = np.nan
    padded = np.concatenate([[np.nan], gap, [np.nan]])
    period = padded[1:].copy()
    period[:-1][gap > _BREAK * np.fmax(padded[:-2], padded[2:])] = np.nan
    return period


def _irregular(period: Floats) -> NDArray[np.bool_]:
    """A cycle that has no neighbour, or whose period is far from a neighbour's."""
    change = np.concatenate([[np.nan], np.abs(np.diff(np.log(period))), [np.nan]])
    irregular = ~(np.fmax(change[:-1], change[1:]) <= np.log(_IRREGULAR))
    # A last closure goes with the cycle that it ends.
    last = np.flatnonzero(np.isnan(period[1:]) & (period[:-1] > 0))
    irregular[last + 1] = irregular[last]
    return np.asarray(irregular)
