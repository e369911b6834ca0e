"""Write shards anew, without the samples that are to go."""

from __future__ import annotations

import mmap
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import StoreError
from corpuskit.files import file_digest
from corpuskit.progress import progress
from corpuskit.store.manifest import Manifest, shard_path
from corpuskit.store.shard import SAMPLE_BYTES, Stored, write_shard
from corpuskit.store.tables import STREAMS, frame
from corpuskit.store.withdrawals import Silences, silenced
from corpuskit.store.writer import Writer
from corpuskit.upkeep.spare import Freed

# An entry of a shard's index, as HDF5 keeps a string: its length of 32, and the hash.
_ENTRY = re.compile(rb"\x20\0{7}[0-9a-f]{32}")
_FIELDS = [field.name for field in fields(Stored)]


@dataclass(frozen=True)
class Slack:
    """What a shard holds beside the recordings that are to stay. The bytes include its index."""

    recordings: int
    bytes: int


def slack_of(
    folder: Path, manifest: Manifest, recordings: pd.DataFrame, kept: pd.DataFrame
) -> dict[str, Slack]:
    """By hash, the shards that hold more than the ``kept`` rows of the ``recordings`` table.

    A recording that was stored twice has only one row. So each shard's own index is counted too,
    without HDF5, which is never given a stranger's file.
    """
    starts, listed = kept["byte"].to_numpy(), recordings["shard"].value_counts()
    stops, places = starts + _sizes(kept), kept.groupby("shard").indices
    found = {}
    for hash in manifest.shards:
        path, rows = shard_path(folder, hash), places.get(hash, np.zeros(0, np.intp))
        entries, size = _outside(path, np.sort(starts[rows]), np.sort(stops[rows]))
        spare = max(entries, int(listed.get(hash, 0))) - len(rows)
        if not len(rows) or (spare and path.is_file()):
            found[hash] = Slack(spare, size)
    return found


def total(what: str, slack: Mapping[str, Slack]) -> Freed:
    parts = slack.values()
    return Freed(what, sum(one.recordings for one in parts), sum(one.bytes for one in parts))


def _sizes(recordings: pd.DataFrame) -> NDArray[np.int64]:
    """In bytes. A type that is not one is refused when its samples are read."""
    each = recordings["dtype"].map(SAMPLE_BYTES).fillna(0)
    columns = recordings["columns"].str.count(" ") + 1
    return np.asarray(recordings["frames"] * recordings["channels"] * columns * each, np.int64)


def _outside(path: Path, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> tuple[int, int]:
    """The entries and the bytes that lie outside some stretches of a shard."""
    if not path.is_file() or not (size := path.stat().st_size):
        return 0, 0
    gaps = np.c_[np.r_[0, stops], np.r_[starts, size]].clip(0, size)
    gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        entries = sum(len(_ENTRY.findall(data, *gap)) for gap in gaps.tolist())
    return entries, int(np.diff(gaps).sum())


def rewrite(
    writer: Writer, kept: pd.DataFrame, shards: Collection[str], silences: Silences
) -> pd.DataFrame:
    """Have the next commit replace these shards. Returns the ``kept`` rows as they then are."""
    moves = kept["shard"].isin(shards)
    parts = [kept[~moves]]
    groups = kept[moves].sort_values("byte").groupby("shard")
    with progress("Rewriting shards", groups.ngroups) as advance:
        for hash, rows in groups:
            _check(shard_path(writer.folder, hash), rows)
            recordings = []
            for stored in (Stored(*row) for row in rows[_FIELDS].to_numpy().tolist()):
                one = stored.opened(writer.folder, stored.array.partition("_")[0])
                recordings.append(
                    silenced(one, silences[one.hash]) if one.hash in silences else one
                )
            places = write_shard(recordings, writer.scratch)
            writer.accept_shard(places[0].shard)
            parts.append(frame("recordings", map(vars, places)))
            advance(1)
    table = pd.concat(parts, ignore_index=True)
    writer.retire_shards(set(shards) - set(table["shard"].unique()))
    return table


def _check(path: Path, rows: pd.DataFrame) -> None:
    """Or damage would be copied under a good hash."""
    named = rows["array"].str.match(f"({'|'.join(STREAMS)})_").all()
    named &= rows["recording"].str.fullmatch("[0-9a-f]{32}").all()
    fits = path.is_file() and _sizes(rows).sum() <= path.stat().st_size
    if not (named and fits and file_digest(path) == path.stem):
        raise StoreError(
            f"{path} must be written anew, but it is damaged. Restore it from a copy, or run "
            "`corpuskit ingest SOURCE --repair`, and then run this again."
        )
