"""STEM-E2VA's MATLAB files: one matrix of frames by sensors x (x, y, z, phi, theta, rms)."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np

from corpuskit.errors import FileError, listing
from corpuskit.formats.sweep import CARSTENS, STEM_SENSORS, Sweep

_COLUMNS = CARSTENS[:6]
_RATE = 250.0


def stem_sweep(path: Path, variables: dict[str, Any], rate: float | None) -> Sweep:
    """The file's one matrix. The file holds no rate: it is 250 Hz unless given."""
    matrices = [value for value in variables.values() if _is_sweep(value)]
    if len(matrices) != 1:
        held = listing(f"{name} {np.shape(value)}" for name, value in variables.items())
        raise FileError(
            path,
            f"expected one matrix of frames x {6 * len(STEM_SENSORS)} numbers, or an MVIEW struct, "
            f"but it holds: {held}.",
        )
    matrix = matrices[0]
    values = np.ascontiguousarray(matrix, np.result_type(matrix.dtype, np.float32))
    header = {"channel_names": " ".join(STEM_SENSORS)}
    return Sweep(
        values.reshape(len(values), len(STEM_SENSORS), -1), rate or _RATE, _COLUMNS, header
    )


def _is_sweep(value: Any) -> bool:
    numbers = isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size > 0
    return numbers and value.shape[1:] == (len(STEM_SENSORS) * len(_COLUMNS),)
