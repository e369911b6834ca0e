"""Filling and smoothing tracks of (frame, column), in which a lost frame is NaN."""

from __future__ import annotations

import numpy as np
import scipy
from numpy.typing import NDArray

from corpuskit.signals.runs import runs

__all__ = ["filled", "lowpassed"]

Floats = NDArray[np.float64]

_ORDER = 4


def filled(track: Floats, most_frames: int) -> Floats:
    """With gaps up to that length bridged by a cubic that cannot overshoot. Ends stay lost."""
    lost = np.isnan(track.sum(axis=1))
    gaps = [
        gap for gap in runs(lost) if len(gap) <= most_frames and gap.start and gap.stop < len(lost)
    ]
    if not gaps:
        return track
    wanted, track = np.concatenate(gaps), track.copy()
    track[wanted] = scipy.interpolate.pchip_interpolate(np.flatnonzero(~lost), track[~lost], wanted)
    return track


def lowpassed(track: Floats, rate: float, cutoff_hz: float) -> Floats:
    """A fourth-order Butterworth filter, forward and back, over each unbroken stretch."""
    sections = scipy.signal.butter(_ORDER, cutoff_hz, fs=rate, output="sos")
    track = track.copy()
    for run in runs(~np.isnan(track.sum(axis=1))):
        part, padding = slice(run.start, run.stop), min(len(run) - 1, round(4 * rate / cutoff_hz))
        track[part] = scipy.signal.sosfiltfilt(sections, track[part], axis=0, padlen=padding)
    return track
