"""The rows of an xlsx workbook, as the text that a spreadsheet shows."""

from __future__ import annotations

import warnings
import zlib
from collections.abc import Iterator
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from corpuskit.errors import FileError
from corpuskit.formats.markup import PROLOG_BYTES, refuse_entities
from corpuskit.formats.rows import MOST_BYTES, Row, refuse_large_table
from corpuskit.formats.source import opened, refuse_oversized, refuse_sparse

_FREELY_PACKED_BYTES, _TIGHTEST = 64 << 20, 200
_MOST_ROWS = 1 << 20
# What zipfile and the XML parser raise; and openpyxl, which uses each attribute unchecked.
_DAMAGE = (
    *(BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)


def read_workbook(path: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """The non-empty rows of each visible sheet, by its name; and the hidden sheets' names."""
    import openpyxl

    # openpyxl warns of the styles and extensions that it would not save again.
    with opened(path) as (file, size), warnings.catch_warnings(action="ignore"):
        try:
            _check_archive(path, ZipFile(file), size)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            hidden = [sheet.title for sheet in book.worksheets if sheet.sheet_state != "visible"]
            visible = (sheet for sheet in book.worksheets if sheet.title not in hidden)
            return {sheet.title: list(_sheet_rows(path, sheet)) for sheet in visible}, hidden
        except FileError:
            raise
        except _DAMAGE as error:
            raise FileError(path, f"this is not a readable Excel workbook ({error}).") from error


def _check_archive(path: Path, archive: ZipFile, size: int) -> None:
    most = min(4 * MOST_BYTES, max(_FREELY_PACKED_BYTES, _TIGHTEST * size))
    refuse_oversized(path, sum(member.file_size for member in archive.infolist()), most)
    for member in archive.infolist():
        if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("it is packed in an unusual way")
        if member.compress_size > size:  # zipfile would set that much aside.
            raise ValueError("a part is longer than the whole file")
        with archive.open(member) as part:
            refuse_entities(path, part.read(PROLOG_BYTES))


def _sheet_rows(path: Path, sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size, which would cut the table.
    count = kept = filled = 0
    for line, row in enumerate(sheet.iter_rows(), 1):
        if line > _MOST_ROWS:
            raise FileError(
                path, f"a sheet goes on past row {_MOST_ROWS:,}, which is Excel's last."
            )
        if not row:
            continue
        refuse_large_table(path, cells=(count := count + len(row)))
        # A format alone makes a cell, and one at the far right would pad every row.
        places = [i for i, cell in enumerate(row) if cell.value is not None]
        cells = [_shown(cell) for cell in row[: places[-1] + 1]] if places else []
        kept, filled = kept + len(cells), filled + len(places)
        refuse_sparse(path, filled, kept, "its cells lie far apart")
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
