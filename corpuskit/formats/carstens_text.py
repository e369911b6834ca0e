"""The text export of a Carstens sweep: seven columns a channel, with or without a header."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

from corpuskit.errors import FileError
from corpuskit.formats.carstens import (
    AG500_CHANNELS,
    AG500_RATE,
    AG501_RATE,
    MOST_CHANNELS,
    columns_of,
)
from corpuskit.formats.rows import read_rows
from corpuskit.formats.source import COPY_AGAIN, wrong_format
from corpuskit.formats.sweep import CARSTENS, Sweep

_HEADING = re.compile(rf"ch\s*(\d+)[ _]*({'|'.join(CARSTENS)})", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|-?nan", re.IGNORECASE)
_MOST_BYTES = 1 << 30


def read_text_export(path: Path, rate: float | None) -> Sweep:
    """Read an export. It holds no rate: 12 channels are taken as 200 Hz, any other count as 250."""
    rows = read_rows(path, most_bytes=_MOST_BYTES, spaces=True)
    places: dict[int, int] = {}
    for line, cells in rows:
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
    frames = [_frame(path, *row, places) for row in (first, *rows)]
    values = np.zeros((len(frames), channels * len(CARSTENS)))
    values[:, list(places.values())] = frames
    sweep = values.reshape(len(frames), channels, -1)
    if channels == AG500_CHANNELS:
        return Sweep(sweep, rate or AG500_RATE, columns_of(sweep))
    return Sweep(sweep, rate or AG501_RATE, CARSTENS)


def _place(path: Path, heading: re.Match[str]) -> int:
    if not 1 <= int(heading[1]) <= MOST_CHANNELS:
        raise FileError(path, f"column {heading[0]} is not of a channel from 1 to {MOST_CHANNELS}.")
    return (int(heading[1]) - 1) * len(CARSTENS) + CARSTENS.index(heading[2].lower())


def _frame(path: Path, line: int, cells: list[str], places: dict[int, int]) -> np.ndarray:
    if len(cells) <= next(reversed(places)):
        raise FileError(
            path, f"line {line} has {len(cells)} of {len(places)} numbers. {COPY_AGAIN}"
        )
    picked = cells if len(cells) == len(places) else [cells[i] for i in places]
    return numbers_of(path, line, picked)


def numbers_of(path: Path, line: int, cells: list[str]) -> np.ndarray:
    """With decimal points or commas. An empty cell is NaN."""
    try:
        return np.array(cells, dtype=np.float64)
    except ValueError:
        pass
    try:
        return np.array([cell.strip().replace(",", ".") or "nan" for cell in cells], np.float64)
    except ValueError as error:
        raise FileError(path, f"line {line}: {error}.") from error
