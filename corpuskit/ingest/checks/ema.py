"""Checks on the sensors of one sweep."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping

import numpy as np

from corpuskit.formats.sweep import FARTHEST_MM, Sweep, numbered
from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.policy import Policy
from corpuskit.signals.rigid import Floats
from corpuskit.signals.runs import longest_run

_USUAL_RATE = 250
_FROZEN_FROM_S = 0.4
_STILL_MM = 0.1
_REFERENCE_MM = 1.0


class Tracks:
    """The sensors of a sweep, measured once for all the checks. Arrays have a row for each."""

    def __init__(
        self, sweep: Sweep, sensors: Mapping[str, int], reference: Collection[str]
    ) -> None:
        self.sweep = sweep
        self.names = list(sensors)
        self.channels = list(sensors.values())
        self.articulator = np.array([name not in reference for name in sensors], dtype=bool)
        chosen = sweep.only(self.channels)
        position = np.array(chosen.values.transpose(2, 1, 0)[:3], np.float64, order="C")
        angle, residual = (
            chosen.values[..., min(3, len(sweep.columns) - 1)].T,
            chosen.column("rms").T,
        )
        # Head correction can put a reference sensor on the origin; its angles still show it alive.
        size = np.abs(position).sum(axis=0)
        alive = (size > 0) | (~self.articulator[:, None] & (angle != 0))
        self.held = alive & (size < FARTHEST_MM)
        count = np.maximum(self.held.sum(axis=1), 1)
        np.copyto(position, 0, where=~self.held)
        deviation = position - position.sum(axis=2, keepdims=True) / count[:, None]
        self.erms_mm = np.sqrt(
            (np.einsum("ast,ast->st", deviation, deviation) * self.held).sum(axis=1) / count
        )
        change = np.diff(position, axis=2)
        self.steps_mm = np.sqrt(np.einsum("ast,ast->st", change, change))
        self.steps_mm *= self.held[:, 1:] & self.held[:, :-1]
        self.residual = np.where(self.held & np.isfinite(residual), residual, 0).sum(axis=1) / count

    @property
    def worst_erms_mm(self) -> float:
        measured = self.erms_mm[self.articulator & self.held.any(axis=1)]
        return float(measured.max()) if len(measured) else math.nan


def dead_sensors(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find sensors that are not in the file, lose their position, or freeze."""
    frames, available = tracks.sweep.values.shape[:2]
    if not tracks.names:
        yield Finding("ema", "dead_sensor", "error", "No channel holds a position.", 1, 0)
    for i, name in enumerate(tracks.names):
        lost = frames - np.count_nonzero(tracks.held[i])
        if tracks.channels[i] > available:
            message = (
                f"{name} should be on channel {tracks.channels[i]}, but the file has {available}."
            )
            yield Finding("ema", "missing_sensor", "error", message, sensor=name)
        elif lost:
            time = int(tracks.held[i].argmin()) / tracks.sweep.rate
            where = (
                "any frame"
                if lost == frames
                else f"{lost:,} of {frames:,} frames, first at {time:.2f} s"
            )
            message = f"{name} has no position in {where}."
            yield Finding("ema", "dead_sensor", "error", message, lost / frames, 0, name, time)
        elif tracks.articulator[i] and (frozen := _frozen(tracks, i)):
            time = frozen.start / tracks.sweep.rate
            message = (
                f"{name} is frozen for {len(frozen):,} of {frames:,} frames, from {time:.2f} s."
            )
            yield Finding(
                "ema", "dead_sensor", "error", message, len(frozen) / frames, 0, name, time
            )


def _frozen(tracks: Tracks, sensor: int) -> range:
    """The frames in which a sensor repeats one position exactly, while the others move."""
    steps, shortest = tracks.steps_mm[sensor], _FROZEN_FROM_S * tracks.sweep.rate
    if len(steps) - np.count_nonzero(steps) < shortest:
        return range(0)
    still = longest_run(steps == 0)
    run = range(still.start, still.stop + 1)  # One frame more than steps.
    # Rounding can hold a sensor on the head in place, but not one that otherwise moves.
    stuck = (
        tracks.erms_mm[sensor] > 2 * _STILL_MM
        and tracks.steps_mm[:, run.start : run.stop].max() > _STILL_MM
    )
    return run if len(run) > shortest and (stuck or not steps.any()) else range(0)


