"""Shards: immutable netCDF-4 files that hold recordings end to end."""

from __future__ import annotations

import io
import json
import math
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import StoreError
from corpuskit.files import digest_of
from corpuskit.formats.blocks import Blocks, Samples, bytes_of, held_if_short
from corpuskit.formats.netcdf import bare_dimension
from corpuskit.store.manifest import Manifest, read_manifest, shard_path

if TYPE_CHECKING:
    import pandas as pd

SAMPLE_BYTES = {"int16": 2, "int32": 4, "float32": 4, "float64": 8}


@dataclass(frozen=True)
class Recording:
    """A source file's samples: (frames, channels), or for EMA (frames, channels, columns)."""

    stream: str
    samples: Samples
    rate: float
    columns: str = ""
    """For EMA, the names of the last axis, separated by spaces."""
    header: str = "{}"
    name: str = ""
    """The hash that it is stored under, if it is."""

    @cached_property
    def hash(self) -> str:
        """Of the contents, so that a renamed or retagged file is the same recording."""
        form = json.dumps([self.samples.dtype.name, self.samples.shape, float(self.rate)])
        return self.name or digest_of(chain([form], bytes_of(self.samples)))


@dataclass(frozen=True)
class Stored:
    """Where a recording's samples lie: a row of the ``recordings`` table."""

    recording: str
    shard: str
    array: str
    byte: int
    frames: int
    channels: int
    dtype: str
    rate: float
    columns: str
    header: str

    @property
    def _frame(self) -> tuple[int, ...]:
        return (self.channels, len(self.columns.split())) if self.columns else (self.channels,)

    def opened(self, folder: Path, stream: str) -> Recording:
        """The recording again, as it was read from its file."""
        samples = Blocks(
            (self.frames, *self._frame), self._type(folder), partial(self.read, folder)
        )
        about = (self.rate, self.columns, self.header, self.recording)
        return Recording(stream, held_if_short(samples), *about)

    def _type(self, folder: Path) -> np.dtype[Any]:
        if self.dtype not in SAMPLE_BYTES:
            raise StoreError(f"{folder} is damaged: {self.dtype!r} is not a type of sample.")
        return np.dtype(self.dtype).newbyteorder("<")

    def read(self, folder: Path, span: range) -> NDArray[Any]:
        """Read some frames. Arrays are contiguous, so this needs no HDF5 and no lasting handle."""
        path, frame, dtype = shard_path(folder, self.shard), self._frame, self._type(folder)
        count = len(span) * math.prod(frame)
        start = self.byte + span.start * math.prod(frame) * dtype.itemsize
        if path.is_file() and path.stat().st_size >= start + count * dtype.itemsize:
            return np.fromfile(path, dtype, count, offset=start).reshape(len(span), *frame)
        if self.shard in (manifest := read_manifest(folder)).shards:
            raise StoreError(f"{path} is missing or cut short. Run `corpuskit verify` on {folder}.")
        # The shard has been written anew since this corpus was loaded.
        now = _recordings(folder, manifest.tables.get("recordings", ""))
        row = now.loc[self.recording] if self.recording in now.index else None
        if row is None or row["shard"] not in manifest.shards:
            raise StoreError(f"That recording is no longer in {folder}. Load the corpus again.")
        return replace(self, shard=row["shard"], byte=int(row["byte"])).read(folder, span)


@lru_cache(2)
def _recordings(folder: Path, hash: str) -> pd.DataFrame:
    from corpuskit.store.tables import read_table  # Workers that only read samples need no pandas.

    table = read_table(folder, Manifest("", tables={"recordings": hash}), "recordings")
    return table.drop_duplicates("recording").set_index("recording")[["shard", "byte"]]


