"""Readers for the label files of published corpora. A layout names one as its ``reader``."""

from collections.abc import Callable

from corpuskit.errors import FileError
from corpuskit.ingest.corpora import esd, iemocap, keti
from corpuskit.ingest.take import Leftover, SourceFile, Take

# Each gives the takes, by id, what one file says, and returns the ids that it could not find.
READERS: dict[str, Callable[[SourceFile, dict[str, Take]], list[str]]] = {
    "esd": esd.read,
    "iemocap": iemocap.read,
    "keti": keti.read,
}


def apply_notes(
    reader: str, files: list[SourceFile], takes: list[Take], leftovers: list[Leftover]
) -> list[str]:
    """Returns the files that were read."""
    by_id, read = {take.id.casefold(): take for take in takes}, []
    for file in files:
        try:
            unknown = READERS[reader](file, by_id)
        except FileError as error:
            leftovers.append(Leftover(file.name, error.cause, unreadable=True))
            continue
        read.append(file.name)
        if unknown:
            cause = f"no recording for {len(unknown):,} of its entries, such as {unknown[0]}."
            leftovers.append(Leftover(file.name, cause))
    return read
