"""STEM-E2VA's MATLAB files: one matrix of frames by sensors x (x, y, z, phi, theta, rms)."""

from __future__ import annotations

import struct
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import scipy.io

from corpuskit.errors import FileError, listing
from corpuskit.formats.source import COPY_AGAIN, opened, refuse_oversized, wrong_format
from corpuskit.formats.sweep import CARSTENS, Sweep

SENSORS = (
    *("upper_lip", "lower_lip", "left_corner", "right_corner"),
    *("tongue_root", "tongue_middle", "tongue_tip"),
)

_COLUMNS = CARSTENS[:6]
_RATE = 250.0
_HEADER_BYTES = 128
_COMPRESSED = 15
_MOST_BYTES = 1 << 30


def read_mat(path: Path, rate: float | None) -> Sweep:
    """Read the file's one matrix. The file holds no rate: it is 250 Hz unless given."""
    with opened(path) as (file, size):
        start = file.read(_HEADER_BYTES)
        if start[-2:] not in (b"IM", b"MI"):
            if start.startswith(b"MATLAB"):
                raise FileError(path, f"it ends inside its header. {COPY_AGAIN}")
            raise wrong_format(path, "a MATLAB file")
        if start.startswith(b"MATLAB 7.3"):
            raise FileError(path, "it was saved with -v7.3. Save it again in MATLAB with -v7.")
        _check_sizes(path, file, size, "<" if start.endswith(b"IM") else ">")
        try:
            contents = scipy.io.loadmat(file)
        except Exception as error:  # scipy raises a dozen types on a damaged file
            raise FileError(path, f"the MATLAB data is damaged ({error}).") from error
    variables = {name: value for name, value in contents.items() if not name.startswith("__")}
    matrices = [value for value in variables.values() if _is_sweep(value)]
    if len(matrices) != 1:
        held = listing(f"{name} {np.shape(value)}" for name, value in variables.items())
        raise FileError(
            path,
            f"expected one matrix of frames x {6 * len(SENSORS)} numbers, but it holds: {held}.",
        )
    matrix = matrices[0]
    values = np.ascontiguousarray(matrix, np.result_type(matrix.dtype, np.float32))
    header = {"channel_names": " ".join(SENSORS)}
    return Sweep(values.reshape(len(values), len(SENSORS), -1), rate or _RATE, _COLUMNS, header)


def _is_sweep(value: Any) -> bool:
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size > 0
    return numbers and value.shape[1:] == (len(SENSORS) * len(_COLUMNS),)


def _check_sizes(path: Path, file: BinaryIO, size: int, order: str) -> None:
    """scipy sets memory aside on a variable's word, so each claim is checked first."""
    at = _HEADER_BYTES
    while at < size:
        file.seek(at)
        head = file.read(1024)
        kind, length = struct.unpack_from(order + "II", head.ljust(8, b"\xff"))
        at += 8 + length
        if at > size:
            raise FileError(path, f"its data needs {at:,} bytes, but it has {size:,}. {COPY_AGAIN}")
        try:
            if kind == _COMPRESSED:
                head = zlib.decompressobj().decompress(head[8:], 64)
            _, claimed, rows, columns = struct.unpack_from(order + "II24xII", head)
        except (zlib.error, struct.error) as error:
            raise FileError(path, f"the MATLAB data is damaged ({error}).") from error
        refuse_oversized(path, max(claimed, 8 * rows * columns), _MOST_BYTES)
