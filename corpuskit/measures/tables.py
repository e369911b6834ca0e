"""The tables of measures as files, and what they lack in words."""

from __future__ import annotations

import io
from pathlib import Path

import pandas as pd

from corpuskit.errors import UsageError, counted, listing
from corpuskit.files import replacing
from corpuskit.formats.table import csv_bytes

__all__ = ["write_table"]

_CAUSES = {
    "absent": "without the stream",
    "excluded": "excluded by screening",
    "unmeasurable": "with nothing to measure",
}


def check_table_target(out: Path, *, overwrite: bool) -> None:
    """Before the work starts."""
    if out.is_dir() or out.suffix.lower() not in (".csv", ".parquet"):
        raise UsageError(f"{out}: the table is one file, whose name ends in .csv or .parquet.")
    if out.exists() and not overwrite:
        raise UsageError(f"{out} exists. Choose another name, or add --overwrite.")


def write_table(table: pd.DataFrame, out: Path) -> None:
    data = io.BytesIO()
    if out.suffix.lower() == ".csv":
        data.write(csv_bytes(table))
    else:
        table.to_parquet(data, index=False)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, durable=False) as file:
            file.write(data.getbuffer())
    except OSError as error:
        raise UsageError(f"Cannot write {out}: {str(error.strerror).lower()}.") from error


def missing_in(table: pd.DataFrame) -> list[str]:
    """A phrase for each kind of gap."""
    phrases = [
        f"{counted(len(ids), 'utterance')} {_CAUSES[cause]} ({listing(ids, 3)})"
        for cause, ids in table.attrs["missing"].items()
    ]
    if count := table.attrs["missing_values"]:
        phrases.append(counted(count, "missing value"))
    return phrases
