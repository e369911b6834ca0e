"""Measured rows, and the tidy table that is made of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from corpuskit.measures.jobs import Measure
from corpuskit.measures.results import Part

_NOTHING = (pa.record_batch({}), 0, 0)


@dataclass(frozen=True)
class Rows:
    """What was measured, before metadata and settings are put beside it."""

    measure: Measure
    values: pd.DataFrame
    """The index says which span each row is of, in ascending order."""
    about: pd.DataFrame
    """A row for each span, as in ``status``."""
    status: Sequence[str]
    settings: Mapping[str, Any]
    own: Mapping[str, Sequence[Any]]
    """The settings that differ by span, which take the place of those in ``settings``."""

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
        cells = {name: [_shown(one)] * len(spans) for name, one in self.settings.items()}
        cells |= {name: list(map(_shown, values)) for name, values in self.own.items()}
        cells |= {name: [_shown(one)] * len(spans) for name, one in further.items()}
        used = {
            name: pd.Series(values)
            for name, values in cells.items()
            if name not in rows and any(one is not np.nan for one in values)
        }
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


def stacked(measure: Measure, parts: Sequence[Part | None]) -> pd.DataFrame:
    """Each span's rows, end to end. A column that one of them lacks is missing there."""
    given = [one for one in parts if one]
    names = measure.columns or measure.values
    fullest, first, last = max(
        given, key=lambda one: (one[2] - one[1], one[0].num_columns), default=_NOTHING
    )
    schema = fullest.schema  # Its columns set the order.
    if first == last and len(schema) <= len(names):
        schema = pa.schema([])
    tables = [pa.Table.from_batches([], schema)]
    tables += (pa.Table.from_batches([batch[start:stop]]) for batch, start, stop in _joined(given))
    held = set(schema.names)
    tables.append(pa.table({name: np.zeros(0) for name in names if name not in held}))
    table = pa.concat_tables(tables, promote_options="permissive")
    rows = table.to_pandas(use_threads=False)
    for name, kind in zip(table.column_names, table.schema.types, strict=True):
        if kind == pa.bool_() and table[name].null_count:
            rows[name] = rows[name].astype("boolean")
    rows.index = np.repeat(np.arange(len(parts)), [one[2] - one[1] if one else 0 for one in parts])
    return rows


def _joined(parts: Sequence[Part]) -> list[Part]:
    """Those with rows, and neighbours as one: a slice takes time for each of its columns."""
    joined: list[Part] = []
    for batch, start, stop in parts:
        if joined and joined[-1][0] is batch and joined[-1][2] == start:
            joined[-1] = (batch, joined[-1][1], stop)
        elif start < stop:
            joined.append((batch, start, stop))
    return joined


def _repeated(columns: Mapping[Any, pd.Series], owners: NDArray[np.intp]) -> pd.DataFrame:
    """From a value for each span to one for each row."""
    return pd.DataFrame({name: one.array.take(owners) for name, one in columns.items()}, copy=False)


def _shown(setting: Any) -> Any:
    """NaN unless it fits in a cell, as single values and lists of names do."""
    if isinstance(setting, str | int | float):
        return setting
    if isinstance(setting, list | tuple) and setting and isinstance(setting[0], str):
        return " ".join(setting)
    return np.nan
