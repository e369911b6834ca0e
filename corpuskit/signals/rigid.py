"""Rigid motions of sets of points: finding them, and the frame of a bite plate."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

__all__ = ["bite_frame", "fitted_motion", "spread_mm"]

Floats = NDArray[np.float64]

# Points closer than this to one line leave the turn about that line to noise.
LEAST_SPREAD_MM = 2.0


def spread_mm(points: Floats) -> Floats:
    """How far the points of (..., point, 3) are from lying on one line. NaN points are left out."""
    known = ~np.isnan(points).any(axis=-1, keepdims=True)
    filled = np.where(known, points, 0)
    centre = filled.sum(axis=-2, keepdims=True) / np.maximum(known.sum(axis=-2, keepdims=True), 1)
    centred = (filled - centre) * known
    return np.sqrt(np.abs(np.linalg.eigvalsh(centred.mT @ centred)[..., 1]))


def fitted_motion(points: Floats, template: Floats) -> tuple[Floats, Floats]:
    """For each frame of (frame, point, 3), the R and t that best give ``template = R p + t``.

    This is Kabsch's solution. Points that are NaN are left out; too few give NaN.
    """
    known = ~np.isnan(points).any(axis=2, keepdims=True)
    count = np.maximum(known.sum(axis=1, keepdims=True), 1)
    here, there = np.where(known, points, 0), template * known
    here_centre, there_centre = (one.sum(axis=1, keepdims=True) / count for one in (here, there))
    u, _, vt = np.linalg.svd(((there - there_centre) * known).mT @ (here - here_centre))
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]  # A turn, never a mirror image.
    rotation = u @ vt
    rotation[spread_mm(points) < LEAST_SPREAD_MM] = np.nan
    return rotation, (there_centre - here_centre @ rotation.mT)[:, 0]


def bite_frame(front: Floats, left: Floats, right: Floats) -> tuple[Floats, Floats]:
    """The R and t that put the origin at ``front``, with x forward, y left and z up."""
    forward = front - (left + right) / 2
    up = np.cross(forward, left - right)
    rotation = np.stack([forward, np.cross(up, forward), up])
    rotation /= np.linalg.norm(rotation, axis=1, keepdims=True)
    return rotation, -rotation @ front
