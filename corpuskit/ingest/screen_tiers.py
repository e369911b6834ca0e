"""The rows of the tiers table that one take's label files give."""

from __future__ import annotations

from collections.abc import Callable

from corpuskit.errors import FileError
from corpuskit.files import digest
from corpuskit.formats.tiers import Span, overhang, within
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.take import Leftover, Row, Screened, SourceFile, Take


def add_tiers(
    take: Take,
    read: Callable[[SourceFile], list[Span]],
    span: tuple[float, float],
    recording: str,
    out: Screened,
) -> list[Finding]:
    """``span`` is the utterance's in its files. If a file is unreadable, the stored tiers stay."""
    rows: list[Row] = []
    findings, taken = [], set[str]()
    for file in take.tiers:
        try:
            spans = read(file)
        except FileError as error:
            out.unreadable.append(Leftover(file.name, error.cause, unreadable=True))
            return [Finding("audio", "unreadable", "warning", f"{file.name}: {error.cause}")]
        if take.cut:
            spans = within(spans, *span)
        elif cause := overhang(spans, span[1]):
            findings.append(Finding("audio", "tier_length", "warning", f"{file.name}: {cause}"))
        about = {"utterance": take.id, "recording": recording, "source": file.name}
        about["contents"] = digest(repr((take.cut, spans)))
        # The row without a tier records that the file was read, even if it has no labels.
        rows += [about, *(about | one._asdict() for one in spans if one.tier not in taken)]
        taken.update(one.tier for one in spans)
    out.add("tiers", *rows)
    return findings
