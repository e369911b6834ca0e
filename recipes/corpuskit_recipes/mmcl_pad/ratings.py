"""PAD labels: which ones a corpus has, and their values on 0-1."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from corpuskit import Corpus
from corpuskit.errors import UsageError, listing
from corpuskit_recipes.core.examples import Array
from corpuskit_recipes.mmcl_pad.config import Pad

DIMENSIONS = ["pleasure", "arousal", "dominance"]
COLUMNS = {"clipped": [f"{name}_clipped" for name in DIMENSIONS], "raw": DIMENSIONS}

_USUAL_SCALES = ((1, 5), (1, 7), (1, 9))
_PAPER_SCALE = (1, 7)
# Table 8. Another corpus's emotions are matched by their category.
_VECTORS = {
    "happy": (5.71, 5.77, 5.68),
    "pleasure": (5.26, 5.42, 5.33),
    "anger": (2.04, 6.06, 5.99),
    "indifference": (2.81, 3.95, 4.14),
    "grief": (1.59, 2.92, 1.65),
    "sadness": (2.38, 2.24, 2.45),
}
_CATEGORIES = {"happy": "happy", "angry": "anger", "sad": "sadness"}


def found(pad: Pad, corpora: Sequence[Corpus]) -> dict[str, Any]:
    """The settings that were left to the corpora."""
    table = pd.concat([one.utterances for one in corpora])
    present = [
        kind
        for kind, columns in COLUMNS.items()
        if _numbers(table, columns).notna().all(axis=1).any()
    ]
    kind = pad.labels or (*present, "none")[0]
    if kind not in COLUMNS:
        return {"labels": kind}
    if kind not in present:
        raise UsageError(
            f"No utterance has all of {listing(COLUMNS[kind])}. `corpuskit ratings --corpus` "
            "stores them, and --config category-labels stands in for them."
        )
    # Means seldom reach the ends of a scale, and single ratings do.
    rated = pd.concat([_numbers(one.ratings, DIMENSIONS) for one in corpora])
    values = np.concatenate([rated, _numbers(table, COLUMNS[kind])])
    low, high = math.floor(np.nanmin(values) + 1e-6), math.ceil(np.nanmax(values) - 1e-6)
    fitting = [ends for ends in _USUAL_SCALES if ends[0] <= low and high <= ends[1]]
    return {"labels": kind, "scale": (*fitting, (low, max(high, low + 1)))[0]}


def unit_labels(table: pd.DataFrame, pad: Pad) -> Array:
    """(row, dimension) on 0-1. A row that lacks a dimension is all NaN."""
    if pad.labels == "categories":
        emotions = table["emotion"].where(table["emotion"].isin(_VECTORS))
        emotions = emotions.fillna(table["category"].map(_CATEGORIES))
        if emotions.isna().all():
            raise UsageError(f"Category labels exist only for {listing(_VECTORS, 6)}.")
        values, (low, high) = pd.DataFrame(_VECTORS).T.reindex(emotions), _PAPER_SCALE
    elif pad.labels in COLUMNS and pad.scale:
        values, (low, high) = _numbers(table, COLUMNS[pad.labels]), pad.scale  # type: ignore[assignment]
    else:
        return np.full((len(table), len(DIMENSIONS)), np.nan, np.float32)
    unit: Array = ((values - low) / (high - low)).to_numpy(np.float32, copy=True)
    if len(off := np.argwhere(np.abs(unit - 0.5) > 0.5 + 1e-6)):
        row, column = off[0]
        raise UsageError(
            f"{table['id'].iloc[row]} has {values.columns[column]} {values.iloc[row, column]:g}, "
            f"off the scale of {low:g} to {high:g}. Give the scale's ends as pad.scale."
        )
    unit[np.isnan(unit).any(1)] = np.nan
    return unit


def _numbers(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    try:
        return table.reindex(columns=columns).astype(float)
    except ValueError as error:
        raise UsageError(f"{listing(columns)} must be numbers: {error}.") from error