def stray_sensors(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find a named articulator that lies still while others move, and one that copies another."""
    lively = tracks.erms_mm.max(initial=0) > 20 * _STILL_MM
    for i, (name, erms) in enumerate(zip(tracks.names, tracks.erms_mm.tolist(), strict=True)):
        named = name not in numbered(tracks.channels)
        if lively and 1e-9 < erms < _STILL_MM and named and tracks.articulator[i]:
            message = f"{name} hardly moves. Has it fallen off, or is it a reference sensor?"
            yield Finding("ema", "dead_sensor", "warning", message, erms, _STILL_MM, name)
        elif erms > _STILL_MM and (twin := tracks.erms_mm.tolist().index(erms)) < i:
            message = f"{name} moves exactly as {tracks.names[twin]} does."
            yield Finding("ema", "duplicate", "warning", message, sensor=name)


def jumping_sensors(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find sensors that move farther between two frames than an articulator can."""
    limit = policy.jump_mm * max(1, _USUAL_RATE / tracks.sweep.rate)
    for i in np.flatnonzero(tracks.steps_mm.max(axis=1, initial=0) > limit):
        name, step = tracks.names[i], float(tracks.steps_mm[i].max())
        time = (int(tracks.steps_mm[i].argmax()) + 1) / tracks.sweep.rate
        message = (
            f"{name} jumps {step:.1f} mm in one frame at {time:.2f} s. It may have come loose."
        )
        yield Finding(
            "ema", "jumping_sensor", error_if(step > 1.5 * limit), message, step, limit, name, time
        )


def unstable_sensors(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find the articulator whose RMS distance from its own mean position is most over the limit."""
    if (worst := tracks.worst_erms_mm) > policy.erms_mm:
        name = tracks.names[int((tracks.erms_mm * tracks.articulator).argmax())]
        message = f"{name} has an eRMS of {worst:.2f} mm, over the limit of {policy.erms_mm:g} mm."
        yield Finding("ema", "erms", "warning", message, worst, policy.erms_mm, name)


def high_residuals(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find sensors whose positions the device could fit only badly."""
    for i in np.flatnonzero(tracks.residual > policy.residual):
        name, mean = tracks.names[i], float(tracks.residual[i])
        message = f"{name} has a mean fit residual of {mean:.1f}. Check its coil and calibration."
        yield Finding("ema", "residual", "warning", message, mean, policy.residual, name)


def head_movement(tracks: Tracks, policy: Policy) -> Iterator[Finding]:
    """Find a Carstens file that CalcPos wrote and NormPos never saw."""
    programs = {key.partition(".")[0] for key in tracks.sweep.header}
    if "calcpos" in programs and "head" not in tracks.sweep.done:
        message = "Head movement is not corrected (no NormPos). See `corpuskit prepare`."
        yield Finding("ema", "head_movement", "warning", message)


def slipped_references(corrected: Sweep, channels: list[int], places: Floats) -> Iterator[Finding]:
    """Find a head correction that rests on sensors which no longer keep their distances."""
    points = corrected.pick(channels)[..., :3]
    apart = np.linalg.norm(points - places, axis=2)
    if (known := ~np.isnan(apart).any(axis=1)).any():
        misfit = float(apart[known].mean(axis=0).max())
        if misfit > _REFERENCE_MM:
            message = (
                f"The reference sensors are up to {misfit:.1f} mm from their places on the head. "
                "If one was stuck on again, make the sweeps from there on a sitting of their own."
            )
            grave = error_if(misfit > 2 * _REFERENCE_MM)
            yield Finding("ema", "reference_slip", grave, message, misfit, _REFERENCE_MM)


CHECKS = (
    dead_sensors,
    stray_sensors,
    jumping_sensors,
    unstable_sensors,
    high_residuals,
    head_movement,
)
