"""Refuse tables that corpuskit cannot have written. A stranger's hashes vouch for nothing."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpuskit.errors import StoreError

_MOST_VALUES = 300_000_000
_MOST_BYTES = 8 << 30
_TYPES: dict[str, Callable[[pa.DataType], bool]] = {
    "str": lambda kind: pa.types.is_string(kind) or pa.types.is_large_string(kind),
    "int64": pa.types.is_int64,
    "float64": lambda kind: pa.types.is_float64(kind) or pa.types.is_int64(kind),
    "boolean": pa.types.is_boolean,
}
# The columns that every row fills. Any other may be empty, or newer than the table.
_FILLED = {
    "utterances": "id sitting duration",
    "streams": "utterance stream recording root source start stop channel drift",
    "recordings": "recording shard array dtype columns header byte frames channels rate",
    "videos": "recording path size frame_count width height frame_rate",
    "sittings": "sitting layout required sensors",
    "findings": "utterance stream check severity message comparative",
    "sources": "root sheets",
    "leftovers": "root source cause unreadable",
    "overrides": "utterance stream action reason recordings",
    "ratings": "utterance",
    "tiers": "utterance",
    "splits": "name by part utterance fold",
    "preparations": "sitting settings",
    "verdicts": "utterance stream check severity message",
    "earlier_takes": "speaker utterance recording",
    "withdrawals": "speaker start stop",
    "label": "key value",
    "speaker": "key value",
}
_ORDERED = {"utterances": ("id", "less"), "streams": ("utterance", "less_equal")}
_UNIQUE = {"sittings": "sitting", "label": "key", "speaker": "key"}
_LONGEST_S = 1e8
_RANGES: dict[str, dict[str, tuple[float, float]]] = {
    "utterances": {"duration": (0, _LONGEST_S)},
    "streams": {
        **dict.fromkeys(("start", "stop"), (0, 1 << 40)),
        "channel": (1, 1 << 16),
        "offset": (-_LONGEST_S, _LONGEST_S),
        "drift": (-0.5, 1),
    },
    "recordings": {
        "byte": (0, 1 << 50),
        "frames": (1, 1 << 40),
        "channels": (1, 1 << 16),
        "rate": (1, 1e7),
    },
    "videos": {"frame_count": (0, 1 << 32), "frame_rate": (1e-10, 1e10)},
    "overrides": {"offset": (-_LONGEST_S, _LONGEST_S)},
}


def _is_sensor_map(value: object) -> bool:
    return isinstance(value, dict) and all(type(n) is int and 0 < n < 65536 for n in value.values())


def _is_header(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(one, str) for one in value.values())


def _is_names(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)


_JSON: dict[str, dict[str, Callable[[object], bool]]] = {
    "sittings": {"sensors": _is_sensor_map, "named_sensors": _is_sensor_map},
    "sources": {"sheets": _is_names},
    "recordings": {"header": _is_header},
}
_PATTERNS = {
    "streams": {"stream": "audio|egg|ema|video"},
    "recordings": {"columns": "|x y z( .+)?"},
}


def sound_table(path: Path, name: str, data: bytes, types: Mapping[str, str]) -> pa.Table:
    """Decode a table, whose own columns have the pandas ``types``."""
    try:
        file = pq.ParquetFile(pa.BufferReader(data))
        if not (fault := _fault_in_outline(file.metadata)):
            table = file.read(use_threads=False)
            fault = fault_in(name, table, types)
    except (pa.ArrowException, OSError, ValueError, RecursionError) as error:
        fault = f"it cannot be decoded ({str(error).strip()})"
    if fault:
        raise StoreError(f"{path}, the {name} table, is not as corpuskit writes it: {fault}.")
    return table


def _fault_in_outline(about: pq.FileMetaData) -> str:
    groups = [about.row_group(i) for i in range(about.num_row_groups)]
    values = sum(group.num_rows for group in groups) * about.num_columns
    if about.metadata:  # Which would tell pandas and Arrow what objects to build.
        return "it has metadata"
    return _fault_in_size(values, sum(group.total_byte_size for group in groups))


def _fault_in_size(values: int, size: int) -> str:
    over = values > _MOST_VALUES or size > _MOST_BYTES
    return f"it has over {_MOST_VALUES:,} values or {_MOST_BYTES >> 30} GiB" * over


def fault_in(name: str, table: pa.Table, types: Mapping[str, str]) -> str:
    """The first thing that is wrong with a table, if any. The writer asks too."""
    size = _fault_in_size(table.num_rows * table.num_columns, table.nbytes)
    return size or next(_faults(name.partition(":")[0], table, types), "")


def _faults(kind: str, table: pa.Table, types: Mapping[str, str]) -> Iterator[str]:
    """Each check relies on those before it."""
    names = table.column_names
    if len(set(names)) < len(names):
        yield "two columns have one name"
    for field in table.schema:
        wanted = types.get(field.name, "str" if kind in _FILLED else None)
        if field.name == "value" and not types:
            wanted = None  # A label has the type that it was given.
        if wanted and not _TYPES[wanted](field.type) and field.type != pa.null() and len(table):
            yield f"its column {field.name} holds {field.type}"
    for name in _FILLED.get(kind, "").split():
        if name not in names or table[name].null_count:
            yield f"its column {name} is missing, or has gaps"
    if kind == "label" and "recording" not in names:
        yield "its column recording is missing"
    if not len(table):
        return
    for name, (low, high) in _RANGES.get(kind, {}).items():
        ends = pc.min_max(table[name]).as_py().values() if name in names else ()
        yield from (
            f"it has the {name} {x}" for x in ends if x is not None and not low <= x <= high
        )
    for key, relation in [_ORDERED[kind]] if kind in _ORDERED else ():
        if not _in_order(table[key], relation):
            yield f"its rows are not in the order of their {key}"
    if (own := _UNIQUE.get(kind)) and pc.count_distinct(table[own]).as_py() < len(table):
        yield f"two rows have one {own}"
    for name, form in _PATTERNS.get(kind, {}).items():
        texts = table[name].unique().to_pylist()
        yield from (f"it has the {name} {t[:80]!r}" for t in texts if not re.fullmatch(form, t))
    for stream in table["stream"].unique() if kind == "streams" else ():
        if not _in_order(table["utterance"].filter(pc.equal(table["stream"], stream)), "less"):
            yield f"an utterance has its {stream} twice"
    for name, fits in _JSON.get(kind, {}).items():
        texts = table[name].drop_null().unique().to_pylist() if name in names else ()
        yield from (f"it has the {name} {t[:80]!r}" for t in texts if not fits(json.loads(t)))


def _in_order(values: pa.ChunkedArray, relation: str) -> bool:
    return bool(pc.all(pc.call_function(relation, [values[:-1], values[1:]]), min_count=0).as_py())
