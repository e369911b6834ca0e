"""The text export of a Carstens sweep: seven columns a channel, with or without a header."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np

from corpuskit.errors import FileError
from corpuskit.formats.carstens import AG500_CHANNELS, AG500_RATE, AG501_RATE, columns_of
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
from corpuskit.formats.sweep import CARSTENS, Sweep

_HEADING = re.compile(rf"ch\s*(\d{{1,9}})[ _]*({'|'.join(CARSTENS)})", re.I | re.ASCII)
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d+)(e[-+]?\d+)?|-?nan", re.IGNORECASE)
_MOST_BYTES = 1 << 30


def read_text_export(path: Path, rate: float | None) -> Sweep:
    """Read an export. It holds no rate: 12 channels are taken as 200 Hz, any other count as 250."""
    file = read_separated(path, most_bytes=_MOST_BYTES, spaces=True)
    rows = file.rows()
    places: dict[int, int] = {}
    for line, cells in islice(rows, TITLE_ROWS):
        if headings := {
            i: m for i, cell in enumerate(cells) if (m := _HEADING.fullmatch(cell.strip()))
        }:
            places = {i: _place(path, heading) for i, heading in headings.items()}
        elif sum(bool(_NUMBER.fullmatch(cell.strip())) for cell in cells) >= len(CARSTENS):
            first = (line, cells)
            break
    else:
        raise wrong_format(path, "a Carstens text export", "No line holds a frame of numbers.")
    if not places:
        filled = [i for i, cell in enumerate(first[1]) if cell.strip()]
        places = {i: i - filled[0] for i in range(filled[0], filled[-1] + 1)}
        if len(places) % len(CARSTENS):
            raise FileError(
                path, f"line {first[0]} has {len(places)} numbers; each channel should have 7."
            )
    channels = max(places.values()) // len(CARSTENS) + 1
    refuse_many_channels(path, channels)
    whole = _whole(path, chain([first], rows), max(places) + 1)
    values = read_numbers(file, first, list(places), whole)
    if list(places.values()) != list(range(width := channels * len(CARSTENS))):
        refuse_sparse(path, values.size, len(values) * width, "its channels' numbers are far apart")
        values, held = np.zeros((len(values), width)), values
        values[:, list(places.values())] = held
    sweep = values.reshape(len(values), channels, -1)
    if channels == AG500_CHANNELS:
        return Sweep(sweep, rate or AG500_RATE, columns_of(sweep))
    return Sweep(sweep, rate or AG501_RATE, CARSTENS)


def _place(path: Path, heading: re.Match[str]) -> int:
    if not 1 <= int(heading[1]) <= MOST_CHANNELS:
        raise FileError(path, f"column {heading[0]} is not of a channel from 1 to {MOST_CHANNELS}.")
    return (int(heading[1]) - 1) * len(CARSTENS) + CARSTENS.index(heading[2].lower())


def _whole(path: Path, rows: Iterable[Row], width: int) -> Iterator[Row]:
    for line, cells in rows:
        if len(cells) < width:
            raise FileError(path, f"line {line} has {len(cells)} of {width} numbers. {COPY_AGAIN}")
        yield line, cells
