"""A Hugging Face audio folder: sound files, and a metadata file beside them."""

from __future__ import annotations

from pathlib import Path

import pandas as pd
import pyarrow as pa

from corpuskit.export.clip import Clip
from corpuskit.export.wav import write_sounds

METADATA = "metadata.parquet"
"""In a CSV, ids like 007 would become numbers; in JSON, each part would get its own types."""


def write(clip: Clip, sound: Path) -> None:
    write_sounds(clip, clip.options.sounds, sound)


def metadata(utterances: pd.DataFrame, names: list[str]) -> bytes:
    table = utterances.drop(columns=["audio", "file_name"], errors="ignore").reset_index()
    table.insert(0, "file_name", names)
    # datasets takes only Arrow's short kind of string for file_name, and pandas writes the long.
    return bytes(table.astype({"file_name": pd.ArrowDtype(pa.string())}).to_parquet(index=False))
