"""Cut long takes into utterances, by a tier of a TextGrid or ELAN file, or by a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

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
    for take in takes:
        if file := files.get(take.id):
            try:
                cuts = list(_cuts_of(take, file, settings))
                counts = Counter(one.id.casefold() for one in cuts)
                if twice := [id for id, count in counts.items() if count > 1 or id in ids]:
                    raise FileError(
                        file.path, f"more than one utterance is called {listing(twice)}."
                    )
            except FileError as error:
                leftovers.append(Leftover(file.name, error.cause, unreadable=True))
            else:
                ids.update(counts)
                result += cuts
    return result


def _cuts_of(take: Take, file: SourceFile, settings: Cuts) -> Iterator[Take]:
    in_table = file.path.suffix.lower() in table.SUFFIXES
    cuts = _of_table(take, file, settings) if in_table else _of_tier(file, settings)
    cuts = [one for one in cuts if one[2].get(settings.label) not in settings.skip]
    if not cuts:
        raise FileError(file.path, f"it marks no utterance of {take.id}.")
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


def _of_table(take: Take, file: SourceFile, settings: Cuts) -> list[Cut]:
    """One table can serve several takes, if a column names the file of each row."""
    rows = read_span_table(file.path)
    if whose := table.find_column(rows, ["file", "filename", "recording", "take", "文件名"]):
        names = {loose_key(name) for name in (take.id, *(f.name for f in take.files.values()))}
        rows = rows[rows[whose].map(loose_key).isin(names)].drop(columns=whose)
    renamed = {
        table.find_column(rows, ID_COLUMNS): "id",
        table.find_column(rows, LABELS): settings.label,
    }
    rows = rows.rename(columns=lambda heading: renamed.get(heading) or column_name(heading))
    if rows.columns.has_duplicates:
        raise FileError(
            file.path, f"two columns give the {rows.columns[rows.columns.duplicated()][0]}."
        )
    return [
        (row.pop("start"), row.pop("stop"), {name: cell for name, cell in row.items() if cell})
        for row in rows.drop(columns=list(RESERVED), errors="ignore").to_dict("records")
    ]
