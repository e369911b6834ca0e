"""Sensor tracks of (frame, sensor, axis), in which a lost frame is NaN, and their derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.signals.runs import runs
from corpuskit.signals.smoothing import Floats, filled, lowpassed

__all__ = ["LOWPASS_HZ", "derivative", "displacement_and_speed", "tracks"]

LOWPASS_HZ = 20.0
_FILL_S = 0.05
_SHORTEST_S = 0.05
_STENCIL = 5


def tracks(position: NDArray[Any], rate: float, lowpass_hz: float | None = LOWPASS_HZ) -> Floats:
    """Positions fit to be differentiated: short gaps bridged, noise filtered.

    A stretch too short to show a movement counts as lost.
    """
    track = position.astype(np.float64)
    lost = np.isnan(track.sum(axis=2))
    track[lost] = np.nan
    # Sensors that are lost together, which is mostly never, are filtered together.
    alike: dict[bytes, list[int]] = {}
    for sensor in range(track.shape[1]):
        alike.setdefault(lost[:, sensor].tobytes(), []).append(sensor)
    for sensors in alike.values():
        part = track[:, sensors].reshape(len(track), len(sensors) * track.shape[2])
        part = filled(part, round(_FILL_S * rate))
        for run in runs(~np.isnan(part[:, 0])):
            if len(run) < max(_STENCIL, _SHORTEST_S * rate):
                part[run.start : run.stop] = np.nan
        if lowpass_hz and lowpass_hz < rate / 2:
            part = lowpassed(part, rate, lowpass_hz)
        track[:, sensors] = part.reshape(len(track), len(sensors), track.shape[2])
    return track


def derivative(track: Floats, rate: float) -> Floats:
    """Per second, along the first axis, by central differences over five frames.

    Three would lose 6% of a 10 Hz movement at 100 Hz. Beside an end or a gap, fewer are used.
    """
    padded = np.pad(track, [(2, 2)] + [(0, 0)] * (track.ndim - 1), constant_values=np.nan)
    early, before, after, late = padded[:-4], padded[1:-3], padded[3:-1], padded[4:]
    slope = (8 * (after - before) - (late - early)) / 12
    at = np.nonzero(np.isnan(slope))
    early, before, here, after, late = (one[at] for one in (early, before, track, after, late))
    edge = (after - before) / 2
    edge = np.where(np.isnan(edge), (4 * after - 3 * here - late) / 2, edge)
    slope[at] = np.where(np.isnan(edge), (3 * here - 4 * before + early) / 2, edge)
    return np.where(np.isnan(track), np.nan, slope * rate)


def displacement_and_speed(track: Floats, rate: float) -> Floats:
    """(frame, sensor, 4): x, y and z from the sensor's own mean in mm, and its speed in mm/s."""
    held = np.maximum((~np.isnan(track)).sum(axis=0), 1)
    speed = np.linalg.norm(derivative(track, rate), axis=2, keepdims=True)
    return np.concatenate([track - np.nansum(track, axis=0) / held, speed], axis=2)
