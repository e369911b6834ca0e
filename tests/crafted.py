"""Corpora as a stranger could make them: with any contents, and the right hashes for those."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash


def stored_corpus(folder):
    """One synthetic utterance, a, with every stream and something in every table."""
    for name in ("version-1", "version-1-annotated"):
        shutil.copytree(Path(__file__).with_name("stored") / name, folder, dirs_exist_ok=True)
    return Path(folder).resolve()


def manifest_of(folder):
    return json.loads((folder / "manifest.json").read_text())


def set_manifest(folder, **fields):
    body = manifest_of(folder) | fields
    del body["checksum"]
    body["checksum"] = xxhash.xxh3_128_hexdigest(json.dumps(body, sort_keys=True).encode())
    (folder / "manifest.json").write_text(json.dumps(body, indent=1, sort_keys=True) + "\n")


def table_of(folder, name):
    return pq.read_table(folder / f"tables/{manifest_of(folder)['tables'][name]}.parquet")


def set_table(folder, name, table, **options):
    """``table`` may be any bytes."""
    if isinstance(table, pa.Table):
        pq.write_table(table, sink := pa.BufferOutputStream(), **{"store_schema": False} | options)
        table = sink.getvalue().to_pybytes()
    hash = xxhash.xxh3_128_hexdigest(table)
    (folder / f"tables/{hash}.parquet").write_bytes(table)
    set_manifest(folder, tables=manifest_of(folder)["tables"] | {name: hash})


def set_column(folder, name, column, value):
    """The same value in every row. ``...`` takes the column away."""
    table = table_of(folder, name)
    kind = table[column].type if value is None else None
    rest = table.drop_columns([column] * (column in table.column_names))
    cells = None if value is ... else pa.array([value] * len(table), kind)
    set_table(folder, name, rest if cells is None else rest.append_column(column, cells))
