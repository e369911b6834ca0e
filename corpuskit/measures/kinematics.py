"""How EMA sensors move, frame by frame and gesture by gesture."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.measures.jobs import Columns, Measure
from corpuskit.measures.run import run
from corpuskit.measures.sensors import chosen_sensors, ema_source, sensors_of, tracks_of
from corpuskit.measures.sources import Source
from corpuskit.signals.gestures import LANDMARKS, SIZES, landmarks
from corpuskit.signals.movement import LOWPASS_HZ, derivative, displacement_and_speed
from corpuskit.signals.smoothing import Floats

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["gestures", "kinematics"]

_AXES = ("x", "y", "z")
_OF_SENSOR = (*_AXES, "dx", "dy", "dz", "speed", "vx", "vy", "vz", "ax", "ay", "az", "acceleration")
_OF_LIPS = ("lip_aperture", "lip_aperture_velocity", "lip_spread", "lip_spread_velocity")
# As labs and corpora name them, without case or separators.
_UPPER_LIP = "ul|ulip|upperlip|lipupper|lipup"
_LIPS = (_UPPER_LIP, "ll|llip|lowerlip|liplower|liplow")
_CORNERS = tuple(
    f"{side[0]}c|m{side[0]}|(mouth|lip)?(corner)?{side}(mouth|lip)?(corner)?"
    for side in ("left", "right")
)


def kinematics(
    source: Source,
    rate: float | None = None,
    *,
    sensors: Sequence[str] | None = None,
    lips: tuple[str, str] | None = None,
    corners: tuple[str, str] | None = None,
    lowpass_hz: float = LOWPASS_HZ,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each EMA frame: every sensor's movement, and lip aperture and spread.

    A sensor has its position (x, y, z), displacement from its mean (dx...), velocity (vx...), speed
    and acceleration (ax..., and its size), in mm and seconds. `lips` and `corners` name two sensors
    each, if their names do not tell. `lowpass_hz` of 0 leaves the positions unfiltered.
    """
    source = ema_source(source, rate)
    names = chosen_sensors(source, sensors)
    settings = {
        "sensors": names,
        "lips": _pair(source, lips, _LIPS),
        "corners": _pair(source, corners, _CORNERS),
        "lowpass_hz": _cutoff(lowpass_hz),
    }
    measure = Measure("kinematics", "ema", _frames, _columns(names), speed=1000)
    return run(measure, source, None, settings, workers=workers)


def gestures(
    source: Source,
    rate: float | None = None,
    *,
    track: str = "lip_aperture",
    towards: Literal["maximum", "minimum"] | None = None,
    threshold: float = 0.2,
    least_mm: float = 1.0,
    lips: tuple[str, str] | None = None,
    corners: tuple[str, str] | None = None,
    lowpass_hz: float = LOWPASS_HZ,
    workers: int | None = None,
) -> pd.DataFrame:
    """A row for each interval: the onset, peak velocity, target and release of its main gesture.

    `track` is lip_aperture, lip_spread, a sensor, or one of its axes, as in tongue_tip_z. The
    constriction is at its maximum, but for the lips' measures and the upper lip's height; `towards`
    overrides that. A movement lasts while its speed is over `threshold` of its peak, and is no
    gesture if it is under `least_mm`.
    """
    source = ema_source(source, rate)
    if not (0 < threshold < 1 and 0 < least_mm < math.inf):
        raise UsageError(
            "threshold is a share of the peak speed, such as 0.2, and least_mm is above 0; "
            f"not {threshold} and {least_mm}."
        )
    if towards not in (None, "maximum", "minimum"):
        raise UnknownNameError("direction", towards, ["maximum", "minimum"])
    known = sensors_of(source)
    sensor, _, axis = (track, "", "") if track in known else track.rpartition("_")
    if of_lips := track in ("lip_aperture", "lip_spread"):
        option, given, usual = (
            ("lips", lips, _LIPS) if axis == "aperture" else ("corners", corners, _CORNERS)
        )
        if not (names := _pair(source, given, usual)):
            raise UsageError(
                f"{track} needs two sensors: set {option} to two of {listing(known, 24)}."
            )
    elif sensor in known and axis in ("", *_AXES):
        names = [sensor]
    else:
        raise UnknownNameError("track", track, ["lip_aperture", "lip_spread", *known])
    lowered = of_lips or (axis in ("", "z") and _is(sensor, _UPPER_LIP))
    settings = {
        "track": track,
        "sensors": names,
        "towards": towards or ("minimum" if lowered else "maximum"),
        "threshold": threshold,
        "least_mm": least_mm,
        "lowpass_hz": _cutoff(lowpass_hz),
    }
    return run(_GESTURES, source, None, settings, workers=workers)


