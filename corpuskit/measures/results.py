"""Measured rows in the cache: Arrow files, with a batch for each utterance."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from corpuskit.errors import StoreError
from corpuskit.files import digest, replacing


def recall(folder: Path, keys: Collection[str]) -> dict[str, pa.RecordBatch]:
    """Those of the keys that the cache has."""
    found: dict[str, pa.RecordBatch] = {}
    for path in folder.glob("*.arrow"):
        with suppress(OSError):  # Damaged or just deleted: its rows are measured again.
            data = path.read_bytes()
            if digest(data) == path.stem:
                file = pa.ipc.open_file(data)
                held = file.metadata[b"keys"].decode().split()
                found |= {key: file.get_batch(i) for i, key in enumerate(held) if key in keys}
    return found


def keep(folder: Path, batches: Mapping[str, pa.RecordBatch]) -> None:
    """A file is named after its contents, so that runs side by side need no lock."""
    alike: dict[pa.Schema, list[str]] = {}
    for key, batch in batches.items():
        alike.setdefault(batch.schema, []).append(key)
    for schema, keys in alike.items():
        sink = pa.BufferOutputStream()
        with pa.ipc.new_file(sink, schema, metadata={"keys": " ".join(keys)}) as writer:
            for key in keys:
                writer.write_batch(batches[key])
        data = memoryview(sink.getvalue())
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / f"{digest(data)}.arrow", durable=False) as file:
                file.write(data)
        except OSError as error:
            raise StoreError(
                f"Cannot write the cache in {folder}: {str(error.strerror).lower()}. "
                "Set CORPUSKIT_CACHE to a folder with room."
            ) from error
