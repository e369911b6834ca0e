"""Tidy tables of the streams: a row for each sample, or for each frame and sensor."""

from __future__ import annotations

from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpuskit.export.clip import Clip
from corpuskit.formats.sweep import held_positions
from corpuskit.formats.table import csv_bytes


def write_stream(file: BinaryIO, clips: Iterable[Clip], stream: str, suffix: str) -> None:
    """An utterance at a time, so that memory stays flat."""
    writer, first = None, True
    for clip in clips:
        if stream in clip.streams:
            table = _ema(clip) if stream == "ema" else _sound(clip, stream)
            table.insert(0, "utterance", clip.id)
            if suffix == "csv":
                file.write(csv_bytes(table, continued=not first))
            else:
                arrow = pa.Table.from_pandas(table, preserve_index=False)
                writer = writer or pq.ParquetWriter(
                    file,
                    arrow.schema,
                    compression="zstd",
                    use_dictionary=["utterance", "sensor", "value"],
                    write_statistics=["utterance"],
                    use_byte_stream_split=["time"],
                )
                writer.write_table(arrow)
            first = False
    if writer:
        writer.close()


def _sound(clip: Clip, stream: str) -> pd.DataFrame:
    sound = getattr(clip.utt, stream)
    return pd.DataFrame({"time": sound["time"].values, "value": sound.values})


def _ema(clip: Clip) -> pd.DataFrame:
    ema = clip.ema
    parts = [held_positions(ema).values, ema["angles"].values, ema["residual"].values[..., None]]
    values = np.concatenate(parts, axis=2, dtype=np.float64).reshape(-1, 6)
    keys = {
        "time": np.repeat(ema["time"].values, ema.sizes["sensor"]),
        "sensor": pd.array(ema["sensor"].values, "str").take(
            np.tile(np.arange(ema.sizes["sensor"]), ema.sizes["time"])
        ),
    }
    return pd.DataFrame(
        keys | dict(zip(["x", "y", "z", "phi", "theta", "residual"], values.T, strict=True))
    )
