"""Keep a removed speaker out of a corpus, though their files are still in its source folder."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from corpuskit.errors import FileError, UsageError, counted
from corpuskit.formats.blocks import bytes_of
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.find import Found
from corpuskit.ingest.layout import ANCHORS
from corpuskit.ingest.take import Leftover, Row, SourceFile, Take
from corpuskit.store import withdrawals
from corpuskit.store.shard import Recording
from corpuskit.store.withdrawals import Silences, Traces, mark
from corpuskit.store.writer import Writer

_REMOVED = "of a speaker who was removed from the corpus."


@dataclass(frozen=True)
class Withheld:
    """What workers need to know of the removed speakers. Empty, it lets everything through."""

    corpus_id: str = ""
    marks: frozenset[str] = frozenset()
    silences: Silences = field(default_factory=dict)
    shared: frozenset[str] = frozenset()
    """The files that a removed speaker's takes have in common with others'."""
    traces: Traces = field(default_factory=lambda: Traces((), (), ()))

    def admitted(self, file: SourceFile, recording: Recording) -> Recording:
        """A file's recording as the corpus may hold it. It knows a renamed file by its samples."""
        # A dead channel's zeros are the same for everyone.
        if mark(self.corpus_id, recording.hash) in self.marks and not _is_empty(recording):
            raise FileError(file.path, f"it is a recording {_REMOVED}")
        if recording.hash in self.silences:
            return withdrawals.silenced(recording, self.silences[recording.hash])
        if file.name in self.shared:
            raise FileError(
                file.path,
                "it also holds a speaker who was removed from the corpus. Silence their parts in "
                "a copy, and mark no cuts of theirs.",
            )
        return recording

    def findings(
        self, rows: Mapping[str, Row], recordings: Iterable[Recording | None], duration: float
    ) -> Iterator[Finding]:
        """For each of a take's streams that runs into a silenced part."""
        rates = {one.hash: one.rate for one in recordings if one} if self.silences else {}
        for stream, row in rows.items():
            if spans := self.silences.get(row["recording"]):
                rate = rates[row["recording"]]
                own = withdrawals.spoken(row, rate, duration)
                ends = ((max(own.start, one.start), min(own.stop, one.stop)) for one in spans)
                lost = sum(max(0, stop - start) for start, stop in ends) / rate
                if lost > withdrawals.LEAST_OVERLAP_S:
                    yield Finding(**withdrawals.silence_finding(stream, lost))

    def unnamed(self, leftovers: pd.DataFrame) -> pd.DataFrame:
        """The leftovers that the corpus may list."""
        if not self.corpus_id:
            return leftovers
        return self.traces.without(leftovers[~leftovers["cause"].str.endswith(_REMOVED)])


def is_withheld(findings: Iterable[Finding]) -> bool:
    """Whether ``admitted`` has turned away a file that makes the take."""
    return any(one.stream in ANCHORS and one.message.endswith(_REMOVED) for one in findings)


def withhold(writer: Writer, found: Found) -> tuple[Found, Withheld]:
    """The folder without the takes of removed speakers, which one leftover counts."""
    if "withdrawals" not in writer.manifest.tables:
        return found, Withheld()
    table, id = writer.table("withdrawals"), writer.manifest.id
    speakers = set(table["speaker"].unique())
    words = {take.labels.get("speaker") or "" for take in found.takes}
    words |= {word for one in found.leftovers for word in re.split(r"[\W_]+", one.source)}
    names = {word for word in words if mark(id, word) in speakers}
    theirs = [take for take in found.takes if take.labels.get("speaker") in names]
    others = [take for take in found.takes if take.labels.get("speaker") not in names]
    if theirs and not others:
        raise UsageError(
            f"Every take in {found.root} is {_REMOVED} If they consent again, run "
            "`corpuskit readmit-speaker`."
        )
    own, rest = _files(theirs), _files(others)
    traces = Traces(names, own, rest)
    count = Leftover(f"({counted(len(theirs), 'take')})", f"left out, as {_REMOVED}")
    found = replace(
        found,
        takes=others,
        leftovers=[count] * bool(theirs) + found.leftovers,
        sheets=[name for name in found.sheets if name not in traces],
    )
    marks, silences = frozenset(table["mark"].dropna()), withdrawals.silences(table)
    return found, Withheld(id, marks, silences, frozenset(own & rest), traces)


def _files(takes: list[Take]) -> set[str]:
    return {file.name for take in takes for file in take.files.values()}


def _is_empty(recording: Recording) -> bool:
    return not any(bytes(part).strip(b"\0") for part in bytes_of(recording.samples))
