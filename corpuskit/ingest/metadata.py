"""Labels from the metadata sheets that lie among the recordings."""

from __future__ import annotations

from collections import defaultdict
from functools import cache, cached_property
from pathlib import Path

from corpuskit.dataset.vocabulary import ID_COLUMNS, SPEAKER_COLUMNS, column_name
from corpuskit.errors import FileError, UsageError, listing
from corpuskit.formats.cells import loose_key
from corpuskit.formats.table import find_column, read_table
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.layout import RESERVED, Layout, Sheet
from corpuskit.ingest.patterns import Patterns
from corpuskit.ingest.take import Leftover, SourceFile, Take, under_folders


class _NoKeyError(FileError):
    pass


def apply_sheets(
    root: Path,
    layout: Layout,
    patterns: Patterns,
    sheets: list[tuple[str, SourceFile]],
    takes: list[Take],
    leftovers: list[Leftover],
) -> list[str]:
    """Give each take the cells of its row. A sheet serves the takes in and under its folder.

    Returns the sheets that were read. Rows that describe no take are added to ``leftovers``.
    """
    if layout.sheet is None or (layout.sheet.optional and not sheets):
        return []
    if not sheets:
        raise UsageError(
            f"The layout names the sheet {listing(layout.sheet.file)}, but {root} has none."
        )
    read, under, meaning = [], under_folders(takes), cache(patterns.meaning)
    served: set[str] = set()
    described: set[str] = set()
    for folder, file in sorted(sheets, key=lambda one: len(one[0])):
        try:
            rows = _rows(file, layout.sheet, under[folder])
        except _NoKeyError as error:
            if not layout.sheet.optional:
                raise
            leftovers.append(Leftover(file.name, error.cause, unreadable=True))  # Someone's notes?
            continue
        read.append(file.name)
        served.update(take.id for take in under[folder])
        for row, key, targets, cells in rows:
            if not targets:
                leftovers.append(
                    Leftover(f"{file.name}, row {row}", f"no recording is called {key!r}.")
                )
            for take in targets:
                described.add(take.id)
                for name, cell in cells.items():
                    take.labels[name] = meaning(name, cell) or take.labels.get(name)
    for take in takes:
        if take.id in served and take.id not in described:
            message = "The metadata sheet has no row for it."
            take.findings.append(Finding(next(iter(take.files)), "metadata", "warning", message))
    return read


def _rows(
    file: SourceFile, sheet: Sheet, takes: list[Take]
) -> list[tuple[int, str, list[Take], dict[str, str]]]:
    usual = {"id": ID_COLUMNS, "speaker": SPEAKER_COLUMNS}.get(sheet.by, (sheet.by,))
    keys = (sheet.key,) if sheet.key else usual
    table = read_table(file.path, keys=keys, encoding=sheet.encoding)
    if (key := find_column(table, keys)) is None:
        raise _NoKeyError(
            file.path,
            f"no column says which row is which. It has {listing(table, 8)}; call one "
            f"{'id or sweep' if keys == ID_COLUMNS else keys[0]}, or set sheet.key in the layout.",
        )
    headings = {key: ""}
    for name, wanted in sheet.columns.items():
        if (heading := find_column(table, [wanted])) is None:
            raise FileError(file.path, f"it has no {wanted} column, only {listing(table, 12)}.")
        headings[heading] = name
    table = table.rename(columns=lambda heading: headings.get(heading, column_name(heading)))
    if table.columns.has_duplicates:
        raise FileError(
            file.path, f"two columns give the {table.columns[table.columns.duplicated()][0]}."
        )
    table = table.drop(columns=["id", *RESERVED], errors="ignore")

    names = _Names(takes, sheet.by, file.name.rpartition("/")[0])
    called, labels = table.pop("").tolist(), list(table)
    rows = []
    first: dict[tuple[str, int], tuple[int, dict[str, str]]] = {}
    for row, key, *values in zip(
        table.index, called, *(table[n].tolist() for n in labels), strict=True
    ):
        cells, targets = dict(zip(labels, values, strict=True)), names.takes(key)
        if sheet.by == "id" and len(targets) > 1 and len(set(map(_whole, targets))) > 1:
            # Sweep numbers repeat between sittings; the row's own speaker or sitting may settle it.
            fitting = [
                t
                for t in targets
                if any(cells.get(n, 0) == t.labels.get(n) for n in ("sitting", "speaker"))
            ]
            if len(fitting) != 1:
                ids = listing(take.id for take in targets)
                raise FileError(
                    file.path, f"in row {row}, {key!r} could be {ids}. Write the whole id."
                )
            targets = fitting
        if (
            targets
            and first.setdefault(who := (targets[0].id, len(targets)), (row, cells))[1] != cells
        ):
            raise FileError(file.path, f"rows {first[who][0]} and {row} disagree about {key!r}.")
        rows.append((row, key, targets, cells))
    return rows


class _Names:
    """What the rows of a sheet in ``folder`` may call each take."""

    def __init__(self, takes: list[Take], by: str, folder: str) -> None:
        self._takes, self._folder = takes, folder
        self._exact: dict[str, list[Take]] = {}
        for take in takes:
            if by == "id":
                names = {take.id, _whole(take)}
                for file in take.files.values():
                    names.update((file.name, file.name.rpartition(".")[0]))
            else:
                names = {take.labels.get(by) or take.id}
            for name in names:
                self._exact.setdefault(name, []).append(take)

    def takes(self, key: str) -> list[Take]:
        path = "/".join(filter(None, [self._folder, key.replace("\\", "/").removeprefix("./")]))
        found = self._exact.get(key) or self._exact.get(path) or self._loose.get(loose_key(key), [])
        if (parent := _parent(key)) and parent in self._parents:  # bob/03.wav is not anna/03.wav.
            return [t for t in found if any(_parent(f.name) == parent for f in t.files.values())]
        return found

    @cached_property
    def _loose(self) -> dict[str, list[Take]]:
        found: dict[str, dict[str, Take]] = defaultdict(dict)
        for name, takes in self._exact.items():
            alike = found[loose_key(name)]
            for take in takes:
                alike[take.id] = take
        return {key: list(alike.values()) for key, alike in found.items()}

    @cached_property
    def _parents(self) -> set[str]:
        return {_parent(file.name) for take in self._takes for file in take.files.values()}


def _whole(take: Take) -> str:
    return take.labels.get("long_take") or take.id


def _parent(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[0].rpartition("/")[2].casefold()
