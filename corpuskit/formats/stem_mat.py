"""STEM-E2VA's MATLAB files: one matrix of frames by sensors x (x, y, z, phi, theta, rms)."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from corpuskit.errors import FileError, listing
from corpuskit.formats.matlab import Array
from corpuskit.formats.sweep import CARSTENS, STEM_SENSORS, Sweep

_COLUMNS = CARSTENS[:6]
_WIDTH = len(STEM_SENSORS) * len(_COLUMNS)
_RATE = 250.0


def stem_sweep(path: Path, variables: list[Array], rate: float | None) -> Sweep:
    """The file's one matrix. The file holds no rate: it is 250 Hz unless given."""
    wide = (one.matrix() for one in variables if one.shape[1:] == (_WIDTH,))
    matrices = [matrix for matrix in wide if matrix is not None]
    if len(matrices) != 1:
        held = listing(f"{one.name} {one.shape}" for one in variables)
        raise FileError(
            path,
            f"expected one matrix of frames x {_WIDTH} numbers, or an MVIEW struct, "
            f"but it holds: {held}.",
        )
    matrix = matrices[0]
    values = np.ascontiguousarray(matrix, np.result_type(matrix.dtype, np.float32))
    header = {"channel_names": " ".join(STEM_SENSORS)}
    return Sweep(
        values.reshape(len(values), len(STEM_SENSORS), -1), rate or _RATE, _COLUMNS, header
    )
