"""Whose the replaced takes were. Only old tables say so, and a removal must know after they go."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from corpuskit.dataset.catalog import Catalog
from corpuskit.errors import StoreError
from corpuskit.keys import within
from corpuskit.progress import progress
from corpuskit.store.soundness import sound_table
from corpuskit.store.tables import COLUMNS
from corpuskit.store.withdrawals import mark

_PAIRS = {"utterances": ["id", "speaker"], "streams": ["utterance", "recording"]}
# An old table has no name, but these have a column that no other has.
_TOLD_BY = {"utterances": "signature", "streams": "channel"}


def earlier_takes(catalog: Catalog, old_tables: list[Path]) -> pd.DataFrame:
    """Each speaker, id and recording that went together once, and do not now."""
    now = {name: _arrow(catalog.table(name)[pair]) for name, pair in _PAIRS.items()}
    ever = dict(now)
    with progress("Reading old tables", len(old_tables)) as advance:
        for path in old_tables:
            for name, pairs in _pairs(path).items():
                ever[name] = pa.concat_tables([ever[name], _without(pairs, ever[name])])
            advance(1)
    earlier = catalog.table("earlier_takes")
    if any(len(ever[name]) > len(now[name]) for name in now):
        earlier = pd.concat([earlier, _without(_takes(ever), _takes(now)).to_pandas()])
    # A removal that was killed after its commit has left old tables that name the speaker.
    removed = set(catalog.table("withdrawals")["speaker"].unique())
    names = [
        one for one in earlier["speaker"].unique() if mark(catalog.manifest.id, one) in removed
    ]
    earlier = earlier[~within(earlier["speaker"], names)]
    return earlier.drop_duplicates().sort_values(list(earlier), ignore_index=True)


def _arrow(table: pd.DataFrame) -> pa.Table:
    schema = pa.schema(dict.fromkeys(table, pa.string()))
    return pa.Table.from_pandas(table, schema, preserve_index=False).drop_null()


def _without(rows: pa.Table, others: pa.Table) -> pa.Table:
    return rows.join(others, rows.column_names, join_type="left anti")


def _takes(pairs: dict[str, pa.Table]) -> pa.Table:
    return pairs["streams"].join(pairs["utterances"], "utterance", "id", join_type="inner")


def _pairs(path: Path) -> dict[str, pa.Table]:
    """Nothing from a table of another kind, or a damaged one."""
    with suppress(StoreError, pa.ArrowException, OSError, KeyError):
        columns = pq.read_metadata(path).schema.names if path.is_file() else []
        for name in (name for name, column in _TOLD_BY.items() if column in columns):
            table = sound_table(path, name, path.read_bytes(), COLUMNS[name])
            return {name: table.select(_PAIRS[name]).drop_null()}
    return {}
