"""Measured rows, and the tidy table that is made of them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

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
        gaps = rows[list(self.measure.values)].isna().to_numpy()
        owners = rows.index.to_numpy(np.intp)
        measured = np.bincount(owners[~gaps.all(axis=1)], minlength=len(spans)) > 0
        causes = (
            pd.Series(self.status, dtype="str").replace("usable", "unmeasurable").mask(measured)
        )
        used = pd.DataFrame([_shown({**one, **further}) for one in self.settings], index=spans)
        used = used.drop(columns=rows.columns, errors="ignore")
        if self.measure.one_row:
            used.insert(0, "missing", causes)
        taken = self.about.columns.intersection([*rows, *used])
        about = self.about.rename(columns={name: f"utterance_{name}" for name in taken})
        parts = [about.take(owners), rows, used.take(owners)]
        table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
        ids = about.get("id", pd.Series(["signal"]))
        table.attrs = {
            "missing": {cause: some.tolist() for cause, some in ids.groupby(causes)},
            "missing_values": int(gaps.sum()),
        }
        return table


def stacked(measure: Measure, batches: Sequence[pa.RecordBatch | None]) -> pd.DataFrame:
    """Each span's rows, end to end. A column that one of them lacks is missing there."""
    given = [one for one in batches if one is not None]
    blank = pa.record_batch({name: np.zeros(0) for name in measure.columns or measure.values})
    first = max(
        [blank, *given], key=lambda one: (len(one), one.num_columns)
    )  # Its columns set the order.
    tables = [pa.Table.from_batches([one]) for one in (first[:0], *filter(len, given), blank)]
    rows = pa.concat_tables(tables, promote_options="permissive").to_pandas()
    rows = rows.astype({name: "boolean" for name in rows if rows[name].dtype == object})
    return rows.set_axis(np.repeat(np.arange(len(batches)), [len(one or ()) for one in batches]))


def _shown(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Those that fit in a cell: single values, and lists of names."""
    shown = {}
    for name, value in settings.items():
        if isinstance(value, str | int | float):
            shown[name] = value
        elif isinstance(value, list | tuple) and value and isinstance(value[0], str):
            shown[name] = " ".join(value)
    return shown
