"""What passes between the steps of an ingest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from corpuskit.ingest.checks.finding import Finding
from corpuskit.store.shard import Stored

Row = dict[str, Any]


class SourceFile(NamedTuple):
    """A file under the source folder."""

    name: str
    """Relative to the source, with forward slashes, fit to store and to show."""
    location: str
    size: int
    stamp: str
    """Changes whenever the file may have."""

    @property
    def path(self) -> Path:
        return Path(self.location)


@dataclass(frozen=True, slots=True)
class Leftover:
    """A file, or a row of a sheet, that is in no utterance."""

    source: str
    cause: str
    unreadable: bool = False


@dataclass(slots=True)
class Take:
    """The files of one utterance, before they are read."""

    id: str
    folder: str
    labels: dict[str, str | None]
    files: dict[str, SourceFile]
    findings: list[Finding] = field(default_factory=list)
    egg_window: tuple[float, float] | None = None
    """Its part, in seconds, of an EGG file that holds other utterances too."""
    video_clock: tuple[float, float] | None = None
    """Its offset and drift in a video that was paired by its sound."""
    cut: tuple[float, float] | None = None
    """Its part, in seconds, of a long take."""
    tiers: list[SourceFile] = field(default_factory=list)
    ratings: list[Row] = field(default_factory=list)
    earlier: dict[str, tuple[Row, Stored | None]] = field(default_factory=dict)
    """What the corpus already holds under this id, by stream."""
    signature: str = ""

    @property
    def sitting(self) -> str:
        return self.labels["sitting"] or ""


def upward(folder: str) -> list[str]:
    """A folder and those above it, ending with the source folder, which is ""."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def under_folders(takes: Iterable[Take]) -> defaultdict[str, list[Take]]:
    """For each folder, the takes in and under it."""
    under, above = defaultdict(list), cache(upward)
    for take in takes:
        for folder in above(take.folder):
            under[folder].append(take)
    return under


@dataclass
class Screened:
    """Rows for the corpus's tables, by table name, and the files that could not be read."""

    rows: dict[str, list[Row]] = field(default_factory=dict)
    unreadable: list[Leftover] = field(default_factory=list)

    def add(self, table: str, *rows: Row) -> None:
        self.rows.setdefault(table, []).extend(rows)
