"""Read any file of time-aligned labels, by its extension."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from corpuskit.errors import FileError, listing
from corpuskit.formats import elan, lablaut, mview, span_table, table, textgrid

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["SUFFIXES", "Span", "read_spans", "read_tiers"]

_READERS = {
    ".textgrid": textgrid.read_spans,
    ".eaf": elan.read_spans,
    ".lablaut": lablaut.read_spans,
    ".mat": mview.read_spans,
    **dict.fromkeys(table.SUFFIXES, span_table.read_spans),
}
SUFFIXES = tuple(_READERS)
OWN_SUFFIXES = SUFFIXES[:3]
"""Those of files that can be nothing else."""

_OVERHANG_S = 0.5
_LATEST_S = 1e12


class Span(NamedTuple):
    tier: str
    start: float
    stop: float
    label: str


def read_spans(path: Path) -> list[Span]:
    """The spans that have a label, by tier and then by time."""
    return list(map(Span._make, _read(path)))


def _read(path: Path) -> list[tuple[str, float, float, str]]:
    if path.suffix.lower() not in _READERS:
        raise FileError(path, f"tiers are read from {listing(SUFFIXES, 9)} files.")
    tiers: dict[str, list[tuple[str, float, float, str]]] = defaultdict(list)
    tidy = cache(lambda text: unicodedata.normalize("NFC", text.strip()))
    for tier, start, stop, label in _READERS[path.suffix.lower()](path):
        if not -_LATEST_S < start <= stop < _LATEST_S:
            raise FileError(path, f"{label!r} of the tier {tier!r} runs from {start} to {stop}.")
        if label := tidy(label):
            tiers[tier := tidy(tier)].append((tier, float(start), float(stop), label))
    return [span for spans in tiers.values() for span in sorted(spans)]


def overhang(spans: list[Span], duration: float) -> str | None:
    """Why these spans cannot be of a recording of that length, if so."""
    end = max((span.stop for span in spans), default=0)
    if end <= duration + _OVERHANG_S:
        return None
    return f"its labels run to {end:.2f} s, but the recording ends at {duration:.2f} s."


def within(spans: list[Span], start: float, stop: float) -> list[Span]:
    """The parts of the spans inside ``[start, stop)``, with times from ``start``."""
    sliver = 1e-4  # Left by rounding a shared boundary to a sample.
    return [
        one._replace(start=max(one.start, start) - start, stop=min(one.stop, stop) - start)
        for one in spans
        if one.start < stop - sliver
        and (one.stop > start + sliver or one.start == one.stop > start - sliver)
    ]


def read_tiers(path: str | PathLike[str]) -> pd.DataFrame:
    """A row for each labelled interval or point: tier, start and stop in seconds, and label."""
    return table_of(_read(Path(path)))


def table_of(spans: Sequence[tuple[str, float, float, str]]) -> pd.DataFrame:
    import pandas as pd

    tiers, starts, stops, labels = ([span[i] for span in spans] for i in range(4))
    texts = [pd.array(column, "str") for column in (tiers, labels)]
    columns = texts[0], np.array(starts, float), np.array(stops, float), texts[1]
    return pd.DataFrame(dict(zip(Span._fields, columns, strict=True)), copy=False)
