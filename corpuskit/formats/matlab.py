"""The variables of a MATLAB file, up to version 7, each taken apart only when it is asked for.

scipy's reader believes the sizes and types in a file, so a damaged one can end the process. The
tests hold the two equal on sound files.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.source import COPY_AGAIN, opened, refuse_oversized, wrong_format

_HEADER_BYTES = 128
_MOST_BYTES = 1 << 30
_MOST_VARIABLES = 10_000
_MOST_PARTS = 1_000_000
_PEEK_BYTES = 1 << 12

# How an element's bytes are stored,
_ARRAY, _COMPRESSED = 14, 15
_TYPES = {
    1: "i1",
    2: "u1",
    3: "i2",
    4: "u2",
    5: "i4",
    6: "u4",
    7: "f4",
    9: "f8",
    12: "i8",
    13: "u8",
}
_ENCODINGS = {1: "latin-1", 2: "latin-1", 4: "utf-16", 16: "utf-8", 17: "utf-16", 18: "utf-32"}
# and what an array is in MATLAB.
_CELL, _STRUCT, _CHAR, _NUMBERS, _OPAQUE = 1, 2, 4, range(6, 16), 17
_COMPLEX = 0x800
_UNPACKING: tuple[Any, ...] = (isal_zlib.error, struct.error)


class Array:
    """A variable, or a field of one. Asked for what it is not, it gives nothing."""

    def __init__(self, path: Path, data: memoryview, order: str) -> None:
        self._path, self._data, self._order = path, data, order
        self.name, self._class, self._at = "", 0, 0
        self.shape: tuple[int, ...] = (0, 0)
        if not data:
            return
        _, flags, at = self._element(0)
        (word,) = self._counts(flags[:4], 1)
        if word & 0xFF != _OPAQUE:  # A string, table or other object, which has no shape here.
            _, sizes, at = self._element(at)
            self.shape = self._counts(sizes, min(len(sizes) // 4, 64))
        _, name, self._at = self._element(at)
        self.name = str(name, "latin-1")
        self._class = 0 if word & _COMPLEX else word & 0xFF

    def matrix(self) -> NDArray[Any] | None:
        """Real numbers in rows and columns, at least one, in the type that they were saved in."""
        if self._class not in _NUMBERS or len(self.shape) != 2 or not all(self.shape):
            return None
        kind, data, _ = self._element(self._at)
        if kind not in _TYPES:
            raise _damaged(self._path, "an array is of an unknown type")
        if len(data) != math.prod(self.shape) * int(_TYPES[kind][1]):
            raise _damaged(self._path, f"an array of {self.shape} has {len(data):,} bytes")
        values = np.frombuffer(data, self._order + _TYPES[kind]).astype(_TYPES[kind], copy=False)
        return values.reshape(self.shape, order="F")

    def text(self) -> str:
        """Of characters, of a number, or of a cell array of those."""
        cells = self._arrays(self._at, math.prod(self.shape)) if self._class == _CELL else [self]
        return "".join(cell._own_text() for cell in cells).strip()

    def records(self, *needed: str) -> list[dict[str, Array]]:
        """The elements of a struct that has the needed fields."""
        if self._class != _STRUCT:
            return []
        _, width, at = self._element(self._at)
        _, names, at = self._element(at)
        (step,) = self._counts(width, 1)
        starts = range(0, len(names), step or 1)[:_MOST_PARTS]
        fields = [str(names[i : i + step], "latin-1").partition("\0")[0] for i in starts]
        if not set(needed) <= set(fields):
            return []
        arrays = self._arrays(at, (count := math.prod(self.shape)) * len(fields))
        return [dict(zip(fields, islice(arrays, len(fields)), strict=True)) for _ in range(count)]

    def _own_text(self) -> str:
        if self._class != _CHAR or not all(self.shape):
            number = self.matrix()
            return str(number.item()) if number is not None and number.size == 1 else ""
        kind, data, _ = self._element(self._at)
        if not (encoding := _ENCODINGS.get(kind)):
            raise _damaged(self._path, "a text is of an unknown type")
        if encoding in ("utf-16", "utf-32"):
            encoding += "-le" if self._order == "<" else "-be"
        text = str(data, encoding, "replace")
        rows = min(len(text), *self.shape[:1], _MOST_PARTS)
        return "".join(text[row::rows] for row in range(rows))

    def _arrays(self, at: int, count: int) -> Iterator[Array]:
        if count > _MOST_PARTS:
            cause = f"a struct or cell has {count:,} parts, over the limit of {_MOST_PARTS:,}."
            raise FileError(self._path, cause)
        for _ in range(count):
            kind, data, at = self._element(at)
            if kind != _ARRAY:
                raise _damaged(self._path, "a struct or cell holds something that is no array")
            yield Array(self._path, data, self._order)

    def _element(self, at: int) -> tuple[int, memoryview, int]:
        """The type and bytes of the element at a place, and the place of the next."""
        kind, length = self._counts(self._data[at : at + 8], 2)
        if kind >> 16:  # Up to four bytes share the tag's eight.
            return kind & 0xFFFF, self._data[at + 4 : at + 4 + min(kind >> 16, 4)], at + 8
        if (end := at + 8 + length) > len(self._data):
            raise _damaged(self._path, "a part is longer than its array")
        return kind, self._data[at + 8 : end], end + -length % 8

    def _counts(self, data: memoryview, count: int) -> tuple[int, ...]:
        if len(data) != 4 * count:
            raise _damaged(self._path, "an array's description is incomplete")
        return struct.unpack(f"{self._order}{count}I", data)


def read_variables(path: Path) -> list[Array]:
    """The limit on size holds for them all together, once unpacked."""
    with opened(path) as (file, size):
        start = file.read(_HEADER_BYTES)
        if start[-2:] not in (b"IM", b"MI"):
            if start.startswith(b"MATLAB"):
                raise FileError(path, f"it ends inside its header. {COPY_AGAIN}")
            raise wrong_format(path, "a MATLAB file")
        if start.startswith(b"MATLAB 7.3"):
            raise FileError(path, "it was saved with -v7.3. Save it again in MATLAB with -v7.")
        refuse_oversized(path, size, _MOST_BYTES)
        body = memoryview(file.read(size))
    order = "<" if start.endswith(b"IM") else ">"
    stored = list(islice(_stored(path, body, order), _MOST_VARIABLES + 1))
    if len(stored) > _MOST_VARIABLES:
        raise FileError(path, f"its variables are over the limit of {_MOST_VARIABLES:,}.")
    try:
        sizes = [_claimed(data, order) if packed else len(data) for packed, data in stored]
        refuse_oversized(path, sum(sizes), _MOST_BYTES)
        arrays = [
            Array(path, _inflated(data, size) if packed else data, order)
            for (packed, data), size in zip(stored, sizes, strict=True)
        ]
    except _UNPACKING as error:
        raise _damaged(path, "a variable cannot be unpacked") from error
    return [array for array in arrays if array.name]  # The unnamed one holds objects' contents.


def _stored(path: Path, body: memoryview, order: str) -> Iterator[tuple[bool, memoryview]]:
    at = 0
    while at < len(body):
        kind, length = struct.unpack(order + "II", bytes(body[at : at + 8]).ljust(8, b"\xff"))
        if (at := at + 8 + length) > len(body):
            cause = f"its data needs {at:,} bytes, but there are {len(body):,}. {COPY_AGAIN}"
            raise FileError(path, cause)
        if kind not in (_ARRAY, _COMPRESSED):
            raise _damaged(path, "a variable is of an unknown type")
        yield kind == _COMPRESSED, body[at - length : at]


def _claimed(packed: memoryview, order: str) -> int:
    tag = isal_zlib.decompressobj().decompress(packed[:_PEEK_BYTES], 8)
    return int(struct.unpack(order + "II", tag)[1])


def _inflated(packed: memoryview, size: int) -> memoryview:
    inflater = isal_zlib.decompressobj()
    data = inflater.decompress(packed, size + 16)
    if not inflater.eof:
        raise isal_zlib.error
    return memoryview(data)[8:]


def _damaged(path: Path, reason: str) -> FileError:
    return FileError(path, f"the MATLAB data is damaged ({reason}).")
