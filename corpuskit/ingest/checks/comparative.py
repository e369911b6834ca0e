"""Checks that compare an utterance with its sitting, or with the whole corpus."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from corpuskit.errors import listing
from corpuskit.ingest.checks.finding import Finding
from corpuskit.store.tables import STREAMS

Findings = Iterator[tuple[str, Finding]]


@dataclass(frozen=True)
class Whole:
    """The tables of a corpus. ``streams`` also has each row's sitting; ``sittings`` is indexed."""

    utterances: pd.DataFrame
    streams: pd.DataFrame
    sittings: pd.DataFrame
    findings: pd.DataFrame


def missing_partners(whole: Whole) -> Findings:
    """Find utterances without a stream that the layout requires or their sitting has."""
    ids, sitting = whole.utterances["id"], whole.utterances["sitting"]
    unreadable = whole.findings[whole.findings["check"] == "unreadable"]
    for stream in STREAMS:
        has = (
            pd.Index(whole.streams.loc[whole.streams["stream"] == stream, "utterance"]).get_indexer(
                ids
            )
            >= 0
        )
        required = whole.sittings.index[whole.sittings["required"].str.contains(stream)]
        # Cameras and EGG devices are often on for a few takes only.
        usual = pd.Series(has, ids.index).groupby(sitting).transform("mean") >= 0.5
        explained = ids.isin(unreadable.loc[unreadable["stream"] == stream, "utterance"])
        for id in ids[(sitting.isin(required) | usual) & ~has & ~explained]:
            yield id, Finding(stream, "missing", "error", f"No {stream} file was found for it.")


def duplicates(whole: Whole) -> Findings:
    """Find utterances that have the very same samples."""
    streams = whole.streams[whole.streams["recording"].duplicated(keep=False)]
    key = ["stream", "recording", "start", "stop"]
    twins: dict[tuple[object, ...], list[str]] = {}
    for *same, id in zip(*(streams[name].tolist() for name in (*key, "utterance")), strict=True):
        twins.setdefault(tuple(same), []).append(id)
    for (stream, *_), ids in twins.items():
        for id in ids if len(ids) > 1 else ():
            others = [other for other in ids[:4] if other != id][:3]
            more = f" and {len(ids) - 4:,} more" * (len(ids) > 4)
            message = f"Its {stream} is identical to that of {listing(others)}{more}."
            yield id, Finding(str(stream), "duplicate", "warning", message)


def swapped_channels(whole: Whole) -> Findings:
    """Find an EGG on another channel than the layout says, or than the rest of its sitting."""
    live = whole.streams[whole.streams["egg_skew"].notna() & ~whole.streams["lone_egg"]]
    commonest = live.value_counts(["sitting", "channel"]).reset_index().drop_duplicates("sitting")
    stated = live["sitting"].map(whole.sittings["stated_egg_channel"])
    expected = stated.fillna(live["sitting"].map(commonest.set_index("sitting")["channel"]))
    for row in (
        live.assign(stated=stated, expected=expected).query("channel != expected").itertuples()
    ):
        says = "as in the rest of its sitting" if pd.isna(row.stated) else "as the layout says"
        message = (
            f"The EGG is on channel {row.channel}, not {row.expected:.0f} {says}. "
            f"Channel {row.channel} is used."
        )
        finding = Finding("egg", "swapped_channels", "warning", message, row.channel, row.expected)
        yield row.utterance, finding


def odd_channels(whole: Whole) -> Findings:
    """Where no layout names the sensors, find sweeps that differ from their sitting's channels."""
    unnamed = whole.sittings.loc[whole.sittings["named_sensors"].isna(), "sensors"].map(json.loads)
    sweeps = whole.streams[
        (whole.streams["stream"] == "ema") & whole.streams["sitting"].isin(unnamed.index)
    ]
    for row in sweeps.itertuples():
        usual, live = set(unnamed[row.sitting].values()), set(map(int, row.live_channels.split()))
        for channel in sorted(usual - live) if live else ():
            message = (
                f"ch{channel} has no position in any frame, as it has in the rest of its sitting."
            )
            yield (
                row.utterance,
                Finding("ema", "dead_sensor", "error", message, 1, 0, f"ch{channel}"),
            )
        if extra := sorted(live - usual):
            message = (
                f"Channel {listing(extra)} is dead in most of its sitting, so it is stored but not "
                "among the sensors. To use it, name the sensors in a layout."
            )
            yield row.utterance, Finding("ema", "missing_sensor", "warning", message)


CHECKS = (missing_partners, duplicates, swapped_channels, odd_channels)
