"""Tidy tables of the streams: a row for each sample, or for each frame and sensor."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpuskit.export.clip import Clip
from corpuskit.export.target import written
from corpuskit.formats.sweep import where_held
from corpuskit.formats.table import csv_bytes
from corpuskit.parallel import in_threads, run_jobs

_EMA_COLUMNS = ("x", "y", "z", "phi", "theta", "residual")
_CSV_CELLS, _PARQUET_CELLS = 200_000, 1_000_000


def write_csv(clips: Iterable[Clip], stream: str, path: Path) -> None:
    def text(numbered: tuple[int, pa.Table]) -> bytes:
        return csv_bytes(numbered[1].to_pandas(), continued=numbered[0] > 0)

    with written(path) as file:
        file.writelines(run_jobs(text, enumerate(_tables(clips, stream, _CSV_CELLS)), threads=True))


def write_parquet(clips: Iterable[Clip], stream: str, path: Path) -> None:
    first = next(tables := _tables(clips, stream, _PARQUET_CELLS))
    names = [name for name in first.column_names if name in ("utterance", "sensor")]
    with (
        written(path) as file,
        pq.ParquetWriter(
            file,
            first.schema,
            compression="zstd",
            use_dictionary=names,
            use_byte_stream_split=["time", "value"],
            write_statistics=["utterance"],
            write_batch_size=1 << 16,
            store_schema=False,  # So that the names are read back as plain text.
        ) as writer,
    ):
        # The next part is read while this one is packed.
        for _ in in_threads(writer.write_table, chain([first], tables), threads=1, ahead=1):
            pass


def _tables(clips: Iterable[Clip], stream: str, cells: int) -> Iterator[pa.Table]:
    """Parts of about so many cells, however long or short the utterances are."""
    waiting, count = [], 0
    for clip in clips:
        for part in _parts(clip, stream) if stream in clip.streams else ():
            waiting.append(part)
            count += part.num_rows * part.num_columns
            if count >= cells:
                yield pa.concat_tables(waiting).unify_dictionaries()
                waiting, count = [], 0
    if waiting:
        yield pa.concat_tables(waiting).unify_dictionaries()


def _parts(clip: Clip, stream: str) -> Iterator[pa.Table]:
    def repeated(names: Iterable[str], times: int) -> pa.DictionaryArray:
        texts = pa.array(names, pa.string())
        places = np.broadcast_to(np.arange(len(texts), dtype=np.int32), (times, len(texts)))
        return pa.DictionaryArray.from_arrays(places.ravel(), texts, safe=False)

    if stream != "ema":
        for times, sound in clip.samples(stream):
            yield pa.table(
                {"utterance": repeated([clip.id], len(times)), "time": times, "value": sound}
            )
        return
    for times, whole in clip.sweeps():
        sweep = whole.only(list(clip.sensors.values()))
        parts = [where_held(sweep.values[..., :3]), sweep.angles(), sweep.column("rms")[..., None]]
        values = np.concatenate(parts, axis=2, dtype=np.float64).reshape(-1, 6).T.copy()
        columns = {
            "utterance": repeated([clip.id], values.shape[1]),
            "time": np.repeat(times, len(clip.sensors)),
            "sensor": repeated(clip.sensors, len(times)),
        }
        for name, column in zip(_EMA_COLUMNS, values, strict=True):
            columns[name] = pa.array(column, from_pandas=True)
        yield pa.table(columns)
