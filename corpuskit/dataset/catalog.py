"""The tables of one committed state, with labels and overrides applied."""

from __future__ import annotations

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset import overrides
from corpuskit.dataset.agreement import check_stream, require
from corpuskit.dataset.preparation import Preparation, preparations_of
from corpuskit.dataset.vocabulary import category_of
from corpuskit.errors import UnknownNameError
from corpuskit.formats.cells import typed
from corpuskit.formats.tiers import Span
from corpuskit.keys import places, run_of, within
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import (
    COLUMNS,
    LABEL_PREFIX,
    SPEAKER_PREFIX,
    STREAMS,
    among,
    frame,
    identities,
    read_table,
)


class Catalog:
    """Reads each table on first use. All the selections of one Corpus share it."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.manifest = manifest
        self._tables: dict[str, pd.DataFrame] = {}
        self._streams: dict[str, dict[str, Any]] = {}

    def table(self, name: str) -> pd.DataFrame:
        """A table as it is stored."""
        if name not in self._tables:
            table = read_table(self.folder, self.manifest, name)
            counted = name != "utterances" or len(table) == self.manifest.utterances
            require(counted, self, "its manifest miscounts the utterances")
            self._tables[name] = table
        return self._tables[name]

    @cached_property
    def ids(self) -> pd.Index:
        return pd.Index(self.table("utterances")["id"], name="id")

    def position(self, id: object) -> int | None:
        """Where an id is in ``ids``, which are stored in order. None if it is not there."""
        return next(iter(run_of(id, self.ids)), None) if isinstance(id, str) else None

    @cached_property
    def utterances(self) -> pd.DataFrame:
        table = self.table("utterances").drop(columns=["id", "signature"]).set_axis(self.ids)
        for name in table.columns.difference(list(COLUMNS["utterances"])):
            codes, values = table[name].factorize(use_na_sentinel=False)
            table[name] = typed(pd.Series(values)).array[codes]
        added = [(name, table["speaker"].map(values)) for name, values in self.speaker_columns]
        added += [(name, rows.loc[rows["current"], "value"]) for name, rows in self._labels]
        for name, values in sorted(added, key=lambda pair: pair[0] == "category"):
            values = values.reindex(self.ids)
            table[name] = values.combine_first(table[name]) if name in table else values
            if name == "emotion":
                table["category"] = self._categories(values).combine_first(table["category"])
        return table

    def _categories(self, emotions: pd.Series) -> pd.Series:
        """Those that the layouts gave these emotions, or else the usual ones."""
        stored = self.table("utterances")[["emotion", "category"]].drop_duplicates("emotion")
        given = dict(stored.to_numpy().tolist())
        return emotions.dropna().map(lambda one: given.get(one) or category_of(one))

    @cached_property
    def speaker_columns(self) -> list[tuple[str, pd.Series]]:
        return [(name, rows["value"]) for name, rows in self._added(SPEAKER_PREFIX)]

    @cached_property
    def _labels(self) -> list[tuple[str, pd.DataFrame]]:
        return [
            (name, rows.assign(current=rows["recording"] == self._heard(rows.index)))
            for name, rows in self._added(LABEL_PREFIX)
        ]

    def _added(self, prefix: str) -> list[tuple[str, pd.DataFrame]]:
        names = [name for name in self.manifest.tables if name.startswith(prefix)]
        return [(name.removeprefix(prefix), self.table(name).set_index("key")) for name in names]

    @cached_property
    def described(self) -> pd.Series:
        """By id, the hash of the recording that a label describes: the audio, if there is any."""
        streams = self.table("streams")
        audio = identities(streams[streams["stream"] == "audio"].set_index("utterance"))
        return audio.reindex(self.ids).fillna("")

    def describes(self, table: pd.DataFrame) -> pd.Series:
        """Whether each row's ``recording`` is still the audio of its ``utterance``."""
        return table["recording"] == self._heard(table["utterance"])

    def _heard(self, ids: pd.Series | pd.Index) -> Any:
        if ids.empty:
            return ids.array
        return self.described.array.take(places(ids, self.ids), allow_fill=True)

    @cached_property
    def _overrides(self) -> pd.DataFrame:
        return overrides.in_force(self.table("overrides"), self.table("streams"))

    @cached_property
    def streams(self) -> pd.DataFrame:
        """A row for each stream of each utterance, with the offsets that people have set."""
        if "overrides" not in self.manifest.tables:
            return self.table("streams")
        return overrides.with_offsets(self.table("streams"), self._overrides)

    @cached_property
    def findings(self) -> pd.DataFrame:
        parts = [self.table("findings")]
        if "verdicts" in self.manifest.tables:
            verdicts = self.table("verdicts")
            current = verdicts[self.describes(verdicts)].drop(columns="recording")
            both = pd.concat([*parts, current.assign(comparative=False)])
            parts = [both.sort_values("utterance", kind="stable", ignore_index=True)]
        if "overrides" in self.manifest.tables:
            parts = overrides.with_verdicts(parts[0], self._overrides)
        outdated: dict[str, list[str]] = {}
        for name, rows in self._labels:
            for id in rows.index[~rows["current"]]:
                outdated.setdefault(id, []).append(name)
        if "tiers" in self.manifest.tables:
            old = self._tiers.loc[~self._tiers["current"], ["utterance", "tier"]]
            for id, name in old.drop_duplicates().itertuples(index=False):
                outdated.setdefault(id, []).append(f"the tier {name}")
        if outdated:
            message = "Not applied, as they describe an earlier take: "
            common = {"stream": "audio", "check": "outdated_label", "severity": "warning"}
            rows = (
                {"utterance": id, "message": f"{message}{', '.join(names)}.", **common}
                for id, names in outdated.items()
            )
            parts.append(frame("findings", rows))
        if len(parts) == 1:
            return parts[0]
        table = pd.concat(parts)
        table = table[within(table["utterance"], self.ids)]
        return table.sort_values("utterance", kind="stable", ignore_index=True)

    @cached_property
    def _tiers(self) -> pd.DataFrame:
        """A tier that was added by hand hides one of its name from the source folder."""
        table = self.table("tiers").dropna(subset="tier")
        table = table.assign(current=self.describes(table))
        added = table.loc[table["source"].isna() & table["current"], ["utterance", "tier"]]
        return table[table["source"].isna() | ~among(table, added)] if len(added) else table

    @cached_property
    def tiers(self) -> pd.DataFrame:
        table = self._tiers[self._tiers["current"] & within(self._tiers["utterance"], self.ids)]
        table = table[["utterance", "tier", "start", "stop", "label"]]
        return table.sort_values("utterance", kind="stable", ignore_index=True)

    @cached_property
    def _tier_rows(self) -> tuple[dict[str, NDArray[np.intp]], NDArray[Any]]:
        return self.tiers.groupby("utterance").indices, self.tiers[list(Span._fields)].to_numpy()

    def spans(self, id: str) -> list[Span]:
        """One utterance's rows of ``tiers``."""
        by_id, rows = self._tier_rows
        return [Span(*row) for row in rows[by_id.get(id, [])].tolist()]

    @cached_property
    def preparations(self) -> dict[str, Preparation]:
        """By sitting."""
        return preparations_of(self.table("preparations"))

    @cached_property
    def sittings(self) -> pd.DataFrame:
        table = self.table("sittings").set_index("sitting")
        used = self.table("utterances")["sitting"].unique()
        require(within(used, table.index).all(), self, "an utterance has no sitting")
        return table.assign(sensors=table["sensors"].map(json.loads))

    def stream(self, name: str) -> dict[str, Any]:
        """The columns of one stream and of its recordings, in the order of ``ids``.

        ``present`` says which utterances have the stream. Numbers are numpy's, and text Arrow's.
        """
        if name not in STREAMS:
            raise UnknownNameError("stream", name, STREAMS)
        if name not in self._streams:
            rows = np.flatnonzero(self.streams["stream"] == name)
            own = places(self.ids, self.streams["utterance"].array[rows])
            columns = _columns(self.streams, rows[own]) if len(rows) else {"recording": []}
            recordings = self.table("videos" if name == "video" else "recordings")
            stored = places(columns["recording"], recordings["recording"])
            if (stored >= 0).any():
                columns |= _columns(recordings, stored) | {"present": (own >= 0) & (stored >= 0)}
            columns = {"present": np.zeros(len(own), bool)} | columns
            check_stream(self, name, own >= 0, columns)
            self._streams[name] = columns
        return self._streams[name]

    def row(self, name: str, position: int) -> dict[str, Any] | None:
        """One utterance's values of ``stream(name)``. None if it does not have the stream."""
        columns = self.stream(name)
        if not columns["present"][position]:
            return None
        return {
            key: values.item(position) if isinstance(values, np.ndarray) else values[position]
            for key, values in columns.items()
        }

    def extent(self, id: str, name: str) -> tuple[float, float]:
        """The offsets, in seconds, between which a stream overlaps its utterance."""
        position = run_of(id, self.ids).start
        row = self.row(name, position) or {}
        rate = row.get("rate") or row["frame_rate"]
        duration = self.table("utterances")["duration"].iat[position]
        return row["start"] / rate - duration, row["stop"] / rate

    @cached_property
    def status(self) -> pd.DataFrame:
        """By id and stream: "usable", "excluded" or "absent"."""
        errors = self.findings[self.findings["severity"] == "error"]
        table = {}
        for name in STREAMS:
            codes = np.zeros(len(self.ids), np.int8)
            codes[self._positions(self.table("streams"), name)] = 2
            excluded = self._positions(errors, name)
            codes[excluded] = np.minimum(codes[excluded], 1)
            table[name] = pd.Categorical.from_codes(codes, ["absent", "excluded", "usable"])
        return pd.DataFrame(table, self.ids)

    def _positions(self, table: pd.DataFrame, stream: str) -> NDArray[np.intp]:
        found = places(table.loc[table["stream"] == stream, "utterance"], self.ids)
        return found[found >= 0]


def _columns(table: pd.DataFrame, rows: NDArray[np.intp]) -> dict[str, Any]:
    return {
        key: (column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array).take(rows)
        for key, column in table.items()
    }
