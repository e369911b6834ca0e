"""The glottal cycles of an EGG, from the EGG alone."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from corpuskit.signals.closures import LONGEST_CYCLE, find_closures
from corpuskit.signals.contact import shapes
from corpuskit.signals.periodicity import HOP, MARGIN, RATE, Array
from corpuskit.signals.smoothing import Floats

__all__ = ["FLAGS", "LEVEL", "METHODS", "VALUES", "Cycles", "cycles"]

Cycles = dict[str, NDArray[Any]]

METHODS = ("derivative", "level", "hybrid")
LEVEL = 0.35
VALUES = (
    *("closure", "opening", "f0", "contact_quotient"),
    *(f"cq_{method}" for method in METHODS),
    *("amplitude", "closing_speed"),
)
FLAGS = ("irregular", "noisy", "inverted")

_SHORTEST_S = 0.02
_IRREGULAR = 1.1
# A gap this many times as long as the cycles on both sides of it is a break in the voice.
_BREAK = 4
_NEAR_NAN_S = 0.002
# Of the signal's range: more than the resampler's own error.
_RIPPLE = 1e-4


def cycles(
    samples: NDArray[Any],
    rate: float,
    *,
    method: str = "hybrid",
    level: float = LEVEL,
    inverted: bool | None = None,
) -> Cycles:
    """``VALUES`` and ``FLAGS`` for each closure.

    Times are seconds from the first sample. The last closure before a pause begins no cycle.
    """
    samples, scale, gaps = _bridged(samples)
    if len(samples) < _SHORTEST_S * rate or not scale:
        return _none()
    egg, lost = _slowed(samples, rate, scale), gaps / rate
    found = find_closures(egg, max(_rounding(samples) / scale, _RIPPLE), inverted)
    times = (found.places - MARGIN) / RATE
    untouched = np.searchsorted(lost, times - _NEAR_NAN_S) == np.searchsorted(
        lost, times + _NEAR_NAN_S
    )
    kept = untouched & (times < len(samples) / rate)
    period = _periods(found.places[kept], np.diff(np.searchsorted(lost, times[kept])) > 0)
    paired = period > 0
    paired[1:] |= period[:-1] > 0
    kept, period = np.flatnonzero(kept)[paired], period[paired]
    places, times, noisy = found.places[kept], times[kept], found.noisy[kept]
    if not len(places):
        return _none()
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


def _none() -> Cycles:
    return {name: np.zeros(0, bool if name in FLAGS else float) for name in (*VALUES, *FLAGS)}


def _bridged(samples: NDArray[Any]) -> tuple[NDArray[Any], float, NDArray[np.intp]]:
    """With a line across samples that are NaN or infinite; its range; and where those were."""
    if not len(samples):
        return samples, 0, np.zeros(0, np.intp)
    if math.isfinite(scale := float(samples.max()) - float(samples.min())):
        return samples, scale, np.zeros(0, np.intp)
    finite = np.isfinite(samples)
    held, lost = np.flatnonzero(finite), np.flatnonzero(~finite)
    samples = samples.copy()
    samples[lost] = np.interp(lost, held, samples[held]) if len(held) else 0
    return samples, float(np.ptp(samples)), lost


def _slowed(samples: NDArray[Any], rate: float, scale: float) -> Array:
    """At 8 kHz with margins, and with a range of 1."""
    size = (int(len(samples) / rate * RATE) // HOP + 1) * HOP
    # The ends are held, or the resampler would make a closure of the step down to zero. The first
    # is held at zero, so that the margin need not be a whole number of the source's samples.
    padded = np.empty(len(samples) + int(3 * HOP * rate / RATE), np.float32)
    np.subtract(samples, samples[0], out=padded[: len(samples)], casting="same_kind")
    padded[len(samples) :] = padded[len(samples) - 1]
    egg = np.zeros(size + 2 * MARGIN, np.float32)
    np.divide(soxr.resample(padded, rate, RATE, "LQ")[:size], scale, out=egg[MARGIN:-MARGIN])
    egg[-MARGIN:] = egg[-MARGIN - 1]
    return egg


def _rounding(samples: NDArray[Any]) -> float:
    """The step between a converter's levels, as far as some of the samples show it."""
    steps = np.abs(samples[1::101] - samples[:-1:101])
    return float(steps[steps > 0].min(initial=2**-15))


def _periods(places: Floats, broken: NDArray[np.bool_]) -> Floats:
    """From each closure to the next, or NaN where the voice stops."""
    gap = np.diff(places)
    gap[broken | (gap > LONGEST_CYCLE)] = np.nan
    padded = np.concatenate([[np.nan], gap, [np.nan]])
    period = padded[1:].copy()
    period[:-1][gap > _BREAK * np.fmax(padded[:-2], padded[2:])] = np.nan
    return period[: len(places)]


def _irregular(period: Floats) -> NDArray[np.bool_]:
    """A cycle that has no neighbour, or whose period is far from a neighbour's."""
    change = np.concatenate([[np.nan], np.abs(np.log(period[1:] / period[:-1])), [np.nan]])
    irregular = ~(np.fmax(change[:-1], change[1:]) <= np.log(_IRREGULAR))
    # A last closure goes with the cycle that it ends.
    last = np.flatnonzero(np.isnan(period[1:]) & (period[:-1] > 0))
    irregular[last + 1] = irregular[last]
    return np.asarray(irregular)
