"""An EMA recording as every reader gives it, and the labelled Dataset that users get."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.timebase import Clock

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["Sweep", "held_positions", "numbered"]

FARTHEST_MM = 1e6
CARSTENS = ("x", "y", "z", "phi", "theta", "rms", "extra")
UNIT_VECTOR = ("x", "y", "z", "ux", "uy", "uz", "rms")
QUATERNION = ("x", "y", "z", "q0", "qx", "qy", "qz", "status")
STEM_SENSORS = (
    *("upper_lip", "lower_lip", "left_corner", "right_corner"),
    *("tongue_root", "tongue_middle", "tongue_tip"),
)
PREPARED = "corpuskit.prepared"
"""The key of a header that lists what has been done to the positions."""
OWN_KEYS = ("channel_names", "start_time", "drift", PREPARED)
"""The keys of a header that readers work out, and that no file's own keys may stand in for."""

tolerant = np.errstate(invalid="ignore", over="ignore")
"""For functions of raw values. A lost sensor can read as anything, and its results are NaN."""


@dataclass(frozen=True)
class Sweep:
    """Every number of one EMA file, unchanged."""

    values: NDArray[Any]
    """(frames, channels, columns). The first three columns are x, y and z in mm."""
    rate: float
    columns: tuple[str, ...]
    header: Mapping[str, str] = field(default_factory=dict)

    @property
    def sensors(self) -> dict[str, int]:
        """Name and channel (from 1) of each sensor, where the format tells."""
        return {name: i for i, name in enumerate(self.header.get("channel_names", "").split(), 1)}

    def clock(self, origin: float = 0.0) -> Clock:
        """That of its frames, with time counted from ``origin`` in the microphone's file."""
        start, drift = (float(self.header.get(key, 0)) for key in ("start_time", "drift"))
        return Clock(self.rate, (origin - start) * (1 + drift), drift)

    @property
    def done(self) -> set[str]:
        """Which of "head" (correction) and "filter" the positions have been through."""
        normalised = any(key.startswith("normpos.") for key in self.header)
        if normalised or (self.columns == CARSTENS[:6] and tuple(self.sensors) == STEM_SENSORS):
            return {"head", "filter"}
        return set(self.header.get(PREPARED, "").split())

    def column(self, name: str) -> NDArray[Any]:
        """(frames, channels). NaN if the format has no such column."""
        if name in self.columns:
            return self.values[..., self.columns.index(name)]
        return np.full(self.values.shape[:2], np.nan, self.values.dtype)

    @tolerant
    def held(self) -> NDArray[np.bool_]:
        """Where a channel has a position. One on the origin counts if it has an orientation."""
        size = np.abs(self.values[..., :3]).sum(axis=2, dtype=np.float64)
        return np.asarray(((size > 0) | (np.abs(self.column("phi")) > 0)) & (size < FARTHEST_MM))

    @tolerant
    def directions(self) -> NDArray[np.float64]:
        """Each coil's axis as a unit vector: (frames, channels, 3)."""
        if self.columns == UNIT_VECTOR:
            return self.values[..., 3:6].astype(np.float64)
        if self.columns == QUATERNION:
            w, x, y, z = np.moveaxis(self.values[..., 3:7], -1, 0).astype(np.float64, order="C")
            return np.stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)], -1)
        phi, theta = (np.radians(self.column(name), dtype=np.float64) for name in ("phi", "theta"))
        flat = np.cos(theta)
        return np.stack([flat * np.cos(phi), flat * np.sin(phi), np.sin(theta)], -1)

    def angles(self) -> NDArray[Any]:
        """Azimuth and elevation in degrees: (frames, channels, 2)."""
        if self.columns in (UNIT_VECTOR, QUATERNION):
            return angles_of(self.directions()).astype(self.values.dtype)
        return np.stack([self.column("phi"), self.column("theta")], -1)

    def only(self, channels: list[int]) -> Sweep:
        return replace(self, values=self.pick(channels))

    def live_channels(self) -> list[int]:
        """Channels (from 1) that hold a position in at least one frame."""
        # One quick pass finds the channels that are all zeros, and one frame most of the others.
        bits = np.bitwise_or.reduce(self.values.view(f"u{self.values.itemsize}"), axis=0)
        positions = self.values[..., :3]
        at_first = (np.abs(positions[:1]) > 0).any(axis=(0, 2))
        return [
            i + 1
            for i in np.flatnonzero(bits[:, :3].any(axis=1)).tolist()
            if at_first[i] or (np.abs(positions[:, i]) > 0).any()
        ]

    def pick(self, channels: list[int]) -> NDArray[Any]:
        """The values of some channels. One that the file does not have is all NaN."""
        wanted = np.array(channels, dtype=np.intp) - 1
        count = self.values.shape[1]
        picked: NDArray[Any] = self.values.take(np.minimum(wanted, count - 1), axis=1)
        picked[:, wanted >= count] = np.nan
        return picked

    def to_dataset(self, sensors: Mapping[str, int], time: NDArray[np.float64]) -> xr.Dataset:
        """Position, angles and residual of the named sensors."""
        import xarray as xr

        chosen, labels = self.only(list(sensors.values())), _labels(tuple(sensors))
        times = xr.Coordinates({"time": ("time", time, {"units": "s"})})
        channel = xr.Variable("sensor", np.array(list(sensors.values()), dtype=np.int64))
        variables = {**times.variables, **labels.variables, "channel": channel}
        return xr.Dataset(
            {
                "position": (("time", "sensor", "axis"), chosen.values[..., :3], {"units": "mm"}),
                "angles": (("time", "sensor", "angle"), chosen.angles(), {"units": "degrees"}),
                "residual": (("time", "sensor"), chosen.column("rms")),
            },
            coords=xr.Coordinates(variables, {**times.xindexes, **labels.xindexes}),
            attrs={**self.header, "rate": self.rate},
        )


@lru_cache
def _labels(sensors: tuple[str, ...]) -> xr.Coordinates:
    """Indexing these takes longer than reading a sweep."""
    import xarray as xr

    axes = {"axis": ["x", "y", "z"], "angle": ["phi", "theta"]}
    return xr.Coordinates({"sensor": np.array(sensors, dtype=str), **axes})


@tolerant
def angles_of(directions: NDArray[Any]) -> NDArray[Any]:
    """Azimuth and elevation in degrees, along the last axis."""
    x, y, z = np.moveaxis(directions, -1, 0)
    return np.asarray(np.degrees(np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], -1)))


def held_positions(ema: xr.Dataset) -> xr.DataArray:
    """Positions, with NaN where a sensor was lost: devices write zeros there, or nonsense."""
    position = ema["position"].transpose(..., "axis")
    return position.copy(data=where_held(position.values)).transpose(*ema["position"].dims)


@tolerant
def where_held(positions: NDArray[Any]) -> NDArray[Any]:
    """``held_positions`` of an array whose last axis is x, y and z."""
    size = np.abs(positions).sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.where((size > 0) & (size < FARTHEST_MM), positions, np.nan)


def numbered(channels: list[int]) -> dict[str, int]:
    """Names for sensors that nobody has named."""
    return {f"ch{channel}": channel for channel in channels}
