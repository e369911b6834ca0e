"""Bring people's tables into a corpus: labels, speaker metadata and overrides."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import TypeAlias

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.overrides import Override
from corpuskit.dataset.vocabulary import ID_COLUMNS, SPEAKER_COLUMNS, column_name, spelled
from corpuskit.errors import FileError, UnknownNameError, UsageError, listing
from corpuskit.formats.cells import loose_key, matched, plain, typed
from corpuskit.formats.table import find_column, read_table
from corpuskit.keys import within
from corpuskit.store.manifest import Manifest, read_manifest
from corpuskit.store.tables import COLUMNS, LABEL_PREFIX, SPEAKER_PREFIX
from corpuskit.store.writer import Writer, writing

TableSource: TypeAlias = str | PathLike[str] | pd.DataFrame

_FIXED = ("id", "speaker", "sitting", "duration", "signature")


@dataclass(frozen=True)
class Sheet:
    name: str
    cells: pd.DataFrame
    keys: pd.Series
    """The corpus's own id, or speaker, for each row of ``cells``."""


def add_columns(
    catalog: Catalog,
    source: TableSource,
    by: str,
    key: str | None,
    encoding: str | None,
    skip_unknown: bool,
) -> Manifest:
    """Store each column of a table, by utterance or by speaker. Empty cells change nothing."""
    of_speakers = by == "speaker"
    speakers = pd.Index(catalog.utterances["speaker"].dropna().unique(), name="speaker")
    names = (*SPEAKER_COLUMNS, "id") if of_speakers else ID_COLUMNS
    known = speakers if of_speakers else catalog.ids
    sheet = _read(source, [key] if key else names, known, encoding, skip_unknown)
    stored = (name.partition(":")[2] for name in read_manifest(catalog.folder).tables)
    existing = {plain(name): name for name in (*stored, *catalog.utterances)}
    columns = {}
    for heading, cells in sheet.cells.items():
        name = column_name(str(heading))
        name = existing.get(plain(name), name)
        if name in _FIXED:
            if name == "speaker" and not of_speakers:
                _check_speakers(sheet, cells, catalog.utterances["speaker"])
            continue
        if name in COLUMNS["utterances"]:
            cells = cells.astype("str").mask(cells == "").dropna()
            cells = cells.map({cell: spelled(name, cell) for cell in cells.unique()})
        elif not isinstance(source, pd.DataFrame):
            cells = typed(cells, sheet.name)
        if len(cells := cells.dropna()):
            columns[name] = _by_key(sheet, name, cells.infer_objects())
    if not columns:
        raise FileError(
            sheet.name, f"it has no values to add. {listing(_FIXED[:4])} cannot be changed."
        )
    with writing(catalog.folder, seen=catalog.manifest) as writer:
        prefix, described = (
            (SPEAKER_PREFIX, None) if of_speakers else (LABEL_PREFIX, catalog.described)
        )
        writer.commit(
            {
                prefix + name: updated_labels(writer, prefix + name, values, described)
                for name, values in columns.items()
            }
        )
        return writer.manifest


def updated_labels(
    writer: Writer, table: str, values: pd.Series, described: pd.Series | None
) -> pd.DataFrame:
    """A stored label with new values for some keys. NaN takes a key's value away."""
    rows = values.dropna().rename_axis("key").reset_index(name="value")
    if described is not None:
        rows["recording"] = described.reindex(rows["key"]).array
    if table in writer.manifest.tables:
        earlier = writer.table(table)
        if len(earlier := earlier[~within(earlier["key"], values.index)]):
            rows = pd.concat([earlier, rows])
    return rows.astype({"value": "str"}) if rows["value"].dtype == object else rows


