"""Recordings that a removed speaker shares with others: a dialogue, a long take, one EGG file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset.catalog import Catalog
from corpuskit.keys import within
from corpuskit.store.shard import Stored
from corpuskit.store.withdrawals import LEAST_OVERLAP_S, Silences, spoken


@dataclass(frozen=True)
class Overlap:
    """A stream of another speaker's utterance that has samples in common with one that goes."""

    utterance: str
    stream: str
    seconds: float


def plan_silences(
    catalog: Catalog, ids: Iterable[str], shared: pd.DataFrame, *, in_overlaps: bool
) -> tuple[Silences, list[Overlap]]:
    """What becomes zeros in the ``shared`` rows of ``recordings`` when some utterances go.

    That is all that no other utterance holds, as the speaker may be heard between their own too.
    """
    rows = catalog.streams[within(catalog.streams["recording"], shared["recording"])]
    durations = catalog.table("utterances").set_index("id")["duration"].reindex(rows["utterance"])
    rows = rows.assign(duration=durations.array, goes=within(rows["utterance"], ids))
    places = {row["recording"]: Stored(**row) for row in shared.to_dict("records")}
    silences, overlaps = {}, []
    for hash, group in rows.groupby("recording"):
        stored, uses = places[hash], group.to_dict("records")
        own = [spoken(row, stored.rate, row["duration"]) for row in uses]
        parts = _Parts(stored.frames, [*own, *map(_with_margins, uses)])
        goes = group["goes"].to_numpy()
        theirs, others = (parts.held([own[i] for i in np.flatnonzero(m)]) for m in (goes, ~goes))
        around = [parts.held([_with_margins(r) for r in uses if r["goes"] == g]) for g in (0, 1)]
        kept = (around[0] & ~around[1]) | others
        for row, span in zip(uses, own, strict=True) if (theirs & others).any() else ():
            common = [] if row["goes"] else list(parts.spans(theirs & parts.held([span])))
            seconds = sum(map(len, common)) / stored.rate
            # A dead channel's zeros are the same for everyone, and nobody's.
            if seconds > LEAST_OVERLAP_S and any(
                stored.read(catalog.folder, s).any() for s in common
            ):
                overlaps.append(Overlap(row["utterance"], row["stream"], seconds))
                kept &= ~parts.held(common * in_overlaps)
        silences[hash] = list(parts.spans(~kept))
    return silences, overlaps


def _with_margins(row: dict[str, Any]) -> range:
    """EMA is put on a grid with a frame to either side."""
    more = int(row["stream"] == "ema")
    return range(row["start"] - more, row["stop"] + more)


class _Parts:
    """A recording, cut at both ends of each of some spans."""

    def __init__(self, frames: int, spans: Sequence[range]) -> None:
        ends = [0, frames, *(end for span in spans for end in (span.start, span.stop))]
        self._edges = np.unique(np.clip(ends, 0, frames))

    def held(self, spans: Sequence[range]) -> NDArray[np.bool_]:
        """For each part, whether it is in one of the spans."""
        begun, ended = (
            np.sort([getattr(span, end) for span in spans]).searchsorted(self._edges[:-1], "right")
            for end in ("start", "stop")
        )
        return np.asarray(begun > ended)

    def spans(self, chosen: NDArray[np.bool_]) -> Iterator[range]:
        turns = np.flatnonzero(np.diff(chosen, prepend=False, append=False))
        return (range(*pair) for pair in self._edges[turns].reshape(-1, 2).tolist())
