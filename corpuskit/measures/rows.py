"""Measured rows, and the tidy table that is made of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from corpuskit.measures.jobs import Measure


@dataclass(frozen=True)
class Rows:
    """What was measured, before metadata and settings are put beside it."""

    measure: Measure
    values: pd.DataFrame
    """The index says which span each row is of, in ascending order."""
    about: pd.DataFrame
    """A row for each span, as in ``status`` and ``settings``."""
    status: Sequence[str]
    settings: Sequence[Mapping[str, Any]]

    def table(self, **further: Any) -> pd.DataFrame:
        """``further`` are settings that were applied after measuring.

        ``attrs["missing"]`` lists the ids without values by cause: "absent", "excluded" or
        "unmeasurable". ``attrs["missing_values"]`` counts the NaNs among the measurements.
        """
        rows, spans = self.values, self.about.index
        if self.measure.one_row and len(empty := spans.difference(rows.index)):
            flags = dict.fromkeys(rows.select_dtypes(bool), "boolean")
            rows = pd.concat([rows.astype(flags), pd.DataFrame(index=empty)]).sort_index(
                kind="stable"
            )
        gaps = np.isnan(rows[list(self.measure.values)].to_numpy())
        owners = rows.index.to_numpy(np.intp)
        measured = np.bincount(owners[~gaps.all(axis=1)], minlength=len(spans)) > 0
        causes = [
            None if some else "unmeasurable" if status == "usable" else status
            for status, some in zip(self.status, measured, strict=True)
        ]
        shown = pd.DataFrame([_shown({**one, **further}) for one in self.settings])
        used = {name: one for name, one in shown.items() if name not in rows}
        if self.measure.one_row:
            used = {"missing": pd.Series(causes, dtype="str")} | used
        about = {
            f"utterance_{name}" if name in rows or name in used else name: one
            for name, one in self.about.items()
        }
        parts = [_repeated(about, owners), rows.reset_index(drop=True), _repeated(used, owners)]
        table = pd.concat(parts, axis=1)
        missing: dict[str, list[str]] = {}
        for id, cause in zip(about["id"].tolist() if about else ["signal"], causes, strict=True):
            if cause:
                missing.setdefault(cause, []).append(id)
        table.attrs = {
            "missing": dict(sorted(missing.items())),
            "missing_values": int(np.count_nonzero(gaps)),
        }
        return table


def stacked(measure: Measure, batches: Sequence[pa.RecordBatch | None]) -> pd.DataFrame:
    """Each span's rows, end to end. A column that one of them lacks is missing there."""
    given = [one for one in batches if one is not None]
    names = measure.columns or measure.values
    fullest = max(given, key=lambda one: (len(one), one.num_columns), default=pa.record_batch({}))
    schema = fullest.schema  # Its columns set the order.
    if not len(fullest) and len(schema) <= len(names):
        schema = pa.schema([])
    tables = [pa.Table.from_batches([], schema)]
    tables += (
        pa.Table.from_batches(alike)
        for _, alike in groupby(filter(len, given), attrgetter("schema"))
    )
    held = set(schema.names)
    tables.append(pa.table({name: np.zeros(0) for name in names if name not in held}))
    table = pa.concat_tables(tables, promote_options="permissive")
    rows = table.to_pandas(use_threads=False)
    for name, kind in zip(table.column_names, table.schema.types, strict=True):
        if kind == pa.bool_() and table[name].null_count:
            rows[name] = rows[name].astype("boolean")
    rows.index = np.repeat(np.arange(len(batches)), [len(one or ()) for one in batches])
    return rows


def _repeated(columns: Mapping[Any, pd.Series], owners: NDArray[np.intp]) -> pd.DataFrame:
    """From a value for each span to one for each row."""
    return pd.DataFrame({name: one.array.take(owners) for name, one in columns.items()}, copy=False)


def _shown(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that fit in a cell: single values, and lists of names."""
    shown = {}
    for name, value in settings.items():
        if isinstance(value, str | int | float):
            shown[name] = value
        elif isinstance(value, list | tuple) and value and isinstance(value[0], str):
            shown[name] = " ".join(value)
    return shown
