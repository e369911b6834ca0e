"""A sitting's view of its raw EMA: gaps filled, head held still, bite plane level, smoothed."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from corpuskit.errors import StoreError, listing
from corpuskit.formats.sweep import PREPARED, Sweep, angles_of
from corpuskit.signals.rigid import Floats, fitted_motion
from corpuskit.signals.smoothing import filled, lowpassed

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ("x", "y", "z", "phi", "theta", "rms")
# How far along its coil's axis the second point of a reference sensor is put.
_LEVER_MM = 30.0
_STILL_FRAMES = 1000


@dataclass(frozen=True)
class Preparation:
    """Settings, and what was measured once for the sitting. The samples are never changed."""

    fill_s: float = 0.0
    lowpass_hz: float | None = None
    reference: list[int] = field(default_factory=list)
    """The channels on the head."""
    reference_lowpass_hz: float | None = None
    template: list[list[float]] = field(default_factory=list)
    """Where ``reference_points`` are held."""
    bite: str | None = None
    rotation: list[list[float]] = field(default_factory=lambda: np.eye(3).tolist())
    shift: list[float] = field(default_factory=lambda: [0.0] * 3)
    palate: str | None = None
    outline: list[list[float]] = field(default_factory=list)
    """The palate's x, y and z."""

    def encode(self) -> str:
        return json.dumps(asdict(self))

    @property
    def places(self) -> Floats:
        """Where the reference sensors are in the prepared view."""
        sensors = np.array(self.template).reshape(-1, 3)[: len(self.reference)]
        return np.asarray(sensors @ np.array(self.rotation).T + self.shift)

    def steps(self) -> str:
        """In words."""
        steps = [
            self.fill_s and f"gaps up to {self.fill_s * 1e3:g} ms filled",
            self.reference and f"head held by channels {listing(self.reference, 8)}",
            self.bite and "levelled by a bite plate",
            self.lowpass_hz and f"low-passed at {self.lowpass_hz:g} Hz",
            self.palate and "palate traced",
        ]
        return "; ".join(str(step) for step in steps if step) or "lost frames marked"

    def part(self, read: Callable[[range], Sweep], span: range, frames: int, rate: float) -> Sweep:
        """Prepare a span of a recording, reading enough around it for filters to settle."""
        cutoffs = [hz for hz in (self.lowpass_hz, self.reference_lowpass_hz) if hz]
        margin = math.ceil(rate * (2 * self.fill_s + sum(10 / hz for hz in cutoffs))) + 3
        first = max(0, span.start - margin)
        wider = read(range(first, min(frames, span.stop + margin)))
        still = None
        if self.reference and "head" in wider.done:
            still = mean_of(
                reference_points(read(range(min(frames, _STILL_FRAMES))), self.reference)
            )
        whole = self._applied(wider, still)
        return replace(whole, values=whole.values[span.start - first : span.stop - first])

    def unsmoothed(self) -> Preparation:
        """For screening, where a filter would hide a loose coil's jumps."""
        return replace(self, lowpass_hz=None)

    def _applied(self, sweep: Sweep, still: Floats | None) -> Sweep:
        """Lost frames come out as NaN. Steps that the file has been through are not repeated."""
        position, direction = _tracks(sweep)
        most_frames = math.floor(self.fill_s * sweep.rate + 1e-6)
        rotation, shift = np.array(self.rotation)[None], np.array(self.shift)[None]
        if self.reference:
            turn, move = self._head(sweep, still, most_frames)
            rotation, shift = rotation @ turn, shift + move @ rotation[0].T
        position, direction = position @ rotation.mT + shift[:, None], direction @ rotation.mT
        smooth = self.lowpass_hz if "filter" not in sweep.done else None
        for channel in np.flatnonzero(~np.isnan(position[..., 0]).all(axis=0)):
            for values in (position, direction):
                values[:, channel] = _tidied(values[:, channel], sweep.rate, most_frames, smooth)
        columns = [position, angles_of(direction), sweep.column("rms")[..., None]]
        done = sweep.done | {"head"} if self.reference else sweep.done
        done |= {"filter"} if smooth else set()
        header = {**sweep.header, PREPARED: " ".join(sorted(done)) or "none"}
        return Sweep(np.concatenate(columns, axis=2), sweep.rate, _COLUMNS, header)

    def _head(self, sweep: Sweep, still: Floats | None, most_frames: int) -> tuple[Floats, Floats]:
        if still is not None:
            # The head is still already, but maybe not where the sitting's other sweeps have it.
            return fitted_motion(still[None], np.array(self.template))
        points = reference_points(sweep, self.reference)
        for track in points.transpose(1, 0, 2):
            track[:] = _tidied(track, sweep.rate, most_frames, self.reference_lowpass_hz)
        return fitted_motion(points, np.array(self.template))


def _tracks(sweep: Sweep) -> tuple[Floats, Floats]:
    held = sweep.held()[..., None]
    position = np.where(held, sweep.values[..., :3], np.nan).astype(np.float64)
    with np.errstate(invalid="ignore"):
        return position, np.where(held, sweep.directions(), np.nan)


def _tidied(track: Floats, rate: float, most_frames: int, cutoff_hz: float | None) -> Floats:
    track = filled(track, most_frames)
    return lowpassed(track, rate, cutoff_hz) if cutoff_hz and cutoff_hz < rate / 2 else track


def reference_points(sweep: Sweep, channels: Sequence[int]) -> Floats:
    """(frame, point, 3). Two sensors do not fix a head, so their coils' axes add a point each."""
    position, direction = _tracks(sweep.only(list(channels)))
    if len(channels) > 2:
        return position
    return np.concatenate([position, position + _LEVER_MM * direction], axis=1)


def mean_of(frames: Floats) -> Floats:
    """Over the first axis, without NaN; NaN where there is nothing else."""
    count = (~np.isnan(frames)).sum(axis=0)
    return np.asarray(np.nansum(frames, axis=0) / np.where(count, count, np.nan))


def preparations_of(table: pd.DataFrame) -> dict[str, Preparation]:
    """From the stored table, by sitting."""
    rows = table.itertuples()
    try:
        return {row.sitting: _checked(Preparation(**json.loads(row.settings))) for row in rows}
    except (TypeError, ValueError) as error:
        raise StoreError(f"The corpus's EMA preparation cannot be read: {error}") from error


def _checked(one: Preparation) -> Preparation:
    """A stranger's JSON can hold anything."""
    cutoffs = [hz for hz in (one.lowpass_hz, one.reference_lowpass_hz) if hz is not None]
    points = np.array([*one.rotation, one.shift, *one.template, *one.outline], float)
    count = len(one.reference) * (2 if len(one.reference) == 2 else 1)
    if (
        not (0 <= one.fill_s <= 60 and all(0.01 <= hz < 1e6 for hz in cutoffs))
        or (len(one.rotation), points.shape[1:], len(one.template)) != (3, (3,), count)
        or not all(type(channel) is int and channel > 0 for channel in one.reference)
    ):
        raise ValueError("its numbers are not those of one")
    return one
