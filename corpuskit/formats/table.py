"""Tables as people save them: CSV, TSV or xlsx, in any usual encoding, with titles and gaps."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING
from unicodedata import is_normalized, normalize

from corpuskit.errors import FileError, listing
from corpuskit.formats.cells import plain
from corpuskit.formats.header import Header, IsKey, find_header, repeated
from corpuskit.formats.rows import Row, read_rows, refuse_large_table
from corpuskit.formats.workbook import read_workbook

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "OTHER_SUFFIXES",
    "SUFFIXES",
    "Sheet",
    "csv_bytes",
    "find_column",
    "read_sheets",
    "read_table",
]

SUFFIXES = (".xlsx", ".csv", ".tsv", ".txt")
OTHER_SUFFIXES = (".xls", ".ods", ".numbers", ".sav")

# What a spreadsheet would take for a formula. A signed number is none.
_FORMULA = r"'*\s*(?:[=@]|[-+][\d.]*[^\d.])"


@dataclass(frozen=True)
class Sheet:
    """A text file, or one sheet of a workbook."""

    path: Path
    name: str
    """Empty for a text file."""
    rows: list[Row]
    header: Header
    hidden: list[str]
    """The workbook's hidden sheets, which are not read."""

    def table(self, *, corner: str = "", private: bool = False) -> pd.DataFrame:
        """The cells as text, by the row number that a spreadsheet shows. Empty cells are "".

        ``corner`` names a first column that has no heading, which is otherwise left out. With
        ``private``, no error quotes the file's contents.
        """
        import pandas as pd

        lines, columns = self.cells(corner=corner, private=private)
        texts = {name: pd.array(cells, "str") for name, cells in columns.items()}
        return pd.DataFrame(texts, pd.Index(lines, "int64", name="row"), copy=False)

    def cells(
        self, *, corner: str = "", private: bool = False
    ) -> tuple[list[int], dict[str, list[str]]]:
        """The row numbers and columns of ``table``, as lists."""
        header = [self.header.headings[0] or corner, *self.header.headings[1:]]
        body, again = self.rows[self.header.last + 1 :], self.rows[self.header.last][1]
        if any(map(str.isalpha, "".join(again))):
            body = [row for row in body if row[1] != again]
        named = [i for i, name in enumerate(header) if name]
        refuse_large_table(self.path, cells=len(named) * len(body))
        self._check_headings(header, named, body, private)
        columns = {
            header[i]: _column([cells[i] if i < len(cells) else "" for _, cells in body])
            for i in named
        }
        return [line for line, _ in body], columns

    def _check_headings(
        self, header: list[str], named: list[int], body: list[Row], private: bool
    ) -> None:
        where = f"in the sheet {self.name!r}, " if self.name and not private else ""
        # An unnamed first column is an index; a later one means that a row's cells shifted.
        gap = next((i for i in range(named[0], len(header)) if not header[i]), len(header))
        for line, cells in body:
            for i in range(gap, len(cells)) if len(cells) > gap else ():
                if cells[i].strip() and (i >= len(header) or not header[i]):
                    value = "a value" if private else repr(cells[i].strip())
                    raise FileError(
                        self.path,
                        f"{where}row {line} has {value} in column {i + 1}, which has no heading. "
                        "Add one, or quote the cell that holds the separator.",
                    )
        if twice := repeated(header):
            places = listing(i + 1 for i in named if plain(header[i]) == twice[0])
            called = f"the same (columns {places})" if private else listing(twice)
            raise FileError(self.path, f"{where}more than one column is called {called}.")


def _column(cells: list[str]) -> list[str]:
    cells = list(map(str.strip, cells))
    if not (whole := "\n".join(["", *cells])).isascii() and not is_normalized("NFC", whole):
        cells = [normalize("NFC", cell) for cell in cells]
    if "\n'" in whole:  # The quote that ``csv_bytes`` puts before a formula.
        cells = [one[1:] if one[:1] == "'" and re.match(_FORMULA, one) else one for one in cells]
    return cells


def read_sheets(
    path: str | PathLike[str], *, is_key: IsKey, encoding: str | None = None
) -> list[Sheet]:
    """Each sheet that is not empty. ``is_key`` knows the headings that mark the header's row."""
    path = Path(path)
    if path.suffix.lower() in OTHER_SUFFIXES:
        raise FileError(path, "save it as .xlsx or .csv first.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        sheets, hidden = read_workbook(path)
    else:
        sheets, hidden = {"": read_rows(path, encoding=encoding)}, []
    if not any(sheets.values()):
        raise FileError(path, "it holds no table.")
    return [
        Sheet(path, name, rows, find_header(rows, is_key), hidden)
        for name, rows in sheets.items()
        if rows
    ]


def read_table(
    path: str | PathLike[str], *, keys: Iterable[str] = (), encoding: str | None = None
) -> pd.DataFrame:
    """The ``Sheet.table`` of a text file, or of a workbook's first sheet with one of ``keys``."""
    wanted = {plain(key) for key in keys}
    sheets = read_sheets(path, is_key=lambda cell: plain(cell) in wanted, encoding=encoding)
    return max(sheets, key=lambda sheet: sheet.header.keyed).table()


def find_column(table: Iterable[str], names: Sequence[str]) -> str | None:
    """The column that has the first of these names, however it is spelled."""
    columns = {plain(column): column for column in table}
    return next((columns[plain(name)] for name in names if plain(name) in columns), None)


def csv_bytes(table: pd.DataFrame, *, continued: bool = False) -> bytes:
    """A table's columns as a CSV that Excel opens in the right encoding, and runs nothing from.

    ``continued`` gives only the rows, to go after others.
    """
    import pandas as pd
    import pyarrow as pa
    import pyarrow.csv

    def cells(column: pd.Series) -> pd.Series:
        if column.dtype == "float64":
            return column.where(column.abs() < 1e-4, column.round(10))
        if column.dtype.kind in "fiub":
            return column
        # Labels repeat on every frame of a track, so each is searched once.
        codes, texts = column.astype("str").factorize()
        safe = texts.str.replace(f"^({_FORMULA})", r"'\1", regex=True)
        return pd.Series(safe.array.take(codes, allow_fill=True))

    header, body = io.StringIO(), io.BytesIO()
    csv.writer(header, lineterminator="\n").writerow(cells(table.columns.to_series()))
    columns = pa.table({name: cells(column) for name, column in table.items()})
    pyarrow.csv.write_csv(columns, body, pyarrow.csv.WriteOptions(include_header=False))
    if continued:
        return body.getvalue()
    data = header.getvalue().encode() + body.getvalue()
    # Excel needs the mark to see that it is UTF-8. Plain ASCII goes without, for other programs.
    return data if data.isascii() else codecs.BOM_UTF8 + data
