"""Fold screened takes into a corpus's tables, and decide what belongs to a whole sitting."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset import ratings, tiers
from corpuskit.formats.sweep import numbered
from corpuskit.ingest.checks import comparative
from corpuskit.ingest.take import Screened
from corpuskit.keys import places, within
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

# As dicts, rows take ten times the memory that they do in a table.
_MOST_LOOSE_ROWS = 2500
_CLEAR_POLARITY = 0.1
_CLEAR_SKEW = 0.15
_CONTRARY_POLARITY = 0.45


class Waiting:
    """Screened takes, until they are merged."""

    def __init__(self) -> None:
        self.utterances = 0
        self._loose = Screened()
        self._packed: list[Tables] = []

    def add(self, part: Screened) -> None:
        self.utterances += len(part.rows.get("utterances", ()))
        for name, rows in part.rows.items():
            self._loose.add(name, *rows)
        if len(self._loose.rows.get("utterances", ())) > _MOST_LOOSE_ROWS:
            self._pack()

    def taken(self) -> list[Tables]:
        """All that was added. Nothing is left waiting."""
        self._pack()
        packed, self._packed, self.utterances = self._packed, [], 0
        return packed

    def _pack(self) -> None:
        self._packed.append({name: frame(name, self._loose.rows.get(name, [])) for name in TABLES})
        self._loose = Screened()


def merge(
    stored: Mapping[str, pd.DataFrame], parts: Sequence[Tables], removed: Collection[str] = ()
) -> Tables:
    """The tables with the takes added or put in place of their earlier selves, less some ids."""
    new = {name: pd.concat([one[name] for one in parts], ignore_index=True) for name in TABLES}
    ids = pd.Index([*new["utterances"]["id"].tolist(), *removed], dtype="str")

    def joined(name: str, key: str) -> pd.DataFrame:
        kept = _without(stored[name], within(stored[name][key], ids))
        return pd.concat([kept, new[name]]).sort_values(key, kind="stable", ignore_index=True)

    def united(name: str) -> pd.DataFrame:
        kept = _without(stored[name], within(stored[name]["recording"], new[name]["recording"]))
        return pd.concat([kept, new[name].drop_duplicates("recording", keep="last")])

    utterances, streams = joined("utterances", "id"), joined("streams", "utterance")
    own = stored["findings"]
    own = _without(own, within(own["utterance"], ids) | own["comparative"].to_numpy(bool))
    findings = pd.concat([own, new["findings"]])
    place = places(streams["utterance"], utterances["id"])
    placed = streams.assign(place=place, sitting=utterances["sitting"].array[place])
    sittings = _sittings(stored["sittings"], new["sittings"], placed)
    whole = comparative.Whole(utterances, placed, sittings, findings)
    findings = pd.concat([findings, comparative.findings_of(whole)])
    of_sitting = sittings["audio_inverted"].array[places(placed["sitting"], sittings.index)]
    labelled = {
        name: combined(stored[name], new[name]) if len(new[name]) else stored[name]
        for name, combined in (("tiers", tiers.with_ingested), ("ratings", ratings.with_ingested))
    }
    return {
        **labelled,
        "utterances": utterances,
        "streams": _with_polarity(streams, pd.Series(of_sitting)),
        "recordings": united("recordings"),
        "videos": united("videos"),
        "sittings": sittings.reset_index(),
        "findings": findings.sort_values("utterance", kind="stable", ignore_index=True),
    }


def _without(table: pd.DataFrame, rows: NDArray[np.bool_]) -> pd.DataFrame:
    return table[~rows] if rows.any() else table


def _sittings(stored: pd.DataFrame, new: pd.DataFrame, streams: pd.DataFrame) -> pd.DataFrame:
    fresh = new.groupby("sitting").last()
    kept = stored.set_index("sitting")
    table = pd.concat([kept.drop(fresh.index, errors="ignore"), fresh]).sort_index()
    table = table[within(table.index, streams["sitting"])]
    # Takes without EMA know nothing of the sensors.
    table["named_sensors"] = table["named_sensors"].fillna(kept["named_sensors"])
    sweeps = streams.loc[streams["stream"] == "ema", ["sitting", "live_channels"]]
    unnamed = sweeps[within(sweeps["sitting"], table.index[table["named_sensors"].isna()])]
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
    counts: Counter[int] = Counter()
    for live, sweeps in Counter(live_channels.tolist()).items():
        counts.update(dict.fromkeys(map(int, live.split()), sweeps))
    return json.dumps(numbered(sorted(c for c, n in counts.items() if 2 * n >= len(live_channels))))


def _negative(evidence: pd.Series, clear: float) -> pd.Series:
    return (evidence < 0).astype("boolean").where(evidence.abs() >= clear)


def _with_polarity(streams: pd.DataFrame, of_sitting: pd.Series) -> pd.DataFrame:
    """Take each offset from the peak of the sitting's polarity, unless its own is unmistakable."""
    inverted = _negative(streams["polarity"], _CONTRARY_POLARITY).fillna(of_sitting)
    voted = streams["polarity"].notna() & inverted.notna()
    peak = np.where(inverted.fillna(False), streams["inverted_offset"], streams["upright_offset"])
    aligned = streams["upright_offset"].notna()
    return streams.assign(
        offset=streams["offset"].mask(voted, peak), inverted=inverted.where(aligned)
    )
