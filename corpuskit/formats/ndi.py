"""NDI Wave's export: a time, and for each sensor an id, a status, a position and a quaternion."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from corpuskit.errors import FileError
from corpuskit.formats.header import TITLE_ROWS
from corpuskit.formats.number_rows import read_numbers
from corpuskit.formats.rows import Row, read_separated
from corpuskit.formats.source import (
    COPY_AGAIN,
    MOST_CHANNELS,
    refuse_many_channels,
    refuse_sparse,
    wrong_format,
)
from corpuskit.formats.sweep import QUATERNION, Sweep
from corpuskit.formats.timed import regular

_MOST_BYTES = 1 << 30
_ORDER = list(QUATERNION[:7])


def read_ndi(path: Path) -> Sweep:
    """A sensor is on the channel that its heading numbers."""
    file = read_separated(path, most_bytes=_MOST_BYTES)
    rows = file.rows()
    for _, cells in islice(rows, TITLE_ROWS):
        header = [cell.strip().lower() for cell in cells]
        if starts := [i - 5 for i, name in enumerate(header) if name == "q0" and i > 5]:
            break
    else:
        raise wrong_format(path, "an NDI Wave export")
    refuse_many_channels(path, len(starts))
    for start in starts:
        # Labs' own headings add a unit or a sensor: X[mm], Tx, tip_x.
        names = zip_longest(header[start + 2 : start + 9], _ORDER, fillvalue="")
        if not all(wanted in name for name, wanted in names):
            raise FileError(path, f"its columns from {start + 3} on are not {', '.join(_ORDER)}.")
    numbers = [re.search(r"\d{1,3}", header[start]) for start in starts]
    channels = [int(number[0]) for number in numbers if number]
    if len(set(channels)) < len(starts) or not 1 <= min(channels) <= max(channels) <= MOST_CHANNELS:
        channels = list(range(1, len(starts) + 1))
    time = next((i for i, name in enumerate(header) if "time" in name), 0)
    places = [time, *(start + i for start in starts for i in (*range(2, 9), 1))]
    if len(set(places)) < len(places):
        raise FileError(path, "it needs a column of times, and then nine columns for each sensor.")
    if (first := next(rows, None)) is None:
        raise FileError(path, "it has too few frames to show their rate.")
    table = read_numbers(file, first, places, _padded(path, chain([first], rows), starts[-1]))
    values = table[:, 1:].reshape(len(table), len(starts), len(QUATERNION))
    if channels != list(range(1, len(starts) + 1)):
        shape = (len(table), max(channels), len(QUATERNION))
        refuse_sparse(path, table.size, math.prod(shape), "its sensors' numbers are far apart")
        values, held = np.full(shape, np.nan), values
        values[:, np.array(channels) - 1] = held
    return regular(path, table[:, 0], values, QUATERNION, {})


def _padded(path: Path, rows: Iterable[Row], last: int) -> Iterator[Row]:
    """A spreadsheet leaves out the empty cells of the last sensor, but never its status."""
    for line, cells in rows:
        if len(cells) < last + 9 and len(cells) != last + 2:
            cause = f"line {line} has {len(cells)} of {last + 9} cells. {COPY_AGAIN}"
            raise FileError(path, cause)
        yield line, cells + [""] * 7
