"""NDI Wave's export: a time, and for each sensor an id, a status, a position and a quaternion."""

from __future__ import annotations

import re
from itertools import zip_longest
from pathlib import Path

import numpy as np

from corpuskit.errors import FileError
from corpuskit.formats.carstens import MOST_CHANNELS
from corpuskit.formats.carstens_text import numbers_of
from corpuskit.formats.rows import read_rows
from corpuskit.formats.source import COPY_AGAIN, wrong_format
from corpuskit.formats.sweep import QUATERNION, Sweep
from corpuskit.formats.timed import regular

_MOST_BYTES = 1 << 30
_ORDER = list(QUATERNION[:7])


def read_ndi(path: Path) -> Sweep:
    """A sensor is on the channel that its heading numbers."""
    rows = read_rows(path, most_bytes=_MOST_BYTES)
    for _, cells in rows:
        header = [cell.strip().lower() for cell in cells]
        if starts := [i - 5 for i, name in enumerate(header) if name == "q0" and i > 5]:
            break
    else:
        raise wrong_format(path, "an NDI Wave export")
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
    frames = []
    for line, cells in rows:
        # A spreadsheet leaves out the empty cells of the last sensor, but never its status.
        if len(cells) <= starts[-1] + 1 or starts[-1] + 2 < len(cells) <= places[-2]:
            cause = f"line {line} has {len(cells)} of {len(header)} cells. {COPY_AGAIN}"
            raise FileError(path, cause)
        cells = cells + [""] * (places[-2] + 1 - len(cells))
        frames.append(numbers_of(path, line, [cells[i] for i in places]))
    table = np.array(frames).reshape(len(frames), len(places))
    values = np.full((len(table), max(channels), len(QUATERNION)), np.nan)
    values[:, np.array(channels) - 1] = table[:, 1:].reshape(
        len(table), len(starts), len(QUATERNION)
    )
    return regular(path, table[:, 0], values, QUATERNION, {})
