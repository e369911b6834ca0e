"""Text files whose rows are all numbers, as EMA exports are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.rows import Row, Separated

_THREADS_FROM_BYTES = 2 << 20


def read_numbers(
    file: Separated, first: Row, places: Sequence[int], rows: Iterable[Row]
) -> NDArray[np.float64]:
    """Some columns from the row ``first`` on, with decimal points or commas. Empty cells are NaN.

    A file that is not all of one width and spelling is read from ``rows``, which is ten times
    slower but can name the line of a fault.
    """
    line, cells = first
    data = _single_spaced(file.data) if file.separator == " " else file.data
    mark = "," if file.separator != "," and "," in "".join(cells) else "."
    with suppress(ValueError):
        width = max(len(cells), max(places) + 1)
        table = parsed(data, file.separator, width, places, skip=line - 1, mark=mark)
        # A row of empty cells is no frame, though one of NaN is.
        if not np.isnan(table[np.isnan(table[:, 0])]).all(axis=1).any():
            return table
    frames = (_numbers(file.path, line, [cells[i] for i in places]) for line, cells in rows)
    return np.fromiter(frames, np.dtype((np.float64, (len(places),))))


def parsed(
    data: bytes,
    separator: str,
    width: int,
    places: Sequence[int],
    *,
    skip: int = 0,
    mark: str = ".",
) -> NDArray[np.float64]:
    """Columns of rows that all have one width. Anything else is a ValueError."""
    import pyarrow as pa
    import pyarrow.csv

    names, threads = list(map(str, range(width))), len(data) > _THREADS_FROM_BYTES
    types = {names[i]: pa.float64() for i in places}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(use_threads=threads, skip_rows=skip, column_names=names),
        pyarrow.csv.ParseOptions(delimiter=separator),
        pyarrow.csv.ConvertOptions(
            column_types=types, include_columns=list(types), null_values=[""], decimal_point=mark
        ),
    )
    batches = filter(len, table.to_batches())
    return np.concatenate([one.to_tensor(null_to_nan=True).to_numpy() for one in batches])


def _single_spaced(data: bytes) -> bytes:
    """Without the spaces that only line columns up."""
    codes = np.frombuffer(data, np.uint8)
    padding = codes == ord(" ")
    padding[1:] &= codes[:-1] <= ord(" ")
    return codes[~padding].tobytes() if padding.any() else data


def _numbers(path: Path, line: int, cells: list[str]) -> list[float]:
    numbers = []
    for cell in cells:
        try:
            numbers.append(float(cell.strip().replace(",", ".").replace("\u2212", "-") or "nan"))
        except ValueError:
            raise FileError(path, f"line {line} has {cell!r}, which is not a number.") from None
    return numbers
