"""The tables that the ratings are in: files, the sheets of workbooks, or DataFrames."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from corpuskit.errors import FileError, UsageError, counted, listing
from corpuskit.formats.cells import counts_rows
from corpuskit.formats.table import OTHER_SUFFIXES, SUFFIXES, Sheet, read_sheets
from corpuskit_annotation.reading.headings import dimension_of, folded, halves, role_of, summaries
from corpuskit_annotation.reading.shape import CORNER, Names, Shape, ShapeError, shape_of
from corpuskit_annotation.reading.trials import parted
from corpuskit_annotation.scl90.columns import is_questionnaire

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
    trials: pd.DataFrame
    """Those of the columns about trials that it has."""


@dataclass(frozen=True)
class _Title:
    rater: str
    dimension: str | None = None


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
    called = [path.stem if stems[path.stem] == 1 else path.resolve().parent.name for path in files]
    for path, title in zip(files, _titles(called, names), strict=True):
        if title.dimension is None:
            title = replace(
                title, dimension=_titles([path.stem], names, letters=False)[0].dimension
            )
        taken, passed = _of_file(path, title, names, encoding, alone=len(files) == 1)
        tables += taken
        if passed:
            notes.append(f"Sheets of {path.name} that were not used: {listing(passed)}.")
    for number, frame in enumerate((s for s in sources if isinstance(s, pd.DataFrame)), 1):
        cells = _as_text(frame)
        private = is_questionnaire("", list(cells))
        table = _table("the table", cells, names, _Title(str(number)), private)
        tables.append(_checked(table, names, private))
    if raters := list(dict.fromkeys(c.rater for t in tables for c in t.shape.columns if c.rater)):
        notes.append(f"The raters, from the headings: {listing(raters, 30)}.")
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


def _titles(called: list[str], names: Names, *, letters: bool = True) -> list[_Title]:
    """What the names of some files or sheets say. "A" is arousal only if the others are such."""
    dimensions = [dimension_of(one, names.roles) for one in called]
    if letters and all(dimensions):
        return [_Title("", dimension) for dimension in dimensions]
    for first in (False, True):
        split = [found for one in called if (found := halves(one, names.roles, first=first))]
        if len(split) == len(called) and len({dimension for dimension, _, _ in split}) > 1:
            return [_Title(rater, dimension) for dimension, _, rater in split]
    return [
        _Title(one, dimension if len(one) > 1 else None)
        for one, dimension in zip(called, dimensions, strict=True)
    ]


def _of_file(
    path: Path, title: _Title, names: Names, encoding: str | None, *, alone: bool
) -> tuple[list[Table], list[str]]:
    sheets = read_sheets(path, is_key=names.is_key, encoding=encoding)
    several, skipped = len(sheets) > 1, summaries(sheet.name for sheet in sheets)
    private = {s.name: is_questionnaire(s.name or path.stem, s.header.headings) for s in sheets}
    chosen = [sheet for sheet in sheets if sheet.header.keyed and sheet.name not in skipped]
    open_ones = [sheet.name for sheet in chosen if not private[sheet.name]]
    titles = dict(zip(open_ones, _titles(open_ones, names), strict=True))
    tables = {}

    def read(sheet: Sheet, single: str | None) -> Table:
        name = f"{path}, sheet {sheet.name}" if several else str(path)
        cells = sheet.table(corner=CORNER, private=private[sheet.name])
        own = _Title(title.rater or path.stem, single or title.dimension)
        return _table(name, cells, names, own, private[sheet.name])

    for sheet in chosen:
        single = titles.get(sheet.name, title).dimension
        headings = [one or CORNER for one in sheet.header.headings]
        shape = _shape(
            str(path), headings, names, single or title.dimension, (), private[sheet.name]
        )
        # Any other sheet is not even parsed: it may hold notes, or a questionnaire.
        if shape.has_ratings or (shape.has_items and shape.columns):
            tables[sheet.name] = read(sheet, single)
    if not tables:
        first = (chosen or sheets)[0]
        tables[first.name] = read(first, None)
    rating = {name: table for name, table in tables.items() if table.shape.has_ratings}
    if any(table.shape.has_raters for table in rating.values()):
        # Beside a sheet that says who rated, one that does not is a summary of it.
        tables = {k: t for k, t in tables.items() if t.shape.has_raters or k not in rating}
    elif len(parts := rating or tables) > 1 and (alone or _share_items(parts.values())):
        for name in parts.keys() & titles.keys():
            tables[name] = replace(tables[name], rater=titles[name].rater or tables[name].rater)
    passed = [sheet.name for sheet in sheets if sheet.name not in tables]
    passed += (f"{name} (hidden)" for name in sheets[0].hidden)
    return [_checked(table, names, private[name]) for name, table in tables.items()], passed


def _share_items(tables: Iterable[Table]) -> bool:
    """Sheets that rate the same thing are different raters'; others are one rater's parts."""
    rated = Counter(
        (item, column.dimension)
        for table in tables
        for item in set(table.cells.get(table.shape.keys.get("item"), ()))
        for column in table.shape.columns[:1]
    )
    return max(rated.values(), default=0) > 1


def _shape(
    name: str,
    headings: Sequence[str],
    names: Names,
    single: str | None,
    counters: Collection[str],
    private: bool,
) -> Shape:
    try:
        return shape_of(headings, names, single=single, counters=counters, private=private)
    except ShapeError as error:
        raise FileError(name, str(error)) from None


def _table(name: str, cells: pd.DataFrame, names: Names, title: _Title, private: bool) -> Table:
    cells, trials = parted(name, cells, names.roles)
    counters = [h for h in cells if role_of(h) == "item" and counts_rows(cells[h])]
    shape = _shape(name, list(cells), names, title.dimension, counters, private)
    return Table(name, cells, replace(shape, unused=[]) if private else shape, title.rater, trials)


def _checked(table: Table, names: Names, private: bool) -> Table:
    shape = table.shape
    if private and not (shape.has_ratings and shape.has_items):
        raise FileError(table.name, "it looks like a questionnaire, which goes after --scl90.")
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
