"""Measured rows in the cache: Arrow files, each with the rows of many utterances end to end."""

from __future__ import annotations

from collections.abc import Sequence, Set
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path

import pyarrow as pa

from corpuskit.files import digest, replacing
from corpuskit.store.cache import mark_used, writing_cache

FORMAT = 2
"""Part of a folder's name."""

Part = tuple[pa.RecordBatch, int, int]
"""One utterance's rows: where they start and stop in a batch."""


def parts_of(batch: pa.RecordBatch, keys: Sequence[str], counts: Sequence[int]) -> dict[str, Part]:
    ends = pairwise(accumulate(counts, initial=0))
    return {key: (batch, start, stop) for key, (start, stop) in zip(keys, ends, strict=True)}


def recall(folder: Path, keys: Set[str]) -> dict[str, Part]:
    """At least those of the keys that the cache has. Of other files, only the keys are read."""
    found: dict[str, Part] = {}
    for path in folder.glob("*.arrow"):
        # Damaged or just deleted: its rows are measured again.
        with suppress(OSError, ValueError, KeyError, TypeError), pa.memory_map(str(path)) as file:
            data = file.read_buffer()
            reader = pa.ipc.open_file(data)
            held = reader.metadata[b"keys"].decode().split()
            if not keys.isdisjoint(held) and digest(data) == path.stem:
                counts = list(map(int, reader.metadata[b"counts"].split()))
                found |= parts_of(reader.get_batch(0), held, counts)
                mark_used(path)
    return found


def keep(folder: Path, batch: pa.RecordBatch, keys: Sequence[str], counts: Sequence[int]) -> None:
    """A file is named after its contents, so that runs side by side need no lock."""
    sink, about = pa.BufferOutputStream(), {"keys": keys, "counts": map(str, counts)}
    metadata = {name: " ".join(values) for name, values in about.items()}
    with pa.ipc.new_file(sink, batch.schema, metadata=metadata) as writer:
        writer.write_batch(batch)
    data = memoryview(sink.getvalue())
    with writing_cache(folder), replacing(folder / f"{digest(data)}.arrow", durable=False) as file:
        file.write(data)
