"""What a corpus keeps of a removed speaker: marks that know them again, and what was silenced."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.files import digest
from corpuskit.formats.blocks import Blocks, held_if_short
from corpuskit.store.shard import Recording
from corpuskit.timebase import Clock

LEAST_OVERLAP_S = 0.001
"""Less is the rounding of two cuts' ends."""

Silences = dict[str, list[range]]
"""By the hash of a recording that others still use, the frames that are zeros now."""


def mark(corpus_id: str, name: str) -> str:
    """Stands for a speaker's name or a recording's hash. It confirms a guess, and tells no more."""
    return digest(corpus_id, name)


def silences(withdrawals: pd.DataFrame) -> Silences:
    """From the stored table."""
    found: Silences = {}
    for row in withdrawals.dropna(subset="recording").itertuples():
        found.setdefault(row.recording, []).append(range(row.start, row.stop))
    return found


def silenced(recording: Recording, spans: Sequence[range]) -> Recording:
    """With zeros in some frames. It keeps its hash, which the other speakers' labels hold on to."""
    samples = recording.samples

    def read(part: range) -> NDArray[Any]:
        values = np.array(samples[part.start : part.stop])
        for span in spans:
            values[max(0, span.start - part.start) : max(0, span.stop - part.start)] = 0
        return values

    blocks = Blocks(samples.shape, samples.dtype, read)
    return replace(recording, samples=held_if_short(blocks), name=recording.hash)


def spoken(row: Mapping[str, Any], rate: float, duration: float) -> range:
    """Of a row of ``streams``, the frames within the utterance. An EGG's span has margins too."""
    span = range(row["start"], row["stop"])
    if pd.isna(row["offset"]):
        return span
    return Clock(rate, row["offset"], row["drift"]).cut(0, duration, span)


def silence_finding(stream: str, seconds: float) -> dict[str, Any]:
    """For a stream of an utterance that has that much silenced."""
    message = f"{seconds:.2f} s of it are zeros, as a speaker was removed from its recording."
    about = {"stream": stream, "check": "silenced", "severity": "error", "message": message}
    return {**about, "value": seconds, "limit": LEAST_OVERLAP_S}


def naming(names: Iterable[str]) -> str:
    """A regular expression for text that has one of the names. S1 is in S1_02, but not in S10."""
    words = (re.escape(name) + "(?:[^0-9]|$)" * name[-1:].isdigit() for name in names)
    return f"(?:^|[^A-Za-z0-9])(?:{'|'.join(words)})"


class Traces:
    """Tells which files of a source folder are about some speakers, from those that they have."""

    def __init__(
        self, names: Collection[str], theirs: Iterable[str], others: Iterable[str]
    ) -> None:
        self._name = re.compile(naming(names) if names else "(?!)")
        self._places = _places(theirs) - _places(others)

    def __contains__(self, source: str) -> bool:
        return bool(self._name.search(source) or self._places & _places([source]))

    def without(self, leftovers: pd.DataFrame) -> pd.DataFrame:
        """The rows of that table that are not about them."""
        rows = zip(leftovers["source"].tolist(), leftovers["cause"].tolist(), strict=True)
        theirs = [source in self or bool(self._name.search(cause)) for source, cause in rows]
        return leftovers[~np.array(theirs, bool)]


def _places(sources: Iterable[str]) -> set[str]:
    """The files' names without their suffixes, and the folders that they are in or under."""
    parts = [source.rpartition("/") for source in sources]
    folders = {folder + "/" for folder, _, _ in parts if folder}
    above = {one[: found.end()] for one in folders for found in re.finditer("/", one)}
    return above | {name.partition(".")[0] for _, _, name in parts}