def write_shard(recordings: Iterable[Recording], scratch: Path) -> list[Stored]:
    """Write recordings to one shard in ``scratch``. The committer flushes it and moves it in."""
    arrays: dict[str, list[Recording]] = defaultdict(list)
    for one in recordings:
        shape = "x".join(map(str, one.samples.shape[1:]))
        # Arrays of one shape differ if their columns do.
        vector = "_vector" * ("ux" in one.columns) + "_plain" * (
            "rms" not in (one.columns or "rms")
        )
        arrays[f"{one.stream}_{one.samples.dtype}_{one.rate:.12g}hz_{shape}{vector}"].append(one)
    if not arrays:
        return []
    outline, starts = _outline(arrays)
    pieces: list[Iterable[bytes | memoryview]] = []
    places: list[tuple[str, int, Recording]] = []
    at = 0
    for name, start in sorted(starts.items(), key=lambda item: item[1]):
        pieces.append([outline.part(at, start)])
        at = start
        for one in arrays[name]:
            places.append((name, at, one))
            pieces.append(bytes_of(one.samples))
            at += one.samples.nbytes
    pieces.append([outline.part(at, outline.size)])

    def written(draft: Path) -> Iterator[bytes | memoryview]:
        with draft.open("xb") as file:
            for piece in chain.from_iterable(pieces):
                file.write(piece)
                yield piece

    draft = scratch / f"{os.urandom(8).hex()}.part"
    shard = digest_of(written(draft))
    draft.replace(scratch / f"{shard}.h5")
    return [
        Stored(
            *(one.hash, shard, name, byte, len(one.samples), one.samples.shape[1]),
            *(one.samples.dtype.name, one.rate, one.columns, one.header),
        )
        for name, byte, one in places
    ]


def _outline(arrays: dict[str, list[Recording]]) -> tuple[_SparseFile, dict[str, int]]:
    """Let HDF5 lay the file out in memory, without the samples, and say where each array starts.

    The samples then go to disk uncopied, and a full disk is an ordinary OSError; inside HDF5 it
    can end the process.
    """
    import h5py

    outline, starts = _SparseFile(), {}
    with h5py.File(outline, "w", track_order=True) as file:
        for name, members in arrays.items():
            first, frames = members[0], np.array([len(one.samples) for one in members], np.int64)
            shape = (frames.sum(), *first.samples.shape[1:])
            early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
            early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
            array = file.create_dataset(
                name, shape, first.samples.dtype, dcpl=early, fill_time="never"
            )
            starts[name] = array.id.get_offset()
            array.attrs["rate"] = float(first.rate)
            if first.columns:
                array.attrs["columns"] = first.columns
            for axis, kind, size in zip(
                array.dims, ("frame", "channel", "column"), shape, strict=False
            ):
                axis.attach_scale(bare_dimension(file, f"{name}_{kind}", size))
            hashes = [one.hash for one in members]
            index = file.create_dataset(f"{name}_recording", data=hashes, dtype=h5py.string_dtype())
            index.make_scale(f"{name}_recording")
            for column, values in (("start", frames.cumsum() - frames), ("frames", frames)):
                file.create_dataset(f"{name}_{column}", data=values).dims[0].attach_scale(index)
    return outline, starts


class _SparseFile(io.RawIOBase):
    """A file in memory that keeps only the parts that were written."""

    def __init__(self) -> None:
        self.size = 0
        self._at = 0
        self._writes: list[tuple[int, bytes]] = []

    def part(self, start: int, stop: int) -> bytes:
        part = bytearray(stop - start)
        for at, data in self._writes:
            first, last = max(start, at), min(stop, at + len(data))
            if first < last:
                part[first - start : last - start] = data[first - at : last - at]
        return bytes(part)

    def readinto(self, buffer: Any) -> int:
        memoryview(buffer)[:] = self.part(self._at, self._at + len(buffer))
        self._at += len(buffer)
        return len(buffer)

    def write(self, data: Any) -> int:
        self._writes.append((self._at, bytes(data)))
        self._at += len(data)
        self.size = max(self.size, self._at)
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self.size)[whence]
        return self._at

    def truncate(self, size: int | None = None) -> int:
        self.size = self._at if size is None else size
        return self.size
