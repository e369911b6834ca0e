"""Carstens position files: the AG501's, with a text header, and the AG500's, with none."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.blocks import Blocks
from corpuskit.formats.source import (
    COPY_AGAIN,
    MOST_CHANNELS,
    opened,
    refuse_oversized,
    wrong_format,
)
from corpuskit.formats.sweep import CARSTENS, OWN_KEYS, UNIT_VECTOR, Sweep, tolerant

AG500_CHANNELS, AG500_RATE = 12, 200.0
AG501_RATE = 250.0

_MAGIC = b"AG50xDATA_V"
_MOST_HEADER_BYTES = 1 << 20
_CHANNEL_BYTES = 4 * len(CARSTENS)
_AMPLITUDES = "it holds coil voltages, not positions. Make a .pos file with Carstens's CalcPos."


def read_pos(path: Path, rate: float | None) -> Sweep:
    """Read a ``.pos`` file. ``rate`` serves only a file that has no header."""
    values, about = open_pos(path, rate)
    return replace(about, values=values[:])


def open_pos(path: Path, rate: float | None) -> tuple[Blocks, Sweep]:
    """The frames, still in their file, and a Sweep without any."""
    if path.suffix.lower() == ".amp":
        raise FileError(path, _AMPLITUDES)
    with opened(path) as (file, size):
        refuse_oversized(path, size)
        if not _MAGIC.startswith(file.read(len(_MAGIC))):
            return _read_ag500(path, file, size, rate or AG500_RATE)
        start, header = _read_header(path, file, size)
        channels = _number(path, header, "NumberOfChannels", MOST_CHANNELS)
        if not channels.is_integer():
            raise FileError(path, f"the header says NumberOfChannels={channels}.")
        rate = _number(path, header, "SamplingFrequencyHz", 100_000)
        values = _frames(path, start, size, int(channels), "the header says")
    return values, Sweep(values[:0], rate, CARSTENS, header)


@tolerant
def columns_of(values: NDArray[Any]) -> tuple[str, ...]:
    """AG500 software writes the orientation as two angles, or as a unit vector."""
    x, y, z = np.square(values[:1000, :, 3:6].T, order="C")
    length = np.sqrt(x + y + z)
    length = length[length > 0]
    unit = len(length) and np.mean(np.abs(length - 1) < 0.02) > 0.9
    return UNIT_VECTOR if unit else CARSTENS


def _read_header(path: Path, file: BinaryIO, size: int) -> tuple[int, dict[str, str]]:
    version, length = file.readline(16).strip(), file.readline(32).strip()
    if file.tell() == size:
        raise FileError(path, f"it ends inside its header. {COPY_AGAIN}")
    if version not in (b"002", b"003"):
        name = version.decode("latin-1")
        raise FileError(path, f"its format version is V{name}; V002 and V003 are read.")
    if not length.isdigit() or not file.tell() <= int(length) <= _MOST_HEADER_BYTES:
        raise FileError(path, f"line 2 gives the header's size as {length.decode('latin-1')!r}.")
    start = int(length)
    if start > size:
        raise FileError(
            path, f"the header claims {start:,} bytes of a {size:,}-byte file. {COPY_AGAIN}"
        )
    text = file.read(start - file.tell()).split(b"\0")[0].decode("latin-1")
    pairs = (line.partition("=") for line in text.splitlines())
    header = {key.strip(): value.strip() for key, equals, value in pairs if equals}
    if any(key.startswith("Calf_Channel_") for key in header):
        raise FileError(path, _AMPLITUDES)
    return start, {key: value for key, value in header.items() if key not in OWN_KEYS}


def _number(path: Path, header: dict[str, str], key: str, most: int) -> float:
    if key not in header:
        raise FileError(path, f"the header has no {key}.")
    try:
        if 1 <= (value := float(header[key])) <= most:
            return value
    except ValueError:
        pass
    raise FileError(path, f"the header says {key}={header[key][:20]}; it must be 1 to {most:,}.")


def _frames(path: Path, start: int, size: int, channels: int, authority: str) -> Blocks:
    frames, spare = divmod(size - start, channels * _CHANNEL_BYTES)
    if spare:
        raise FileError(
            path,
            f"{authority} {channels} channels, but the data ends {spare} bytes into frame "
            f"{frames}. {COPY_AGAIN}",
        )
    if not frames:
        raise FileError(path, "it has a header but no frames.")

    def read(span: range) -> NDArray[Any]:
        values = np.empty((len(span), channels, len(CARSTENS)), "<f4")
        with opened(path) as (file, _):
            file.seek(start + span.start * channels * _CHANNEL_BYTES)
            if values.size and file.readinto(values) < values.nbytes:  # type: ignore[attr-defined]
                raise FileError(path, "it got shorter while it was read.")
        return values

    return Blocks((frames, channels, len(CARSTENS)), np.dtype("<f4"), read)


@tolerant
def _read_ag500(path: Path, file: BinaryIO, size: int, rate: float) -> tuple[Blocks, Sweep]:
    # With no header to go by, the numbers themselves must look like millimetres and degrees.
    file.seek(0)
    first = np.abs(np.fromfile(file, "<f4", min(size // 4, 10_000)))
    first = first[first > 0]
    if size < _CHANNEL_BYTES or (len(first) and np.mean((first > 1e-6) & (first < 1e5)) < 0.9):
        raise wrong_format(path, "a Carstens position file")
    values = _frames(path, 0, size, AG500_CHANNELS, "a file with no header has the AG500's")
    return values, Sweep(values[:0], rate, columns_of(values[:1000]))
