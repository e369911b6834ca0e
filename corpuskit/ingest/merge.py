"""Fold screened takes into a corpus's tables, and decide what belongs to a whole sitting."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from corpuskit.dataset import ratings, tiers
from corpuskit.formats.sweep import numbered
from corpuskit.ingest.checks import comparative
from corpuskit.ingest.take import Screened
from corpuskit.store.tables import frame

TABLES = (
    "utterances",
    "streams",
    "recordings",
    "videos",
    "sittings",
    "findings",
    "tiers",
    "ratings",
)

Tables = dict[str, pd.DataFrame]

_CLEAR_POLARITY = 0.1
_CLEAR_SKEW = 0.15
_CONTRARY_POLARITY = 0.45


def tabled(screened: Screened) -> Tables:
    return {name: frame(name, screened.rows.get(name, [])) for name in TABLES}


def merge(
    stored: Mapping[str, pd.DataFrame], parts: Sequence[Tables], removed: Collection[str] = ()
) -> Tables:
    """The tables with the takes added or put in place of their earlier selves, less some ids."""
    new = {name: pd.concat([one[name] for one in parts], ignore_index=True) for name in TABLES}
    ids = [*new["utterances"]["id"].tolist(), *removed]

    def joined(name: str, key: str) -> pd.DataFrame:
        kept = stored[name][~stored[name][key].isin(ids)]
        return pd.concat([kept, new[name]]).sort_values(key, kind="stable", ignore_index=True)

    def united(name: str) -> pd.DataFrame:
        return pd.concat([stored[name], new[name]]).drop_duplicates("recording", keep="last")

    utterances, streams = joined("utterances", "id"), joined("streams", "utterance")
    findings = joined("findings", "utterance").query("~comparative")
    placed = streams.assign(sitting=streams["utterance"].map(utterances.set_index("id")["sitting"]))
    sittings = _sittings(stored["sittings"], new["sittings"], placed)
    whole = comparative.Whole(utterances, placed, sittings, findings)
    compared = [
        {**vars(finding), "utterance": id, "comparative": True}
        for check in comparative.CHECKS
        for id, finding in check(whole)
    ]
    findings = pd.concat([findings, frame("findings", compared)])
    labelled = {
        name: combined(stored[name], new[name]) if len(new[name]) else stored[name]
        for name, combined in (("tiers", tiers.with_ingested), ("ratings", ratings.with_ingested))
    }
    return {
        **labelled,
        "utterances": utterances,
        "streams": _with_polarity(streams, placed["sitting"].map(sittings["audio_inverted"])),
        "recordings": united("recordings"),
        "videos": united("videos"),
        "sittings": sittings.reset_index(),
        "findings": findings.sort_values("utterance", kind="stable", ignore_index=True),
    }


def _sittings(stored: pd.DataFrame, new: pd.DataFrame, streams: pd.DataFrame) -> pd.DataFrame:
    fresh = new.groupby("sitting").last()
    kept = stored.set_index("sitting")
    table = pd.concat([kept.drop(fresh.index, errors="ignore"), fresh]).sort_index()
    table = table[table.index.isin(streams["sitting"].unique())]
    # Takes without EMA know nothing of the sensors.
    table["named_sensors"] = table["named_sensors"].fillna(kept["named_sensors"])
    sweeps = streams[streams["stream"] == "ema"]
    unnamed = sweeps[sweeps["sitting"].isin(table.index[table["named_sensors"].isna()])]
    usual = {
        name: _usual_sensors(live) for name, live in unnamed.groupby("sitting")["live_channels"]
    }
    means = streams.groupby("sitting")[["polarity", "egg_skew"]].mean().reindex(table.index)
    return table.assign(
        sensors=table["named_sensors"].fillna(usual).fillna("{}"),
        audio_inverted=_negative(means["polarity"], _CLEAR_POLARITY),
        egg_inverted=_negative(means["egg_skew"], _CLEAR_SKEW),
    )


def _usual_sensors(live_channels: pd.Series) -> str:
    """Those alive in half the sweeps: a bite plate's sensors are plugged in for one or two."""
    counts = Counter(int(channel) for live in live_channels for channel in live.split())
    return json.dumps(numbered(sorted(c for c, n in counts.items() if 2 * n >= len(live_channels))))


def _negative(evidence: pd.Series, clear: float) -> pd.Series:
    return (evidence < 0).astype("boolean").where(evidence.abs() >= clear)


def _with_polarity(streams: pd.DataFrame, of_sitting: pd.Series) -> pd.DataFrame:
    """Take each offset from the peak of the sitting's polarity, unless its own is unmistakable."""
    inverted = _negative(streams["polarity"], _CONTRARY_POLARITY).fillna(
        of_sitting.astype("boolean")
    )
    voted = streams["polarity"].notna() & inverted.notna()
    peak = np.where(inverted.fillna(False), streams["inverted_offset"], streams["upright_offset"])
    aligned = streams["upright_offset"].notna()
    return streams.assign(
        offset=streams["offset"].mask(voted, peak), inverted=inverted.where(aligned)
    )
