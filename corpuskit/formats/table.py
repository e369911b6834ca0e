"""Tables as people save them: CSV, TSV or xlsx, in any usual encoding, with titles and gaps."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, time
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpuskit.errors import FileError, listing
from corpuskit.formats.source import opened, refuse_oversized

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "SUFFIXES",
    "find_column",
    "loose_key",
    "plain",
    "read_rows",
    "read_table",
    "read_text",
    "typed",
]

SUFFIXES = (".xlsx", ".csv", ".tsv", ".txt")
MOST_BYTES = 512 << 20
MOST_CELLS = 50_000_000

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp949", "cp1252"]
_SEPARATORS = "\t;,|"
_TITLE_ROWS = 50
_BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "-")

Row = tuple[int, list[str]]


def plain(name: object) -> str:
    """A name without its case, width, spaces and underscores, for comparing."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def read_text(path: Path, *, encoding: str | None = None, most_bytes: int = MOST_BYTES) -> str:
    """A text file's contents."""
    import charset_normalizer

    with opened(path) as (file, size):
        refuse_oversized(path, size, most_bytes)
        data = file.read()
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (UnicodeError, LookupError) as error:
            raise FileError(path, f"it cannot be read as {encoding} ({error}).") from error
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=100)
    best = min(readings, key=_implausibility, default=None)
    if best is None or "\0" in str(best):
        raise FileError(
            path, "this is not text in a usual encoding. Save it as UTF-8, or name its encoding."
        )
    return str(best).removeprefix("\ufeff")


def _implausibility(reading: Any) -> int:
    """The library ranks readings as prose, and so garbles the few words of a table of ids."""
    if reading.encoding not in ("cp949", "cp1252", "gb18030"):
        return 0
    runs = re.findall(r"[^\0-\x7f]+", str(reading))
    letters = "".join(filter(str.isalpha, set("".join(runs))))
    korean = reading.encoding == "cp949" and re.fullmatch("[가-힣]{5,}", letters)
    western = reading.encoding == "cp1252" and len(runs) > 0.6 * sum(map(len, runs))
    return 1 if western else 2 if korean else 3 if reading.encoding == "gb18030" else 4


def read_rows(
    path: Path, *, encoding: str | None = None, most_bytes: int = MOST_BYTES, spaces: bool = False
) -> Iterator[Row]:
    """The non-empty rows of a separated text file, each with its line number.

    With ``spaces``, runs of spaces can separate too.
    """
    text = read_text(path, encoding=encoding, most_bytes=most_bytes)
    sample = text[: 1 << 18]
    separator = max(_SEPARATORS + " " * spaces, key=lambda one: _regularity(sample, one))
    # An unclosed quote takes in all that follows it, down to this last line.
    reader, last = _split(f"{text}\n\0", separator), 0
    try:
        for cells in reader:
            if cells == ["\0"]:
                return
            if cells and cells[-1].endswith("\0"):
                break
            if any(map(str.strip, cells)):
                yield last + 1, cells
            last = reader.line_num
    except csv.Error:
        pass
    raise FileError(path, f"line {last + 1} has a quote that is never closed.")


def _split(text: str, separator: str) -> Any:
    lines = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _regularity(sample: str, separator: str) -> tuple[int, bool]:
    """How many rows a separator splits into the same number of cells."""
    try:
        rows = [row for row in islice(_split(sample, separator), 200) if len(row) > 1]
    except csv.Error:
        return 0, False
    # Decimal commas split rows evenly too, but leave the true separator inside the cells.
    if separator == "," and rows and re.search(r"\d,\d+[ \t;|]+-?\d+,\d", ",".join(rows[-1])):
        return 0, False
    return max(Counter(map(len, rows)).values(), default=0), separator in "\t;"


