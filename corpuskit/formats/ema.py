"""Read any EMA file, by its extension."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from corpuskit.errors import FileError, UsageError, listing
from corpuskit.formats import mview
from corpuskit.formats.blocks import Samples, held_if_short
from corpuskit.formats.carstens import open_pos, read_pos
from corpuskit.formats.carstens_text import read_text_export
from corpuskit.formats.est import read_est
from corpuskit.formats.matlab import read_variables
from corpuskit.formats.ndi import read_ndi
from corpuskit.formats.source import opened
from corpuskit.formats.stem_mat import stem_sweep
from corpuskit.formats.sweep import Sweep, numbered

if TYPE_CHECKING:
    import xarray as xr

__all__ = ["SUFFIXES", "read_ema", "read_sweep"]


def _read_mat(path: Path, rate: float | None) -> Sweep:
    variables = read_variables(path)
    elements = mview.elements_of(variables)
    return mview.sweep_of(path, elements) if elements else stem_sweep(path, variables, rate)


def _read_text(path: Path, rate: float | None) -> Sweep:
    with opened(path) as (file, _):
        start = file.read(1 << 14).replace(b"\0", b"").lower()
    if b"est_file" in start:
        return read_est(path, rate)
    return read_ndi(path) if b"q0" in start and b"qx" in start else read_text_export(path, rate)


_READERS: dict[str, Callable[[Path, float | None], Sweep]] = {
    ".pos": read_pos,
    ".mat": _read_mat,
    **dict.fromkeys([".txt", ".tsv", ".csv"], _read_text),
    **dict.fromkeys([".ema", ".est", ".bin"], read_est),
    ".amp": read_pos,
}
SUFFIXES = tuple(_READERS)


def read_sweep(path: Path, *, rate: float | None = None) -> Sweep:
    """All of a file's numbers. ``rate`` serves the formats that do not hold theirs."""
    if path.suffix.lower() not in _READERS:
        raise FileError(path, f"EMA is read from {listing(SUFFIXES[:-1], 9)} files.")
    return _READERS[path.suffix.lower()](path, rate)


def open_sweep(path: Path, *, rate: float | None = None) -> tuple[Samples, Sweep]:
    """The frames, which stay in a long ``.pos`` file, and a Sweep that says what they are."""
    if path.suffix.lower() == ".pos":
        values, about = open_pos(path, rate)
        return held_if_short(values), about
    sweep = read_sweep(path, rate=rate)
    return sweep.values, sweep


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
        if not isinstance(channel, Integral) or not 1 <= channel <= sweep.values.shape[1]:
            raise FileError(
                path, f"{name} is on channel {channel}, but it has 1 to {sweep.values.shape[1]}."
            )
    return sweep.to_dataset(sensors, sweep.clock().times(0, len(sweep.values)))
