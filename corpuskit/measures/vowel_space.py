"""Normalise formants by speaker, and measure the space that they span."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import UnknownNameError, UsageError

__all__ = ["normalise_formants", "vowel_space_area"]

Floats = NDArray[np.float64]
Method = Literal["lobanov", "nearey", "nearey2"]

# Each corner's spellings, the most peripheral first.
_CORNERS = (
    ("i:", "iː", "IY", "iy", "i"),  # noqa: RUF001
    ("a:", "aː", "A:", "ɑː", "AA", "aa", "a", "ɑ", "A"),  # noqa: RUF001
    ("u:", "uː", "UW", "uw", "u", "ʉː", "ʉ"),  # noqa: RUF001
)
_ELLIPSE_SHARE, _KEPT_SHARE, _TRIMMINGS = 0.95, 0.975, 10


def normalise_formants(table: pd.DataFrame, *, method: Method = "lobanov") -> pd.DataFrame:
    """Add ``f1_lobanov`` and so on, from each speaker's rows in this table.

    "lobanov" gives z-scores. "nearey" gives log F less the speaker's mean of it, and "nearey2"
    less one mean of log F1 to F3. Rows whose speaker is unknown get none.
    """
    if method not in get_args(Method):
        raise UnknownNameError("normalisation", method, get_args(Method))
    _need(table, ["f1", "f2"])
    hertz = table.filter(regex="^f[1-4]$")
    values = hertz if method == "lobanov" else np.log(hertz)
    keys = [table[name] for name in _speaker_columns(table)] or np.zeros(len(table))
    known = table[_speaker_columns(table)].notna().all(axis=1)
    values = values.where(known, axis=0)
    each = values.groupby(keys, dropna=False)
    centre = each.transform("mean")
    if method == "lobanov":
        spread = each.transform("std")
        normalised = (values - centre) / spread.where(spread > 0)
    elif method == "nearey":
        normalised = values - centre
    else:
        shared = centre.drop(columns="f4", errors="ignore").mean(axis=1, skipna=False)
        normalised = values.sub(shared, axis=0)
    return table.assign(**normalised.add_suffix(f"_{method}"))


def vowel_space_area(
    table: pd.DataFrame,
    *,
    by: str | Sequence[str] | None = None,
    vowels: Sequence[str] | None = None,
    normalised: Method | None = None,
) -> pd.DataFrame:
    """The area in the plane of F1 and F2: in Hz squared, or of the ``normalised`` columns.

    Of vowels, it is the convex hull of their medians: by default the triangle of /i a u/. A group
    that lacks one has no area. Of frames, it is the ellipse that holds 95% of a normal
    distribution like theirs, stray ones apart. There is a row for each speaker, or for each value
    of ``by``.
    """
    keys = _speaker_columns(table) if by is None else [by] if isinstance(by, str) else list(by)
    keys = list(dict.fromkeys([*_speaker_columns(table), *keys])) if "speaker" in keys else keys
    _need(table, ["f1", "f2", *keys, *["vowel"] * bool(vowels)])
    kinds = set(table.get("per", ()))
    if len(kinds) > 1 or ("utterance" in kinds and "vowel" not in table):
        given = " and ".join(sorted(kinds))
        raise UsageError(f"An area is of frames or of vowels, not of rows by {given}.")
    plane = [f"f{k}_{normalised}" if normalised else f"f{k}" for k in (1, 2)]
    if normalised and plane[0] not in table:
        table = normalise_formants(table, method=normalised)
    corners = None
    if "vowel" in table:
        corners = list(vowels or corner_vowels(table["vowel"]))
        if len(corners) < 3:
            raise UsageError("An area takes three vowels or more, by default /i a u/. Name them.")
        if unknown := [one for one in corners if one not in table["vowel"].array]:
            raise UnknownNameError("vowel", unknown[0], table["vowel"].dropna().unique())
    table = table[[*keys, *plane, *["vowel"] * bool(corners)]]
    groups = table.groupby(keys, dropna=False) if keys else [((), table)]
    rows = [(*key, *_area(some.dropna(subset=plane), plane, corners)) for key, some in groups]
    areas = pd.DataFrame(rows, columns=[*keys, "area", "tokens"])
    shape = " ".join(corners) if corners else "ellipse"
    return areas.assign(shape=shape, unit=normalised or "Hz")


def corner_vowels(vowels: pd.Series) -> list[str]:
    """Those of /i a u/ that occur, as they are spelled there."""
    present = set(vowels.dropna().unique())
    found = (next((one for one in corner if one in present), None) for corner in _CORNERS)
    return [one for one in found if one]


def ellipse(points: Floats) -> tuple[Floats, Floats]:
    """The centre and covariance of points in a plane, without those that lie far out.

    Where a formant was missed, the next has its name, and a few such frames would double an area.
    """
    limit = _squared_radius(_KEPT_SHARE)
    # What cutting a normal distribution there takes from its variance.
    shrinkage = 1 - limit / 2 * (1 - _KEPT_SHARE) / _KEPT_SHARE
    centre, covariance = points.mean(axis=0), np.cov(points.T)
    for _ in range(_TRIMMINGS):
        off = points - centre
        near = (off @ np.linalg.pinv(covariance) * off).sum(axis=1) < limit
        if near.all():
            break
        centre, covariance = points[near].mean(axis=0), np.cov(points[near].T) / shrinkage
    return centre, covariance


def _squared_radius(share: float) -> float:
    """In standard deviations, of the ellipse that holds that share of a normal distribution."""
    return -2 * math.log(1 - share)


def _area(tokens: pd.DataFrame, plane: list[str], corners: list[str] | None) -> tuple[float, int]:
    if corners is None:
        if len(tokens) < 3:
            return math.nan, len(tokens)
        spread = math.sqrt(max(0, np.linalg.det(ellipse(tokens[plane].to_numpy())[1])))
        return math.pi * _squared_radius(_ELLIPSE_SHARE) * spread, len(tokens)
    from scipy.spatial import ConvexHull, QhullError

    tokens = tokens[tokens["vowel"].isin(corners)]
    points: Any = tokens.groupby("vowel")[plane].median()
    if len(points) < len(set(corners)):
        return math.nan, len(tokens)
    try:
        return ConvexHull(points).volume, len(tokens)
    except QhullError:  # They lie on one line.
        return 0.0, len(tokens)


def _speaker_columns(table: pd.DataFrame) -> list[str]:
    """Two corpora may both have a speaker 01."""
    return [name for name in ("corpus", "speaker") if name in table]


def _need(table: pd.DataFrame, names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in table]:
        raise UnknownNameError("column", unknown[0], table.columns)