def read_overrides(
    catalog: Catalog, source: TableSource, encoding: str | None
) -> Iterator[tuple[str, Override]]:
    """The decisions in a sheet, each with its row. Rows that decide nothing are skipped."""
    sheet = read_by_id(catalog, source, encoding)
    cells = {}
    for names in (["stream"], ["reason"], ["action", "verdict"], ["offset"]):
        heading = find_column(sheet.cells, names)
        if heading is None and names[0] in ("stream", "reason"):
            raise FileError(
                sheet.name, f"it has no {names[0]} column, only {listing(sheet.cells)}."
            )
        column = sheet.cells[heading] if heading else pd.Series("", sheet.cells.index)
        cells[names[0]] = column.astype("str").fillna("")
    rows = [row for row in sheet.cells.index if cells["action"][row] or cells["offset"][row]]
    if not rows:
        raise FileError(sheet.name, "no row has an action or an offset.")
    for row in rows:
        place, action = f"{sheet.name}, row {row}: ", cells["action"][row].lower()
        about = (sheet.keys[row], cells["stream"][row].lower())
        if text := cells["offset"][row]:
            try:
                offset = float(text.replace(",", ".").replace("\u2212", "-"))
            except ValueError:
                raise FileError(
                    sheet.name, f"in row {row}, the offset {text!r} is not a number."
                ) from None
            yield place, Override(*about, "offset", cells["reason"][row], offset)
        if action and not (text and action == "offset"):
            yield place, Override(*about, action, cells["reason"][row])


def read_by_id(catalog: Catalog, source: TableSource, encoding: str | None = None) -> Sheet:
    return _read(source, ID_COLUMNS, catalog.ids, encoding, skip_unknown=False)


def _read(
    source: TableSource,
    names: Sequence[str],
    known: pd.Index,
    encoding: str | None,
    skip_unknown: bool,
) -> Sheet:
    if isinstance(source, pd.DataFrame):
        name, table = "the table", source
        # An index called id is the key, whatever columns there are.
        if (table.index.name == names[0] and names[0] not in table) or not find_column(
            table, names
        ):
            table = table.rename_axis(names[0]).reset_index()
        table = table.set_axis(range(1, len(table) + 1))
    elif not isinstance(source, str | PathLike):
        raise UsageError(f"A table is a file or a DataFrame, not a {type(source).__name__}.")
    else:
        name, table = str(source), read_table(source, keys=names, encoding=encoding)
    if (heading := find_column(table, names)) is None:
        raise FileError(
            name,
            f"it has no column called {' or '.join(names[:2])}. Its columns: {listing(table, 12)}.",
        )
    cells = table[heading].astype("str").fillna("")
    keys = matched(cells, known)
    if len(unknown := cells[keys.isna()]) and not skip_unknown:
        first = UnknownNameError(str(known.name), unknown.iloc[0], known)
        more = f" {len(unknown):,} rows are unknown in all." if len(unknown) > 1 else ""
        raise FileError(name, f"row {unknown.index[0]}: {first}{more}")
    return Sheet(name, table[keys.notna()].drop(columns=heading), keys.dropna())


def _by_key(sheet: Sheet, name: str, cells: pd.Series) -> pd.Series:
    pairs = pd.DataFrame({"key": sheet.keys[cells.index], "value": cells}).drop_duplicates()
    if len(twice := pairs[pairs["key"].duplicated(keep=False)]):
        clash = twice[twice["key"] == twice["key"].iloc[0]]
        raise FileError(
            sheet.name,
            f"rows {listing(clash.index)} give {clash['key'].iloc[0]} different values of {name}.",
        )
    return pairs.set_index("key")["value"]


def _check_speakers(sheet: Sheet, cells: pd.Series, speakers: pd.Series) -> None:
    """Sittings, and all that was decided for them, rest on the speakers of the layout."""
    stored = sheet.keys.map(speakers).fillna("")
    for row, cell in cells.astype("str").fillna("").items():
        if cell and loose_key(cell) != loose_key(stored[row]):
            raise FileError(
                sheet.name,
                f"row {row} gives {sheet.keys[row]} the speaker {cell!r}, but the corpus has "
                f"{stored[row]!r}. To change speakers, ingest again with a metadata sheet.",
            )
