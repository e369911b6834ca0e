"""EMA whose frames each carry a time, put on a regular grid."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.source import refuse_oversized, refuse_sparse
from corpuskit.formats.sweep import Sweep

_MOST_BYTES = 2 << 30
_LATEST_S, _SHORTEST_STEP_S = 1_000_000, 1e-9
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
    if len(wrong := np.flatnonzero(~(np.abs(times) < _LATEST_S))):
        raise FileError(
            path,
            f"frame {wrong[0] + 1} has the time {times[wrong[0]]}, which is no number of seconds "
            f"or over the limit of {_LATEST_S:,}.",
        )
    steps = np.diff(times.astype(np.float64))
    if len(wrong := np.flatnonzero(steps < _SHORTEST_STEP_S)):
        raise FileError(path, f"its time does not advance after frame {wrong[0] + 1}.")
    if not (len(steps) or rate):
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
    if (frames := int(places[-1]) + 1) > len(values):
        jump = f"its time jumps by {steps.max():g} s after frame {steps.argmax() + 1}"
        refuse_sparse(path, values.size, frames * values[0].size, jump)
        refuse_oversized(path, frames * values[0].nbytes, _MOST_BYTES)
        values, held = np.full((frames, *values.shape[1:]), np.nan, values.dtype), values
        values[places.astype(np.intp)] = held
    clock = {"start_time": f"{times[0]:.7g}", "drift": f"{drift:.6g}"}
    return Sweep(np.ascontiguousarray(values), float(rate), columns, {**header, **clock})
