"""Store again, from the source files, the recordings of shards that are damaged or missing."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from corpuskit.keys import within
from corpuskit.store.manifest import shard_path
from corpuskit.store.verify import problems_of
from corpuskit.store.writer import Writer


def damaged_shards(writer: Writer) -> set[str]:
    paths = [shard_path(writer.folder, hash) for hash in writer.manifest.shards]
    return {path.stem for path in problems_of(paths)}


def recordings_in(tables: Mapping[str, pd.DataFrame], shards: set[str]) -> set[str]:
    recordings = tables["recordings"]
    return set(recordings.loc[within(recordings["shard"], shards), "recording"])


def retire(writer: Writer, tables: Mapping[str, pd.DataFrame], damaged: set[str]) -> pd.DataFrame:
    """Drop the damaged shards that no utterance needs any more. Returns the recordings table."""
    recordings = tables["recordings"]
    needed = recordings.loc[
        within(recordings["recording"], tables["streams"]["recording"]), "shard"
    ]
    spent = damaged - set(needed)
    writer.retire_shards(spent)
    return recordings[~within(recordings["shard"], spent)]
