"""A netCDF-4 file for each utterance, with every sample as it is and its own time.

netCDF-4 is HDF5 with dimension scales. xarray would hold every sample, and take ten times as long.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from corpuskit.export.clip import SOUNDS, Clip
from corpuskit.export.target import written
from corpuskit.formats.tiers import Span

_TIMES_PER_CHUNK = 1 << 16


def write(clip: Clip, path: Path) -> None:
    attrs = {"id": clip.id, **clip.labels}
    with (
        written(path) as draft,
        Path(draft.name).open("r+b") as both_ways,
        h5py.File(both_ways, "w", track_order=True) as file,
    ):
        if "ema" in clip.streams:
            attrs |= {f"ema_{key}": value for key, value in _ema(file, clip).items()}
        for name in SOUNDS:
            if name in clip.streams:
                _sound(file, clip, name)
        if clip.spans:
            segment = _variable(file, "segment", np.arange(len(clip.spans)), [], {})
            for name, values in zip(Span._fields, zip(*clip.spans, strict=True), strict=True):
                _variable(file, f"segment_{name}", np.array(values), [segment], {})
        for key, value in attrs.items():
            name = re.sub(r"\W", "_", key).lstrip("_") or "label"
            file.attrs[name] = int(value) if isinstance(value, bool) else value


def _ema(file: h5py.File, clip: Clip) -> dict[str, Any]:
    """Returns the attributes of ``utt.ema``."""
    made: dict[str, h5py.Dataset] = {}
    at, frames = 0, len(clip.streams["ema"].span)
    for times, sweep in clip.sweeps():
        part = sweep.to_dataset(clip.sensors, times)
        for name in dict.fromkeys(map(str, (*part.sizes, *part.variables))):
            one = part.variables[name]
            if name not in made:
                scales = [made[str(dim)] for dim in one.dims if dim != name]
                attrs = one.attrs | ({"coordinates": "channel"} if name in part.data_vars else {})
                length = frames if "time" in one.dims else None
                made[name] = _variable(file, name, one.values, scales, attrs, length)
            if "time" in one.dims:
                made[name][at : at + len(times)] = one.values
        at += len(times)
    return dict(part.attrs)


def _sound(file: h5py.File, clip: Clip, name: str) -> None:
    stream = clip.streams[name]
    frames = len(stream.span)
    # Times are as many as samples and twice the size, but pack well.
    chunk = min(frames, _TIMES_PER_CHUNK)
    packing = {"chunks": (chunk,), "shuffle": True, "compression": 1} if frames else {}
    time = _variable(file, f"{name}_time", np.zeros(0), [], {"units": "s"}, frames, **packing)
    attrs = {"rate": clip.rates[name], "channel": stream.channel, "source": stream.source}
    sound, at = _variable(file, name, np.zeros(0, np.float32), [time], attrs, frames), 0
    for times, values in clip.samples(name) if frames else ():
        sound[at : at + len(values)] = values
        for start in range(0, len(times), chunk):
            time.id.write_direct_chunk((at + start,), _packed(times[start : start + chunk], chunk))
        at += len(values)


def _packed(times: NDArray[np.float64], size: int) -> bytes:
    """As HDF5's shuffle and deflate would leave a chunk, in a fraction of their time."""
    planes = np.zeros((8, size), np.uint8)
    planes[:, : len(times)] = times.view(np.uint8).reshape(-1, 8).T
    return bytes(isal_zlib.compress(planes, 0))


def _variable(
    file: h5py.File,
    name: str,
    values: NDArray[Any],
    scales: list[h5py.Dataset],
    attrs: Mapping[Any, Any],
    length: int | None = None,
    **packing: Any,
) -> h5py.Dataset:
    """Without ``scales`` it is a dimension. With ``length``, it is left for the caller to fill."""
    if values.dtype.kind == "U":
        values = values.astype(h5py.string_dtype())
    if length is None:
        made = file.create_dataset(name, data=values)
    else:
        made = file.create_dataset(name, (length, *values.shape[1:]), values.dtype, **packing)
    if not scales:
        h5py.h5ds.set_scale(made.id, name.encode())
    for axis, scale in enumerate(scales):
        h5py.h5ds.attach_scale(made.id, scale.id, axis)
    made.attrs.update(attrs)
    return made
