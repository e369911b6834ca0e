"""The rows of a separated text file or a workbook, as the text that a spreadsheet shows."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

from corpuskit.errors import FileError
from corpuskit.formats.source import read_whole

__all__ = ["read_text"]

MOST_BYTES = 512 << 20
MOST_CELLS = 50_000_000

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"
_MOST_COLUMNS = 65_536
_PIECE, _LONGEST_LINE = 1 << 16, 16_000_000
_LINE_END = re.compile(rb"\r\n?|\n")

Row = tuple[int, list[str]]


def read_text(path: Path, *, encoding: str | None = None, most_bytes: int = MOST_BYTES) -> str:
    """A text file's contents, with accents composed as they are in file names and tables."""
    return normalize("NFC", _as_utf8(path, encoding, most_bytes).decode())


def _as_utf8(path: Path, encoding: str | None, most_bytes: int) -> bytes:
    data = read_whole(path, most_bytes)
    if encoding:
        try:
            data = data.decode(encoding).encode()
        except (ValueError, LookupError) as error:
            raise FileError(path, f"it cannot be read as {encoding} ({error}).") from error
    elif not data.isascii():  # Which is the same in every encoding that is recognised.
        import charset_normalizer

        readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
        data = str(min(readings, key=_implausibility, default="\0")).encode()
    if b"\0" in data:
        raise FileError(
            path, "this is not text in a usual encoding. Save it as UTF-8, or name its encoding."
        )
    return data.removeprefix(codecs.BOM_UTF8)


def _implausibility(reading: Any) -> int:
    """The library ranks readings as prose, and so garbles the few words of a table of ids."""
    if reading.encoding not in ("cp949", "cp1252", "gb18030"):
        return 0
    runs = re.findall(r"[^\0-\x7f]+", str(reading))
    letters = "".join(filter(str.isalpha, set("".join(runs))))
    korean = reading.encoding == "cp949" and re.fullmatch("[가-힣]{5,}", letters)
    western = reading.encoding == "cp1252" and len(runs) > 0.6 * sum(map(len, runs))
    return 1 if western else 2 if korean else 3 if reading.encoding == "gb18030" else 4


@dataclass(frozen=True)
class Separated:
    """A text file of rows and cells."""

    path: Path
    data: bytes
    """In UTF-8."""
    separator: str

    def rows(self) -> Iterator[Row]:
        """Those that are not empty, each with its line number."""
        # An unclosed quote takes in all that follows it, down to this last line.
        reader, last = _split(chain(_lines(self.path, self.data), "\0"), self.separator), 0
        with suppress(csv.Error):
            for cells in reader:
                if cells == ["\0"]:
                    return
                if cells and cells[-1].endswith("\0"):
                    break
                if any(map(str.strip, cells)):
                    yield last + 1, cells
                last = reader.line_num
        raise FileError(
            self.path,
            f"line {last + 1} has a quote that is never closed, or a cell that is over the limit "
            f"of {csv.field_size_limit():,} characters.",
        )


def read_separated(
    path: Path, *, encoding: str | None = None, most_bytes: int = MOST_BYTES, spaces: bool = False
) -> Separated:
    """With ``spaces``, runs of spaces can separate too."""
    data = _as_utf8(path, encoding, most_bytes)
    sample = data[: 4 * _PIECE].decode(errors="ignore")
    present = [one for one in _SEPARATORS + " " * spaces if one in sample] or ["\t"]
    if len(present) > 1:
        present.sort(key=lambda one: _regularity(sample, one), reverse=True)
    return Separated(path, data, present[0])


def read_rows(path: Path, *, encoding: str | None = None) -> list[Row]:
    """The rows of a table in a text file."""
    file = read_separated(path, encoding=encoding)
    if len(file.data) > MOST_CELLS:
        lines = max(map(file.data.count, (b"\r", b"\n")))
        refuse_large_table(path, cells=file.data.count(file.separator.encode()) + lines)
    rows = list(file.rows())
    refuse_large_table(path, columns=max((len(cells) for _, cells in rows), default=0))
    return rows


def refuse_large_table(path: Path, *, cells: int = 0, columns: int = 0) -> None:
    """Stop before a table past the limits is built."""
    for count, most, what in ((cells, MOST_CELLS, "cells"), (columns, _MOST_COLUMNS, "columns")):
        if count > most:
            raise FileError(path, f"its {count:,} {what} are over the limit of {most:,}.")


def _lines(path: Path, data: bytes) -> Iterator[str]:
    """A piece at a time: StringIO takes four bytes a character, and a header needs few lines."""
    at = 0
    while at < len(data):
        found = _LINE_END.search(data, at + _PIECE, at + _LONGEST_LINE + 2)
        if (end := found.end() if found else len(data)) - at > _LONGEST_LINE:
            raise FileError(path, f"a line is over the limit of {_LONGEST_LINE:,} bytes.")
        yield from io.StringIO(data[at:end].decode(), newline=None)
        at = end


def _split(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _regularity(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows a separator splits into the same number of cells."""
    try:
        lines = io.StringIO(sample, newline=None)
        rows = [row for row in islice(_split(lines, separator), 200) if len(row) > 1]
    except csv.Error:
        return 0, False
    # Decimal commas split rows evenly too, but leave the true separator inside the cells.
    if separator == "," and rows and re.search(r"\d,\d+[ \t;|]+-?\d+,\d", ",".join(rows[-1])):
        return 0, False
    return max(Counter(map(len, rows)).values(), default=0), separator in "\t;"