def read_table(
    path: str | PathLike[str], *, keys: Iterable[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """Read a table as text. The index is the row number that a spreadsheet shows.

    The header is the first row that holds one of ``keys``, else the first of full width. Of a
    workbook, the first sheet with such a key is read. Empty cells are "". See ``typed``.
    """
    import pandas as pd

    path = Path(path)
    wanted = {plain(key) for key in keys}
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".sav"):
        raise FileError(path, "save it as .xlsx or .csv first.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets = _sheets(path)
    else:
        sheets = [list(read_rows(path, encoding=encoding))]
    if not (sheets := [rows for rows in sheets if rows]):
        raise FileError(path, "it holds no table.")
    _, at, rows = max(((*_header_at(rows, wanted), rows) for rows in sheets), key=lambda s: s[0])
    header = [" ".join(cell.split()) for cell in rows[at][1]]
    body = [row for row in rows[at + 1 :] if row[1] != rows[at][1]]
    width = max((len(cells) for _, cells in body), default=0)
    refuse_oversized(path, 8 * width * len(body), 8 * MOST_CELLS)
    header += [""] * (width - len(header))
    padded = [cells + [""] * (len(header) - len(cells)) for _, cells in body]
    table = pd.DataFrame(padded, [line for line, _ in body], range(len(header)), dtype="str")
    table = table.apply(lambda column: column.str.strip().str.normalize("NFC"))
    return _named(path, table, header).rename_axis("row")


def _named(path: Path, table: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    named = [i for i, name in enumerate(header) if name]
    for i in range(named[0], len(header)):
        # An unnamed first column is an index; a later one means that a row's cells have shifted.
        if not header[i] and len(filled := table.index[table[i] != ""]):
            raise FileError(
                path,
                f"row {filled[0]} has {table.at[filled[0], i]!r} in column {i + 1}, which has no "
                "heading. Add one, or quote the cell that holds the separator.",
            )
    if twice := [name for name, count in Counter(map(plain, header)).items() if name and count > 1]:
        raise FileError(path, f"more than one column is called {listing(twice)}.")
    return table[named].set_axis([header[i] for i in named], axis=1)


def _header_at(rows: list[Row], wanted: set[str]) -> tuple[bool, int]:
    top = [cells for _, cells in rows[:_TITLE_ROWS]]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in top]
    keyed = [i for i, cells in enumerate(top) if wanted.intersection(map(plain, cells))]
    candidates = keyed or range(len(top))
    # A title can hold a key too ("Speaker, DP"), but is narrower than the header.
    widest = max(filled[i] for i in candidates)
    return bool(keyed), next(i for i in candidates if filled[i] >= widest - (widest > 3))


def _sheets(path: Path) -> list[list[Row]]:
    import openpyxl

    with opened(path) as (file, _):
        try:
            unpacked = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
            refuse_oversized(path, unpacked, 4 * MOST_BYTES)
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return [list(_sheet_rows(s)) for s in book.worksheets if s.sheet_state == "visible"]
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
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and not cell.number_format.strip("0"):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)


def find_column(table: pd.DataFrame, names: Sequence[str]) -> str | None:
    """The column that has the first of these names, however it is spelled."""
    columns = {plain(column): column for column in table.columns}
    return next((columns[plain(name)] for name in names if plain(name) in columns), None)


def typed(column: pd.Series, source: str | PathLike[str] | None = None) -> pd.Series:
    """Numbers if every filled cell is one, with a decimal point or comma; else text.

    1,234 can be read two ways. That is an error in ``source``; without one, the column stays text.
    """
    text = column.astype("str").fillna("")
    cells = text[~text.str.lower().isin(_BLANKS)].str.normalize("NFKC").str.replace("\u2212", "-")
    point, comma = _numbers(cells, ".", ","), _numbers(cells, ",", ".")
    either = point.fillna(comma)
    if cells.empty or either.isna().any():
        return text.mask(text == "")
    by_point, by_comma = point.notna().all(), comma.notna().all()
    unclear = cells[comma.notna() & (either != comma)]
    if by_comma and not by_point:
        either = comma
    elif len(unclear) and (by_point == by_comma) and cells.str.contains(",").any():
        # Nothing in the column says which mark is the decimal one, or people used both.
        if source is None:
            return text.mask(text == "")
        raise FileError(
            source,
            f"in row {unclear.index[0]}, {column.name} is {unclear.iloc[0]}, where the mark could "
            "be for decimals or thousands. Write the column with decimal points and no commas.",
        )
    numbers = either.astype("int64" if either.str.fullmatch(r"-?\d+").all() else "float64")
    return numbers.reindex(column.index)


def _numbers(cells: pd.Series, decimal: str, thousands: str) -> pd.Series:
    """The cells that are numbers under one convention, spelled plainly; NaN for the others."""
    # No leading zero and at most 15 digits: 007 and long serial numbers are names, and stay text.
    whole = rf"(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}}){{1,4}})"
    fraction = rf"[{decimal}]\d+"
    fits = cells.str.fullmatch(rf"[-+]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE][-+]\d+)?")
    bare = cells.str.replace(f"^[+]|[{thousands} ']", "", regex=True)
    return bare.str.replace(decimal, ".").where(fits)


def loose_key(cell: str) -> str:
    """What is left of an id or file name without folder, extension, case and leading zeros."""
    stem = re.sub(r"\.[A-Za-z][A-Za-z0-9]{1,3}$", "", re.split(r"[/\\]", cell)[-1])
    return re.sub(
        r"^0*(\d+)(?:\.0)?$", r"\1", unicodedata.normalize("NFKC", stem).casefold().strip()
    )
