"""Spans kept in a table: a row each, with a start and an end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from corpuskit.errors import FileError, listing
from corpuskit.formats.cells import decimal, plain
from corpuskit.formats.rows import Row
from corpuskit.formats.table import find_column, read_sheets

if TYPE_CHECKING:
    import pandas as pd

LABELS = ("label", "text", "annotation", "mark", "标签", "文本")

_UNITS = ("word", "syllable", "phone", "phoneme")
_ENDS = {
    "start": "start|begin|onset|tmin|xmin|from|开始|起点",
    "stop": "stop|end|offset|tmax|xmax|to|结束|终点",
}
_UNIT = r"(?:time|时间)?\W*+(ms|msec|毫秒|s|sec|seconds|秒|ss\.msec)?\W*"


def _end_of(heading: str) -> tuple[str, float] | None:
    """Which end a heading names, and its unit in seconds."""
    for end, words in _ENDS.items():
        if found := re.fullmatch(f"(?:{words}){_UNIT}", plain(heading)):
            return end, 0.001 if found[1] in ("ms", "msec", "毫秒") else 1.0
    return None


def read_span_table(path: Path) -> pd.DataFrame:
    """``start`` and ``stop`` in seconds, and the other columns as text."""
    sheets = read_sheets(path, is_key=lambda cell: bool(_end_of(cell)))
    sheet = max(sheets, key=lambda sheet: sheet.header.keyed)
    if not sheet.header.keyed and decimal(sheet.rows[0][1][0]) is not None:
        return _without_header(path, sheet.rows)
    table = sheet.table()
    ends = {found[0]: (one, found[1]) for one in reversed(table.columns) if (found := _end_of(one))}
    if len(ends) < 2:
        raise FileError(path, f"it needs a start and an end column. It has {listing(table, 12)}.")
    times = {end: unit * _times(path, table[heading]) for end, (heading, unit) in ends.items()}
    return table.drop(columns=[heading for heading, _ in ends.values()]).assign(**times)


def _without_header(path: Path, rows: list[Row]) -> pd.DataFrame:
    """Audacity's labels (start, end, label), or Carstens's tags (time, source, label)."""
    import pandas as pd

    spans = {
        line: (
            _seconds(path, line, cells[0]),
            _seconds(path, line, cells[len(cells) > 1 and decimal(cells[1]) is not None]),
            "".join(cells[2:][-1:]).strip(),
        )
        for line, cells in rows
        if cells[0] != "\\"  # Audacity's line for a label's frequencies
    }
    return pd.DataFrame.from_dict(spans, "index", columns=["start", "stop", "label"])


def _times(path: Path, cells: pd.Series) -> pd.Series:
    import pandas as pd

    if cells.str.fullmatch(r"[0-9]{1,9}(?:\.[0-9]+)?").all():
        return cells.astype("float64[pyarrow]").astype(float)
    return pd.Series([_seconds(path, *cell) for cell in cells.items()], cells.index, float)


def _seconds(path: Path, row: int, cell: str) -> float:
    """Of 83.5, 1:23.5 or 0:01:23,5."""
    total = 0.0
    for part in cell.split(":", 3):
        if (number := decimal(part)) is None or not 0 <= number < 1e9:
            raise FileError(path, f"in row {row}, {cell!r} is not a time.")
        total = 60 * total + number
    return total


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Without a tier column, each column of labels is a tier of its name."""
    table = read_span_table(path)
    labels = list(filter(None, (find_column(table, [name]) for name in (*LABELS, *_UNITS))))
    if not labels:
        raise FileError(path, f"it has no label column, only {listing(table, 12)}.")
    tier = find_column(table, ["tier"])
    for label in labels[:1] if tier else labels:
        tiers = table[tier].tolist() if tier else [label] * len(table)
        columns = (table[name].tolist() for name in ("start", "stop", label))
        yield from zip(tiers, *columns, strict=True)
