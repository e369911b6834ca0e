"""The Parquet tables of a corpus, and their columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpuskit.errors import StoreError
from corpuskit.files import digest
from corpuskit.store.manifest import Manifest, read_manifest, table_path
from corpuskit.store.soundness import sound_table

STREAMS = ("audio", "egg", "ema", "video")
LABEL_PREFIX = "label:"
SPEAKER_PREFIX = "speaker:"

_PLACES = ("recordings", "videos")


def _columns(text: str, *, integer: str = "", real: str = "", flag: str = "") -> dict[str, str]:
    groups = {"str": text, "int64": integer, "float64": real, "boolean": flag}
    return {name: dtype for dtype, names in groups.items() for name in names.split()}


# docs/store.md says what each column holds.
COLUMNS = {
    "utterances": _columns(
        "id speaker sitting sex language emotion category material text signature",
        real="duration",
    ),
    "streams": _columns(
        "utterance stream recording root source live_channels cut",
        integer="start stop channel",
        real="offset drift confidence upright_offset inverted_offset polarity "
        "egg_skew egg_voicing erms_mm",
        flag="inverted lone_egg",
    ),
    "recordings": _columns(
        "recording shard array dtype columns header", integer="byte frames channels", real="rate"
    ),
    "videos": _columns(
        "recording path codec", integer="size frame_count width height", real="frame_rate"
    ),
    "sittings": _columns(
        "sitting layout required named_sensors sensors",
        real="stated_egg_channel erms_limit_mm",
        flag="audio_inverted egg_inverted",
    ),
    "findings": _columns(
        "utterance stream check severity message sensor",
        real="value limit time",
        flag="comparative",
    ),
    "sources": _columns("root layout sheets"),
    "leftovers": _columns("root source cause", flag="unreadable"),
    "overrides": _columns("utterance stream action reason recordings date", real="offset"),
    "ratings": _columns(
        "utterance rater dimension choice recording superseded",
        real="value response_time",
        flag="counted",
    ),
    "tiers": _columns("utterance tier label recording source contents", real="start stop"),
    "splits": _columns("name by part utterance", integer="fold"),
    "preparations": _columns("sitting settings date"),
    "verdicts": _columns("utterance stream check severity message recording", real="value limit"),
    "earlier_takes": _columns("speaker utterance recording"),
    "withdrawals": _columns("speaker mark recording date", integer="start stop"),
}


def frame(name: str, rows: Iterable[Mapping[str, Any]] = ()) -> pd.DataFrame:
    """Rows as a table with its own columns and types. Any further columns are text."""
    rows = list(rows)
    further = dict.fromkeys((key for row in rows for key in row), "str")
    types = {**COLUMNS[name], **further, **COLUMNS[name]}
    return pd.DataFrame(
        {key: pd.Series([row.get(key) for row in rows], dtype=kind) for key, kind in types.items()}
    )


def encode(table: pd.DataFrame) -> bytes:
    """A table as Parquet. Equal tables give equal bytes, so an unchanged one is not rewritten."""
    sink = pa.BufferOutputStream()
    arrow = pa.Table.from_pandas(table, preserve_index=False).replace_schema_metadata()
    # Trying to shrink hashes that never repeat would take half the time of a commit.
    hashes = [
        key for key in ("signature", "recording") if key in table and table[key][:9].is_unique
    ]
    pq.write_table(
        arrow.combine_chunks(),
        sink,
        compression={name: "none" if name in hashes else "zstd" for name in table},
        use_dictionary=[name for name in table if name not in hashes],
        write_statistics=False,
        store_schema=False,
    )
    return bytes(sink.getvalue())


def read_table(folder: Path, manifest: Manifest, name: str) -> pd.DataFrame:
    """Read a table, and check its hash. One that was never written is empty."""
    if name not in manifest.tables:
        return frame(name)
    path = table_path(folder, manifest.tables[name])
    if not path.exists() and (now := read_manifest(folder)).tables.get(name) != path.stem:
        # Reclaiming deleted it. That changes only where the same recordings lie.
        if name in _PLACES and now.tables.get("streams") == manifest.tables.get("streams"):
            return read_table(folder, now, name)
        raise StoreError(f"{folder} has been cleared of the state that was loaded. Load it again.")
    data = path.read_bytes() if path.is_file() else b""
    if digest(data) != manifest.tables[name]:
        raise StoreError(
            f"{path}, the {name} table, is missing or damaged. Restore it from a copy."
        )
    arrow = sound_table(path, name, data, COLUMNS.get(name, {}))
    table = arrow.to_pandas(use_threads=False, types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
    # A column that was added to the format since the table was written is empty.
    added = {key: kind for key, kind in COLUMNS.get(name, {}).items() if key not in table}
    return table.assign(**{key: pd.Series(dtype=kind) for key, kind in added.items()})


def identities(streams: pd.DataFrame) -> pd.Series:
    """What labels and overrides hold on to: the recording's hash, and the cut if it is one."""
    return streams["recording"] + ("@" + streams["cut"]).fillna("")


def among(rows: pd.DataFrame, others: pd.DataFrame) -> pd.Series:
    """Which rows are also in ``others``, by the columns of that."""
    own = pd.MultiIndex.from_frame(rows[others.columns])
    return pd.Series(own.isin(pd.MultiIndex.from_frame(others)), rows.index)
