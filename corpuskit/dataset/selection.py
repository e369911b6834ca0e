"""Turn what users select by into masks."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import UnknownNameError, UsageError, listing


def matching(table: pd.DataFrame, wanted: Mapping[str, Any]) -> NDArray[np.bool_]:
    """The rows whose columns have the given value, or one of the given values."""
    mask = np.ones(len(table), bool)
    for name, values in wanted.items():
        if name != "id" and name not in table:
            raise UnknownNameError("column", name, ["id", *table])
        single = isinstance(values, str) or not isinstance(values, Iterable)
        values = [values] if single else list(values)
        column = table.index if name == "id" else table[name].array
        matches = np.asarray(column.isin(values))
        # A value that the whole corpus lacks is far more often a slip than a question.
        if values and not matches.any():
            raise UnknownNameError(name, values[0], sorted(column.dropna().unique()))
        if unknown := set(values).difference(column[matches].unique().tolist()):
            warnings.warn(f"No utterance has the {name} {listing(unknown)}.", stacklevel=3)
        mask &= matches
    return mask


def mask_of(ids: pd.Index, which: Any) -> NDArray[np.bool_]:
    """The ids picked by a slice, a mask, or a list of ids or places. Their order is not kept."""
    if isinstance(which, pd.Series) and pd.api.types.is_bool_dtype(which):
        which = which.reindex(ids) if ids.isin(which.index).all() else which
        which = which.to_numpy(bool, na_value=False)
    try:
        which = which if isinstance(which, slice) else np.array(list(which) or np.zeros(0, int))
        if isinstance(which, slice) or which.dtype.kind in "biu":
            return np.asarray(ids.isin(ids[which]))
    except (IndexError, TypeError, ValueError) as error:
        raise UsageError(f"That does not pick among {len(ids):,} utterances: {error}") from error
    if len(unknown := which[~pd.Index(which).isin(ids)]):
        raise UnknownNameError("utterance", str(unknown[0]), ids)
    return np.asarray(ids.isin(which))
