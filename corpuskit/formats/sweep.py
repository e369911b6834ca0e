"""An EMA recording as every reader gives it, and the labelled Dataset that users get."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["Sweep", "held_positions", "numbered"]

FARTHEST_MM = 1e6
CARSTENS = ("x", "y", "z", "phi", "theta", "rms", "extra")
UNIT_VECTOR = ("x", "y", "z", "ux", "uy", "uz", "rms")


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

    def live_channels(self) -> list[int]:
        """Channels (from 1) that hold a position in at least one frame."""
        alive = (np.abs(self.values.reshape(len(self.values), -1)) > 0).any(axis=0)
        return [
            int(i) + 1 for i in np.flatnonzero(alive.reshape(-1, len(self.columns))[:, :3].any(1))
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

        values = self.pick(list(sensors.values()))
        if self.columns == UNIT_VECTOR:
            ux, uy, uz = np.moveaxis(values[..., 3:6], -1, 0)
            angles = np.degrees(
                np.stack([np.arctan2(uy, ux), np.arctan2(uz, np.hypot(ux, uy))], -1)
            )
        else:
            angles = values[..., 3:5]
        return xr.Dataset(
            {
                "position": (("time", "sensor", "axis"), values[..., :3], {"units": "mm"}),
                "angles": (("time", "sensor", "angle"), angles, {"units": "degrees"}),
                "residual": (("time", "sensor"), values[..., self.columns.index("rms")]),
            },
            coords={
                "time": ("time", time, {"units": "s"}),
                "sensor": np.array(list(sensors), dtype=str),
                "channel": ("sensor", np.array(list(sensors.values()), dtype=np.int64)),
                "axis": ["x", "y", "z"],
                "angle": ["phi", "theta"],
            },
            attrs={**self.header, "rate": self.rate},
        )


def held_positions(ema: xr.Dataset) -> xr.DataArray:
    """Positions, with NaN where a sensor was lost: devices write zeros there, or nonsense."""
    size = abs(ema["position"].astype(np.float64)).sum("axis", skipna=False)
    return ema["position"].where((size > 0) & (size < FARTHEST_MM))


def numbered(channels: list[int]) -> dict[str, int]:
    """Names for sensors that nobody has named."""
    return {f"ch{channel}": channel for channel in channels}
