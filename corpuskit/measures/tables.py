"""The tables of measures as files, and what they lack in words."""

from __future__ import annotations

import codecs
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from corpuskit.errors import UsageError, counted, listing
from corpuskit.files import replacing
from corpuskit.formats.table import csv_bytes
from corpuskit.parallel import in_threads

__all__ = ["write_table"]

_CELLS_AT_ONCE = 1 << 20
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
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with replacing(out, durable=False) as file:
            if out.suffix.lower() == ".csv":
                _write_csv(table, file)
            else:
                table.to_parquet(file, index=False)
    except OSError as error:
        raise UsageError(f"Cannot write {out}: {str(error.strerror).lower()}.") from error


def _write_csv(table: pd.DataFrame, file: BinaryIO) -> None:
    """In parts, as the text is several times the size of the table."""
    table = pd.DataFrame(table)  # Without attrs, which each slice would copy.
    texts = (one.dropna().unique() for _, one in table.items() if one.dtype.kind not in "fiub")
    marked = not all(str(text).isascii() for text in chain(table.columns, *texts))
    rows = max(1, _CELLS_AT_ONCE // max(1, table.shape[1]))

    def part(start: int) -> bytes:
        return csv_bytes(table.iloc[start : start + rows], continued=start > 0)

    parts = in_threads(part, range(0, max(1, len(table)), rows), threads=2, ahead=2)
    file.write(codecs.BOM_UTF8 * marked + next(parts).removeprefix(codecs.BOM_UTF8))
    file.writelines(parts)


def missing_in(table: pd.DataFrame) -> list[str]:
    """A phrase for each kind of gap."""
    phrases = [
        f"{counted(len(ids), 'utterance')} {_CAUSES[cause]} ({listing(ids, 3)})"
        for cause, ids in table.attrs["missing"].items()
    ]
    if count := table.attrs["missing_values"]:
        phrases.append(counted(count, "missing value"))
    return phrases