def _cutoff(lowpass_hz: float | None) -> float:
    if lowpass_hz and not 0 < lowpass_hz < math.inf:
        raise UsageError(f"lowpass_hz is a number of Hz, or 0 for no filter; not {lowpass_hz}.")
    return float(lowpass_hz or 0)


def _is(sensor: str, usual: str) -> bool:
    return bool(re.fullmatch(usual, re.sub(r"[\W_]", "", sensor.lower())))


def _pair(source: Any, given: Sequence[str] | None, usual: Sequence[str]) -> list[str]:
    """The two sensors that were given, or those with the usual names, or else none."""
    known = sensors_of(source)
    if given is None:
        found = [next((name for name in known if _is(name, one)), "") for one in usual]
        return found if all(found) else []
    if isinstance(given, str) or len(set(given)) != 2:
        raise UsageError(f"A distance is between two sensors, not {given!r}.")
    return chosen_sensors(source, given)


def _columns(sensors: Sequence[str]) -> list[str]:
    return [*_OF_LIPS, *(f"{sensor}_{part}" for sensor in sensors for part in _OF_SENSOR)]


def _distance(pair: Floats) -> Floats:
    return np.asarray(np.linalg.norm(pair[:, 0] - pair[:, 1], axis=1))


def _frames(
    ema: xr.Dataset, sensors: list[str], lips: list[str], corners: list[str], lowpass_hz: float
) -> Columns:
    pairs = [*(lips or ["", ""]), *(corners or ["", ""])]
    track, time, rate = tracks_of(ema, [*pairs, *sensors], lowpass_hz)
    between = [_distance(track[:, :2]), _distance(track[:, 2:4])]
    track = track[:, 4:]
    velocity = derivative(track, rate)
    acceleration = derivative(velocity, rate)
    size = np.linalg.norm(acceleration, axis=2, keepdims=True)
    parts = [track, displacement_and_speed(track, rate), velocity, acceleration, size]
    own = np.concatenate(parts, axis=2).reshape(len(time), len(sensors) * len(_OF_SENSOR))
    of_lips = [one for distance in between for one in (distance, derivative(distance, rate))]
    values = np.vstack([*of_lips, own.T]).astype(np.float32, order="C")
    return {"time": time, **dict(zip(_columns(sensors), values, strict=True))}


def _gesture(
    ema: xr.Dataset,
    track: str,
    sensors: list[str],
    towards: str,
    lowpass_hz: float,
    **limits: float,
) -> Columns:
    positions, time, rate = tracks_of(ema, sensors, lowpass_hz)
    if len(sensors) == 2:
        path = _distance(positions)[:, None]
    else:
        path = positions[:, 0] if track in sensors else positions[:, 0, [_AXES.index(track[-1])]]
    found = landmarks(path, path[:, -1] * (1 if towards == "maximum" else -1), rate, **limits)
    return found | {name: found[name] + time[0] for name in LANDMARKS if len(time)}


_GESTURES = Measure("gestures", "ema", _gesture, (*LANDMARKS, *SIZES), one_row=True, speed=1000)
