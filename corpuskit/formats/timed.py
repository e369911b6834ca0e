"""EMA whose frames each carry a time, put on a regular grid."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.source import refuse_oversized
from corpuskit.formats.sweep import Sweep

_MOST_BYTES = 2 << 30
_MOST_DRIFT = 0.002


def regular(
    path: Path,
    times: NDArray[Any],
    values: NDArray[Any],
    columns: tuple[str, ...],
    header: Mapping[str, str],
    rate: float | None = None,
) -> Sweep:
    """Skipped frames become NaN. ``rate`` serves only a file of one frame."""
    steps = np.diff(times.astype(np.float64))
    if len(wrong := np.flatnonzero(~(steps > 0) | ~np.isfinite(steps))):
        raise FileError(path, f"its time does not advance after frame {wrong[0] + 1}.")
    if not len(times) or not abs(times[0]) < 1e6 or not (len(steps) or rate):
        raise FileError(path, "it has too few frames to show their rate.")
    places, drift = np.zeros(1), 0.0
    if len(steps):
        # Times are rounded, so the median step is refined by the mean of those like it.
        usual = np.sort(steps)[len(steps) // 2]
        usual = steps[np.abs(steps / usual - 1) < 0.5].mean()
        places = np.r_[0, np.maximum(np.rint(steps / usual), 1).cumsum()]
        length = float(times[-1] - times[0])
        rate = places[-1] / length
        # The times are the sound card's, against which the tracker's 100 Hz is a little off.
        if round(rate) and abs(rate / round(rate) - 1) < _MOST_DRIFT:
            drift = rate / round(rate) - 1 if abs(rate / round(rate) - 1) * length > 1e-4 else 0
            rate = round(rate)
    if not rate or not 1 <= rate <= 100_000:
        raise FileError(path, f"its times give {rate:g} frames a second. Are they in seconds?")
    refuse_oversized(path, int(places[-1] + 1) * values[0].nbytes, _MOST_BYTES)
    grid = np.full((int(places[-1]) + 1, *values.shape[1:]), np.nan, values.dtype)
    grid[places.astype(np.intp)] = values
    clock = {"start_time": f"{times[0]:.7g}", "drift": f"{drift:.6g}"}
    return Sweep(grid, float(rate), columns, {**header, **clock})
