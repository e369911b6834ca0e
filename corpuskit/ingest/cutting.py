"""Cut long takes into utterances, by a tier of a TextGrid or ELAN file, or by a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from corpuskit.dataset.vocabulary import ID_COLUMNS, column_name
from corpuskit.errors import FileError, listing
from corpuskit.formats import table
from corpuskit.formats.cells import loose_key, plain
from corpuskit.formats.span_table import LABELS, read_span_table
from corpuskit.formats.tiers import read_spans
from corpuskit.ingest.layout import RESERVED, Cuts
from corpuskit.ingest.take import Leftover, SourceFile, Take

Cut = tuple[float, float, dict[str, str]]

_USUAL_TIERS = ("utterances", "utterance", "sentences", "sentence")


def cut_takes(
    takes: list[Take], files: dict[str, SourceFile], settings: Cuts, leftovers: list[Leftover]
) -> list[Take]:
    """The takes, with each that has a file in ``files`` replaced by its cuts.

    One whose file cannot be read is left out, so that the corpus keeps the cuts that it has.
    """
    result = [take for take in takes if take.id not in files]
    ids = {take.id.casefold() for take in takes}
    served: dict[SourceFile, list[Take]] = {}
    for take in takes:
        if file := files.get(take.id):
            served.setdefault(file, []).append(take)
    for file, some in served.items():
        try:
            if file.path.suffix.lower() in table.SUFFIXES:
                marked = _of_table(some, file, settings, leftovers)
            elif len(some) == 1:
                marked = {some[0].id: _of_tier(file, settings)}
            else:
                raise FileError(file.path, f"it cannot be of all of {listing(t.id for t in some)}.")
            cuts = [
                one
                for take in some
                for one in _cuts_of(take, marked.get(take.id, []), file, settings)
            ]
            if not cuts:
                raise FileError(
                    file.path, f"it marks no utterance of {listing(t.id for t in some)}."
                )
            counts = Counter(one.id.casefold() for one in cuts)
            if twice := [id for id, count in counts.items() if count > 1 or id in ids]:
                raise FileError(file.path, f"more than one utterance is called {listing(twice)}.")
        except FileError as error:
            leftovers.append(Leftover(file.name, error.cause, unreadable=True))
        else:
            ids.update(counts)
            result += cuts + [take for take in some if take.id not in marked]
    return result


def _cuts_of(take: Take, cuts: list[Cut], file: SourceFile, settings: Cuts) -> Iterator[Take]:
    in_table = file.path.suffix.lower() in table.SUFFIXES
    cuts = [one for one in cuts if one[2].get(settings.label) not in settings.skip]
    tiers = take.tiers if in_table or file in take.tiers else [*take.tiers, file]
    for number, (start, stop, labels) in enumerate(sorted(cuts, key=lambda one: one[:2]), 1):
        if not stop > start >= 0:
            raise FileError(file.path, f"an utterance cannot run from {start:g} to {stop:g} s.")
        yield replace(
            take,
            id=labels.pop("id", "") or f"{take.id}_{number:03}",
            labels=take.labels | {"long_take": take.id} | labels,
            files=dict(take.files),
            findings=list(take.findings),
            earlier={},
            tiers=tiers,
            cut=(start, stop),
        )


def _of_tier(file: SourceFile, settings: Cuts) -> list[Cut]:
    spans = [span for span in read_spans(file.path) if span.stop > span.start]
    tiers = {plain(span.tier): span.tier for span in spans}
    wanted = [settings.tier] if settings.tier else _USUAL_TIERS if len(tiers) > 1 else tiers
    tier = next((tiers[plain(name)] for name in wanted if plain(name) in tiers), None)
    if tier is None and tiers:
        cause = f"set cuts.tier in the layout to one of its tiers: {listing(tiers.values(), 12)}."
        raise FileError(file.path, cause)
    return [(s.start, s.stop, {settings.label: s.label}) for s in spans if s.tier == tier]


def _of_table(
    takes: list[Take], file: SourceFile, settings: Cuts, leftovers: list[Leftover]
) -> dict[str, list[Cut]]:
    """By take. A table that serves several needs a column that names each row's file or take."""
    rows = read_span_table(file.path)
    names = {loose_key(n): t.id for t in takes for n in (t.id, *(f.name for f in t.files.values()))}
    whose = pd.Series(takes[0].id, rows.index)
    columns = [one for one in rows if one not in ("start", "stop")]
    named = {one: rows[one].map(loose_key).map(names) for one in columns}
    usual = table.find_column(rows, ["file", "filename", "文件名"])
    heading = usual or max(named, key=lambda one: named[one].count(), default=None)
    if heading and (usual or (len(takes) > 1 and named[heading].count())):
        whose = named[heading]
        for row, cell in rows.loc[whose.isna(), heading].items():
            leftovers.append(
                Leftover(f"{file.name}, row {row}", f"no recording is called {cell!r}.")
            )
        rows = rows.drop(columns=[heading] * (column_name(heading) != "speaker"))
    elif len(takes) > 1:
        raise FileError(file.path, "it serves several takes, so it needs a file column.")
    renamed = {
        table.find_column(rows, ID_COLUMNS): "id",
        table.find_column(rows, LABELS): settings.label,
    }
    rows = rows.rename(columns=lambda heading: renamed.get(heading) or column_name(heading))
    if rows.columns.has_duplicates:
        raise FileError(
            file.path, f"two columns give the {rows.columns[rows.columns.duplicated()][0]}."
        )
    cuts: dict[str, list[Cut]] = {}
    records = rows.drop(columns=list(RESERVED), errors="ignore")[whose.notna()].to_dict("records")
    for id, row in zip(whose.dropna(), records, strict=True):
        start, stop = row.pop("start"), row.pop("stop")
        cuts.setdefault(id, []).append((start, stop, {k: cell for k, cell in row.items() if cell}))
    return cuts
