"""The tables that the ratings are in: files, the sheets of workbooks, or DataFrames."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from corpuskit.errors import FileError, UsageError, counted, listing
from corpuskit.formats.table import OTHER_SUFFIXES, SUFFIXES, read_sheets
from corpuskit_annotation.reading.headings import folded, is_summary
from corpuskit_annotation.reading.shape import CORNER, Names, Shape, ShapeError, shape_of

Source: TypeAlias = str | PathLike[str] | pd.DataFrame

# More than this are only counted: they may be a questionnaire's wording.
_MOST_LISTED = 12


@dataclass(frozen=True)
class Table:
    name: str
    """The file, and the sheet if it has several, for messages."""
    cells: pd.DataFrame
    shape: Shape
    rater: str
    """Whose table it is, if it does not say."""


def files_of(sources: Sequence[Source], apart: Collection[Path]) -> list[Path]:
    """The named files, and the tables in the named folders except those ``apart``."""
    files = []
    for path in (Path(one) for one in sources if not isinstance(one, pd.DataFrame)):
        if not path.is_dir():
            files.append(path)
            continue
        tables = [
            one
            for one in sorted(path.iterdir())
            if one.suffix.lower() in (*SUFFIXES, *OTHER_SUFFIXES, ".xlsm")
            and not one.name.lower().startswith((".", "~$", "readme"))
            and one.resolve() not in apart
        ]
        if not tables:
            raise FileError(path, f"the folder holds no table ({', '.join(SUFFIXES)}).")
        files += tables
    if twice := [path for path, n in Counter(map(Path.resolve, files)).items() if n > 1]:
        raise FileError(twice[0], "the file is named twice.")
    return files


def read_tables(
    sources: Sequence[Source], files: list[Path], names: Names, encoding: str | None
) -> tuple[list[Table], list[str]]:
    """Every table with ratings or emotions, and notes on what was not used."""
    tables, notes = [], []
    stems = Counter(path.stem for path in files)
    for path in files:
        own = path.stem if stems[path.stem] == 1 else path.resolve().parent.name
        taken, passed = _of_file(path, own, names, encoding)
        tables += taken
        if passed:
            notes.append(f"Sheets of {path.name} that were not used: {listing(passed)}.")
    for number, frame in enumerate((s for s in sources if isinstance(s, pd.DataFrame)), 1):
        tables.append(_checked(_table("the table", _as_text(frame), names, "", str(number)), names))
    headings = {folded(heading) for table in tables for heading in table.cells}
    given = {column.dimension for table in tables for column in table.shape.columns}
    for heading, role in names.roles.items():
        if heading not in headings and role not in given:
            raise FileError(tables[0].name, f"it has no column {heading!r}. {_has(tables[0])}")
    if unused := list(dict.fromkeys(one for table in tables for one in table.shape.unused)):
        few = len(unused) <= _MOST_LISTED
        shown = listing(unused, _MOST_LISTED) if few else counted(len(unused), "column")
        notes.append(f"Columns that were not used: {shown}.")
    return tables, notes


def _of_file(
    path: Path, own: str, names: Names, encoding: str | None
) -> tuple[list[Table], list[str]]:
    sheets = read_sheets(path, is_key=names.is_key, encoding=encoding)
    several = len(sheets) > 1
    chosen = [s for s in sheets if s.header.keyed and not is_summary(s.name)] if several else sheets
    tables = {}
    for sheet in chosen or sheets[:1]:
        name = f"{path}, sheet {sheet.name}" if several else str(path)
        title = sheet.name if several or names.meaning(sheet.name) else path.stem
        shape = _shape(name, [one or CORNER for one in sheet.header.headings], names, title)
        # Such a sheet is not even parsed: it may hold notes, or a questionnaire.
        if not several or shape.has_ratings or (shape.has_items and shape.columns):
            tables[sheet.name] = _table(name, sheet.table(corner=CORNER), names, title, own)
    if not tables:
        first = (chosen or sheets)[0]
        tables[first.name] = _table(str(path), first.table(corner=CORNER), names, "", own)
    if any(table.shape.has_raters and table.shape.has_ratings for table in tables.values()):
        # Beside a sheet that says who rated, one that does not is a summary of it.
        tables = {k: t for k, t in tables.items() if t.shape.has_raters or not t.shape.has_ratings}
    passed = [sheet.name for sheet in sheets if sheet.name not in tables]
    return [_checked(table, names) for table in _with_raters(tables, names)], passed


def _with_raters(tables: dict[str, Table], names: Names) -> Iterator[Table]:
    """Sheets that rate the same dimensions are different raters'; others are one rater's parts."""
    rated = Counter(c.dimension for t in tables.values() for c in t.shape.columns)
    alike = [
        name
        for name, table in tables.items()
        if any(rated[column.dimension] > 1 for column in table.shape.columns)
        and not names.meaning(name)
    ]
    ids = [one for name in alike if (one := tables[name].shape.keys.get("item"))]
    seen = pd.Series(
        [id for name, key in zip(alike, ids, strict=False) for id in set(tables[name].cells[key])]
    )
    for name, table in tables.items():
        yield replace(table, rater=name) if name in alike and seen.duplicated().any() else table


def _shape(name: str, headings: Sequence[str], names: Names, title: str) -> Shape:
    try:
        return shape_of(headings, names, title)
    except ShapeError as error:
        raise FileError(name, str(error)) from None


def _table(name: str, cells: pd.DataFrame, names: Names, title: str, rater: str) -> Table:
    return Table(name, cells, _shape(name, list(cells), names, title), rater)


def _checked(table: Table, names: Names) -> Table:
    shape = table.shape
    if not shape.columns or not (shape.has_ratings or shape.has_items):
        raise FileError(
            table.name,
            f"no column holds ratings. {_has(table)} Name one with --column pleasure=HEADING; or, "
            "if each column is one rater, say what they rated with --dimension pleasure.",
        )
    if not shape.has_items and not (names.dimension and shape.has_raters):
        raise FileError(
            table.name,
            f"no column says which item was rated. {_has(table)} "
            "Name it with --column item=HEADING.",
        )
    return table


def _has(table: Table) -> str:
    headings = [re.sub(r"(?<=.{30}).+", "...", one) for one in table.cells if one != CORNER]
    return f"Its columns: {listing(headings, 8)}."


def _as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """As if it had been saved and read: whole numbers without decimals, and rows from 1."""
    if not isinstance(frame.index, pd.RangeIndex) or frame.index.name:
        named = all(name and name not in frame for name in frame.index.names)
        frame = (
            frame.reset_index() if named else frame.assign(**{CORNER: frame.index.to_flat_index()})
        )
    headings = [" ".join(map(str, h)).strip() if isinstance(h, tuple) else str(h) for h in frame]
    if len(set(headings)) < len(headings):
        raise UsageError("Two columns of the table have the same name.")
    text = frame.convert_dtypes().astype("str").fillna("").apply(lambda cells: cells.str.strip())
    return text.set_axis(headings, axis=1).set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))
