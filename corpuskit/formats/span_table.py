"""Spans kept in a table: a row each, with a start and an end."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import dropwhile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from corpuskit.errors import FileError, listing
from corpuskit.formats.cells import decimal, plain
from corpuskit.formats.rows import Row
from corpuskit.formats.table import find_column, read_sheets

if TYPE_CHECKING:
    import pandas as pd

LABELS = ("label", "text", "annotation", "mark", "标签", "文本")

_UNITS = ("word", "syllable", "phone", "phoneme")
_HEADING = re.compile(
    r"(?:(?P<start>start|begin|onset|tmin|xmin|from|开始|起点)"
    r"|stop|end|offset|tmax|xmax|to|结束|终点)"
    r"(?:time|时间)?\W*+(?P<unit>ms|msec|毫秒|s|sec|seconds|秒|ss\.msec)?\W*"
)
_PLAIN_SECONDS = re.compile(r"[0-9]{1,9}(?:\.[0-9]+)?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_BOTH_MARKS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}(?:\1[0-9]{3})?(?!\1)[.,][0-9]+")

Columns = dict[str, list[Any]]


def _end_of(heading: str) -> tuple[str, float] | None:
    """Which end a heading names, and its unit in seconds."""
    if heading[:1].isdigit() or not (found := _HEADING.fullmatch(plain(heading))):
        return None
    unit = 0.001 if found["unit"] in ("ms", "msec", "毫秒") else 1.0
    return "start" if found["start"] else "stop", unit


def read_span_table(path: Path) -> pd.DataFrame:
    """``start`` and ``stop`` in seconds, and the other columns as text."""
    import pandas as pd

    lines, columns = _read(path)
    types = dict.fromkeys(columns, "str") | {"start": "float64", "stop": "float64"}
    return pd.DataFrame(columns, lines).astype(types)


def _read(path: Path) -> tuple[list[int], Columns]:
    sheets = read_sheets(path, is_key=lambda cell: bool(_end_of(cell)))
    sheet = max(sheets, key=lambda sheet: sheet.header.keyed)
    if decimal(sheet.rows[sheet.header.last][1][0]) is not None:
        untitled = dropwhile(lambda row: decimal(row[1][0]) is None, sheet.rows)
        return _without_header(path, list(untitled))
    lines, table = sheet.cells()
    ends = {found[0]: (one, found[1]) for one in reversed(table) if (found := _end_of(one))}
    if len(ends) < 2:
        raise FileError(path, f"it needs a start and an end column. It has {listing(table, 12)}.")
    for heading in (heading for heading, unit in ends.values() if unit < 1):
        commas = [cell for cell in table[heading] if "," in cell]
        if commas and all(map(_THOUSANDS.fullmatch, commas)):
            raise FileError(
                path,
                f"{heading} has {commas[0]}, where the comma could be for decimals or thousands. "
                "Write the column with decimal points and no commas.",
            )
    times = {
        end: [unit * time for time in _times(path, lines, table.pop(heading))]
        for end, (heading, unit) in ends.items()
    }
    return lines, {**table, **times}


def _without_header(path: Path, rows: list[Row]) -> tuple[list[int], Columns]:
    """Audacity's labels (start, end, label), or Carstens's tags (time, source, label)."""
    rows = [row for row in rows if row[1][0] != "\\"]  # Audacity's line for a label's frequencies
    lines = [line for line, _ in rows]
    stops = [cells[len(cells) > 1 and decimal(cells[1]) is not None] for _, cells in rows]
    return lines, {
        "start": _times(path, lines, [cells[0] for _, cells in rows]),
        "stop": _times(path, lines, stops),
        "label": [next(filter(str.strip, cells[:1:-1]), "").strip() for _, cells in rows],
    }


def _times(path: Path, lines: list[int], cells: list[str]) -> list[float]:
    if all(map(_PLAIN_SECONDS.fullmatch, cells)):
        return list(map(float, cells))
    return [_seconds(path, line, cell) for line, cell in zip(lines, cells, strict=True)]


def _seconds(path: Path, row: int, cell: str) -> float:
    """Of 83.5, 1,083.5, 1:23.5 or 0:01:23,5."""
    total, grouped = 0.0, _BOTH_MARKS.fullmatch(cell)
    for part in (cell.replace(grouped[1], "") if grouped else cell).split(":", 3):
        if (number := decimal(part)) is None or not 0 <= number < 1e9:
            raise FileError(path, f"in row {row}, {cell!r} is not a time.")
        total = 60 * total + number
    return total


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """Without a tier column, each column of labels is a tier of its name."""
    lines, table = _read(path)
    labels = list(filter(None, (find_column(table, [name]) for name in (*LABELS, *_UNITS))))
    if not labels:
        raise FileError(path, f"it has no label column, only {listing(table, 12)}.")
    tier = find_column(table, ["tier"])
    for label in labels[:1] if tier else labels:
        tiers = table[tier] if tier else [label] * len(lines)
        yield from zip(tiers, table["start"], table["stop"], table[label], strict=True)
