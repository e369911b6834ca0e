"""The rows of a separated text file or a workbook, as the text that a spreadsheet shows."""

from __future__ import annotations

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import chain, islice
from pathlib import Path
from typing import Any

from corpuskit.errors import FileError
from corpuskit.formats.source import opened, read_whole, refuse_oversized

__all__ = ["read_text"]

MOST_BYTES = 512 << 20
MOST_CELLS = 50_000_000

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"
_MOST_COLUMNS = 65_536
_PIECE, _LONGEST_LINE = 1 << 16, 16_000_000
_LINE_END = re.compile(r"\r\n|\n|\r(?=.)")

Row = tuple[int, list[str]]


def read_text(path: Path, *, encoding: str | None = None, most_bytes: int = MOST_BYTES) -> str:
    """A text file's contents."""
    import charset_normalizer

    data = read_whole(path, most_bytes)
    # ASCII is the same in every encoding that is recognised.
    if encoding := encoding or ("ascii" if data.isascii() else None):
        try:
            text = data.decode(encoding)
        except (ValueError, LookupError) as error:
            raise FileError(path, f"it cannot be read as {encoding} ({error}).") from error
    else:
        readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
        text = str(min(readings, key=_implausibility, default="\0"))
    if "\0" in text:
        raise FileError(
            path, "this is not text in a usual encoding. Save it as UTF-8, or name its encoding."
        )
    return text.removeprefix("\ufeff")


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
    text: str
    separator: str

    def rows(self) -> Iterator[Row]:
        """Those that are not empty, each with its line number."""
        # An unclosed quote takes in all that follows it, down to this last line.
        reader, last = _split(chain(_lines(self.path, self.text), "\0"), self.separator), 0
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
    text = read_text(path, encoding=encoding, most_bytes=most_bytes)
    sample = text[: 4 * _PIECE]
    present = [one for one in _SEPARATORS + " " * spaces if one in sample] or ["\t"]
    if len(present) > 1:
        present.sort(key=lambda one: _regularity(sample, one), reverse=True)
    return Separated(path, text, present[0])


def read_rows(path: Path, *, encoding: str | None = None) -> list[Row]:
    """The rows of a table in a text file."""
    file = read_separated(path, encoding=encoding)
    if len(file.text) > MOST_CELLS:
        lines = max(map(file.text.count, "\r\n"))
        refuse_large_table(path, cells=file.text.count(file.separator) + lines)
    rows = list(file.rows())
    refuse_large_table(path, columns=max((len(cells) for _, cells in rows), default=0))
    return rows


def refuse_large_table(path: Path, *, cells: int = 0, columns: int = 0) -> None:
    """Stop before a table past the limits is built."""
    for count, most, what in ((cells, MOST_CELLS, "cells"), (columns, _MOST_COLUMNS, "columns")):
        if count > most:
            raise FileError(path, f"its {count:,} {what} are over the limit of {most:,}.")


def _lines(path: Path, text: str) -> Iterator[str]:
    """A piece at a time: StringIO takes four bytes a character, and a header needs few lines."""
    at = 0
    while at < len(text):
        found = _LINE_END.search(text, at + _PIECE, at + _LONGEST_LINE)
        if not found and len(text) - at > _LONGEST_LINE:
            raise FileError(path, f"a line is over the limit of {_LONGEST_LINE:,} characters.")
        end = found.end() if found else len(text)
        yield from io.StringIO(text[at:end], newline=None)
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


def read_workbook(path: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """The non-empty rows of each visible sheet, by its name; and the hidden sheets' names."""
    import openpyxl

    with opened(path) as (file, _):
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            refuse_oversized(path, unpacked, 4 * MOST_BYTES)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            hidden = [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"]
            visible = (sheet for sheet in book.worksheets if sheet.title not in hidden)
            return {sheet.title: list(_sheet_rows(sheet)) for sheet in visible}, hidden
        except FileError:
            raise
        except Exception as error:  # openpyxl passes on whatever zip and XML parsers raise
            raise FileError(path, f"this is not a readable Excel workbook ({error}).") from error


def _sheet_rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table.
    for line, row in enumerate(sheet.iter_rows(), 1):
        cells = [_shown(cell) for cell in row]
        if any(map(str.strip, cells)):
            yield line, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) is str:
        return value
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and cell.has_style and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
