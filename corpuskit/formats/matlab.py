"""The variables of a MATLAB file, up to version 7."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import Any

import scipy
from isal import isal_zlib

from corpuskit.errors import FileError
from corpuskit.formats.source import COPY_AGAIN, opened, refuse_oversized, wrong_format

_HEADER_BYTES = 128
_COMPRESSED = 15
_FIRST_BYTES = 1 << 20
_MOST_BYTES = 1 << 30


def read_variables(path: Path) -> dict[str, Any]:
    with opened(path) as (file, size):
        start = file.read(_HEADER_BYTES)
        if start[-2:] not in (b"IM", b"MI"):
            if start.startswith(b"MATLAB"):
                raise FileError(path, f"it ends inside its header. {COPY_AGAIN}")
            raise wrong_format(path, "a MATLAB file")
        if start.startswith(b"MATLAB 7.3"):
            raise FileError(path, "it was saved with -v7.3. Save it again in MATLAB with -v7.")
        refuse_oversized(path, size, _MOST_BYTES)
        plain = start + _unpacked(path, file.read(), "<" if start.endswith(b"IM") else ">")
    try:
        contents = scipy.io.loadmat(io.BytesIO(plain))
    except Exception as error:  # scipy raises a dozen types on a damaged file
        raise FileError(path, f"the MATLAB data is damaged ({error}).") from error
    return {name: value for name, value in contents.items() if not name.startswith("__")}


def _unpacked(path: Path, data: bytes, order: str) -> bytes:
    """The variables, uncompressed.

    scipy would set memory aside on each one's word, and inflates at half the speed of ISA-L.
    """
    variables, at, total = [], 0, 0
    while at < len(data):
        kind, length = struct.unpack(order + "II", data[at : at + 8].ljust(8, b"\xff"))
        variable, at = data[at : at + 8 + length], at + 8 + length
        if at > len(data):
            cause = f"its data needs {at:,} bytes, but there are {len(data):,}. {COPY_AGAIN}"
            raise FileError(path, cause)
        try:
            packed, inflater = kind == _COMPRESSED, isal_zlib.decompressobj()
            if packed:
                variable = inflater.decompress(variable[8:], _FIRST_BYTES)
            _, claimed, rows, columns = struct.unpack_from(order + "II24xII", variable)
            total += max(claimed, 8 * rows * columns)
            refuse_oversized(path, total, _MOST_BYTES)
            if packed and not inflater.eof:
                variable += inflater.decompress(inflater.unconsumed_tail, claimed + 8)
                if not inflater.eof:
                    raise ValueError("it does not end where it says")
        except FileError:
            raise
        except Exception as error:
            raise FileError(path, f"the MATLAB data is damaged ({error}).") from error
        variables.append(variable)
    return b"".join(variables)
