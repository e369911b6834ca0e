"""Read any EMA file, by its extension."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from corpuskit.errors import FileError, UsageError, listing
from corpuskit.formats.carstens import read_pos
from corpuskit.formats.carstens_text import read_text_export
from corpuskit.formats.stem_mat import read_mat
from corpuskit.formats.sweep import Sweep, numbered
from corpuskit.timebase import Clock

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["SUFFIXES", "read_ema", "read_sweep"]

_READERS: dict[str, Callable[[Path, float | None], Sweep]] = {
    ".pos": read_pos,
    ".mat": read_mat,
    ".txt": read_text_export,
    ".tsv": read_text_export,
    ".csv": read_text_export,
    ".amp": read_pos,
}
SUFFIXES = tuple(_READERS)


def read_sweep(path: Path, *, rate: float | None = None) -> Sweep:
    """All of a file's numbers. ``rate`` serves the formats that do not hold theirs."""
    if path.suffix.lower() not in _READERS:
        raise FileError(path, f"EMA is read from {listing(SUFFIXES[:-1], 9)} files.")
    return _READERS[path.suffix.lower()](path, rate)


def read_ema(
    path: str | PathLike[str],
    *,
    sensors: Mapping[str, int] | None = None,
    rate: float | None = None,
) -> xr.Dataset:
    """Read an EMA file into the same Dataset as ``utt.ema``.

    ``sensors`` names the channels to keep, counted from 1: ``{"tongue_tip": 5}``. Without it,
    unused channels are left out, and the rest are ``ch1``, ``ch2`` and so on unless the format
    names them. ``rate`` is for files that do not hold theirs, such as text exports.
    """
    if rate is not None and not 0 < rate < math.inf:
        raise UsageError(f"rate must be a positive number of Hz, not {rate}.")
    if sensors is not None and not isinstance(sensors, Mapping):
        raise UsageError('sensors gives each name its channel, as in {"tongue_tip": 5}.')
    sweep = read_sweep(Path(path), rate=rate)
    sensors = sensors or sweep.sensors or numbered(sweep.live_channels())
    for name, channel in sensors.items():
        if not 1 <= channel <= sweep.values.shape[1]:
            raise FileError(
                path, f"{name} is on channel {channel}, but it has 1 to {sweep.values.shape[1]}."
            )
    return sweep.to_dataset(sensors, Clock(sweep.rate).times(0, len(sweep.values)))
