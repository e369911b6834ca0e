"""Checks that compare an utterance with its sitting, or with the whole corpus."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import listing
from corpuskit.ingest.checks.finding import Finding
from corpuskit.keys import places, within
from corpuskit.store.tables import STREAMS, frame

Places = NDArray[np.intp]
Findings = Iterator[tuple[Places, Finding]]
"""Each with the places, in ``utterances``, of all that it is about."""


@dataclass(frozen=True)
class Whole:
    """The tables of a corpus. ``sittings`` is indexed.

    ``streams`` also has each row's ``sitting``, and its ``place`` in ``utterances``.
    """

    utterances: pd.DataFrame
    streams: pd.DataFrame
    sittings: pd.DataFrame
    findings: pd.DataFrame


def findings_of(whole: Whole) -> pd.DataFrame:
    """What all the checks find, as rows of the findings table."""
    found = [one for check in CHECKS for one in check(whole)]
    rows = frame("findings", ({**vars(finding), "comparative": True} for _, finding in found))
    about = np.concatenate([np.zeros(0, np.intp), *(some for some, _ in found)])
    rows = rows.take(np.arange(len(found)).repeat([len(some) for some, _ in found]))
    return rows.assign(utterance=whole.utterances["id"].array[about])


def missing_partners(whole: Whole) -> Findings:
    """Find utterances without a stream that the layout requires or their sitting has."""
    ids, sitting = whole.utterances["id"], places(whole.utterances["sitting"], whole.sittings.index)
    unreadable = whole.findings[whole.findings["check"] == "unreadable"]
    for stream in STREAMS:
        has = np.zeros(len(ids), bool)
        has[whole.streams["place"][whole.streams["stream"] == stream]] = True
        required = whole.sittings["required"].str.contains(stream).to_numpy(bool)
        # Cameras and EGG devices are often on for a few takes only.
        usual = 2 * np.bincount(sitting, has) >= np.bincount(sitting)
        explained = within(ids, unreadable.loc[unreadable["stream"] == stream, "utterance"])
        lacking = np.flatnonzero((required | usual)[sitting] & ~has & ~explained)
        yield lacking, Finding(stream, "missing", "error", f"No {stream} file was found for it.")


def duplicates(whole: Whole) -> Findings:
    """Find utterances that have the very same samples."""
    key = ["stream", "recording", "start", "stop"]
    shared = whole.streams.loc[whole.streams["recording"].duplicated(keep=False), [*key, "place"]]
    for (stream, *_), twins in _alike(shared[shared.duplicated(key, keep=False)], key):
        ids = whole.utterances["id"].array[twins[:4]].tolist()
        more = f" and {len(twins) - 4:,} more" * (len(twins) > 4)
        # From the fourth on, all are told of the same three.
        for id, about in zip(ids, np.split(twins, [1, 2, 3]), strict=False):
            others = listing([other for other in ids if other != id])
            message = f"Its {stream} is identical to that of {others}{more}."
            yield about, Finding(stream, "duplicate", "warning", message)


def swapped_channels(whole: Whole) -> Findings:
    """Find an EGG on another channel than the layout says, or than the rest of its sitting."""
    live = whole.streams["egg_skew"].notna() & ~whole.streams["lone_egg"]
    rows = whole.streams.loc[live, ["sitting", "channel", "place"]]
    commonest = rows.value_counts(["sitting", "channel"]).reset_index().drop_duplicates("sitting")
    usual = dict(zip(commonest["sitting"], commonest["channel"], strict=True))
    stated = whole.sittings["stated_egg_channel"].dropna().to_dict()
    for (sitting, channel), about in _alike(rows, ["sitting", "channel"]):
        if channel != (expected := stated.get(sitting, usual[sitting])):
            says = "as the layout says" if sitting in stated else "as in the rest of its sitting"
            message = (
                f"The EGG is on channel {channel}, not {expected:.0f} {says}. "
                f"Channel {channel} is used."
            )
            yield about, Finding("egg", "swapped_channels", "warning", message, channel, expected)


def odd_channels(whole: Whole) -> Findings:
    """Where no layout names the sensors, find sweeps that differ from their sitting's channels."""
    unnamed = whole.sittings.loc[whole.sittings["named_sensors"].isna(), "sensors"].to_dict()
    key = ["sitting", "live_channels"]
    sweeps = whole.streams.loc[whole.streams["stream"] == "ema", [*key, "place"]]
    for (sitting, channels), about in _alike(sweeps[within(sweeps["sitting"], unnamed)], key):
        usual, live = set(json.loads(unnamed[sitting]).values()), set(map(int, channels.split()))
        for channel in sorted(usual - live) if live else ():
            message = (
                f"ch{channel} has no position in any frame, as it has in the rest of its sitting."
            )
            yield about, Finding("ema", "dead_sensor", "error", message, 1, 0, f"ch{channel}")
        if extra := sorted(live - usual):
            message = (
                f"Channel {listing(extra)} is dead in most of its sitting, so it is stored but not "
                "among the sensors. To use it, name the sensors in a layout."
            )
            yield about, Finding("ema", "missing_sensor", "warning", message)


def _alike(streams: pd.DataFrame, columns: list[str]) -> Iterator[tuple[tuple[Any, ...], Places]]:
    """Each combination of the columns' values, and the utterances that have it."""
    place = streams["place"].to_numpy()
    for values, rows in streams.groupby(columns, sort=False).indices.items():
        yield values, place[rows]


CHECKS = (missing_partners, duplicates, swapped_channels, odd_channels)
