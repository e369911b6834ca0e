"""A netCDF-4 file for each utterance, with every sample as it is and its own time."""

from __future__ import annotations

import errno
import io
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import xarray as xr

from corpuskit.export.clip import SOUNDS, Clip
from corpuskit.export.target import written
from corpuskit.formats.netcdf import bare_dimension
from corpuskit.formats.tiers import Span

_TIMES_PER_CHUNK = 1 << 15
_MOST_HELD_BYTES = 64 << 20

_created = partial(h5py.File, mode="w", track_order=True)


@contextmanager
def _new_file(path: Path, most_bytes: int) -> Iterator[h5py.File]:
    """A full disk inside HDF5 can end the process, so only a long take is written from there."""
    with written(path) as draft:
        if most_bytes <= _MOST_HELD_BYTES:
            with _created(held := io.BytesIO()) as file:
                yield file
            draft.write(held.getbuffer())
        elif shutil.disk_usage(path.parent).free < most_bytes:
            raise OSError(
                errno.ENOSPC, f"it may need {most_bytes / 1e6:,.0f} MB, which is not free"
            )
        else:
            with Path(draft.name).open("r+b") as both_ways, _created(both_ways) as file:
                yield file


def write(clip: Clip, path: Path) -> None:
    attrs = {"id": clip.id, **clip.labels}
    widths = {"audio": 12, "egg": 12, "ema": 8 + 48 * len(clip.sensors)}
    most_bytes = sum(widths[name] * len(stream.span) for name, stream in clip.streams.items())
    with _new_file(path, most_bytes) as file:
        if stream := clip.streams.get("ema"):
            parts = (sweep.to_dataset(clip.sensors, times) for times, sweep in clip.sweeps())
            own = _add(file, parts, "time", len(stream.span))
            attrs |= {f"ema_{key}": value for key, value in own.items()}
        for name in SOUNDS:
            if stream := clip.streams.get(name):
                _add(file, _sound(clip, name), f"{name}_time", len(stream.span))
        if clip.spans:
            columns = zip(Span._fields, zip(*clip.spans, strict=True), strict=True)
            segments = xr.Dataset({f"segment_{name}": ("segment", list(v)) for name, v in columns})
            _add(file, [segments], "segment", len(clip.spans))
        for key, value in attrs.items():
            name = re.sub(r"\W", "_", key).lstrip("_") or "label"
            file.attrs[name] = int(value) if isinstance(value, bool) else value


def _sound(clip: Clip, name: str) -> Iterator[xr.Dataset]:
    stream, time = clip.streams[name], f"{name}_time"
    attrs = {"rate": clip.rates[name], "channel": stream.channel, "source": stream.source}
    for times, values in clip.samples(name):
        part = xr.Dataset({name: (time, values, attrs)}, {time: (time, times, {"units": "s"})})
        if len(times):  # Times are as many as samples and twice the size, but pack well.
            chunks = (min(len(times), _TIMES_PER_CHUNK),)
            part[time].encoding = {
                "chunks": chunks,
                "shuffle": True,
                "compression": "gzip",
                "compression_opts": 1,
            }
        yield part


def _add(file: h5py.File, parts: Iterable[xr.Dataset], along: str, length: int) -> dict[Any, Any]:
    """Write a Dataset that comes in parts, which ``to_netcdf`` cannot. Returns its attributes."""
    made: dict[Any, h5py.Dataset] = {}
    at = 0
    for part in parts:
        made = made or _variables(file, part, {**part.sizes, along: length})
        for name, one in part.variables.items():
            place = slice(at, at + part.sizes[along]) if along in one.dims else ...
            made[name][place] = one.values.astype(object) if one.dtype.kind == "U" else one.values
        at += part.sizes[along]
    return dict(part.attrs)


def _variables(file: h5py.File, like: xr.Dataset, sizes: dict[Any, int]) -> dict[Any, h5py.Dataset]:
    """Those of a Dataset, and its dimensions, still empty."""
    made = {dim: bare_dimension(file, dim, n) for dim, n in sizes.items() if dim not in like.coords}
    others = " ".join(str(name) for name in like.coords if name not in sizes)
    for name in sorted(like.variables, key=lambda name: name not in sizes):
        one = like.variables[name]
        kind = h5py.string_dtype() if one.dtype.kind in "UO" else one.dtype
        shape = tuple(sizes[dim] for dim in one.dims)
        made[name] = variable = file.create_dataset(name, shape, kind, **one.encoding)
        if name in sizes:
            variable.make_scale(name)
        else:
            for axis, dim in zip(variable.dims, one.dims, strict=True):
                axis.attach_scale(made[dim])
        variable.attrs.update(one.attrs)
        if others and name in like.data_vars:
            variable.attrs["coordinates"] = others
    return made
