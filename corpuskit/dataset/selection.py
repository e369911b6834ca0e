"""Turn what users select by into masks."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.keys import places, within


def matching(table: pd.DataFrame, wanted: Mapping[str, Any]) -> NDArray[np.bool_]:
    """The rows whose columns have the given value, or one of the given values."""
    mask = np.ones(len(table), bool)
    for name, values in wanted.items():
        if name != "id" and name not in table:
            raise UnknownNameError("column", name, ["id", *table])
        single = isinstance(values, str) or not isinstance(values, Iterable)
        column = pd.Series(table.index.array if name == "id" else table[name].array, copy=False)
        values = pd.Index([values] if single else _listed(values), tupleize_cols=False)
        matches = _among(column, values)
        # A value that the whole corpus lacks is far more often a slip than a question.
        if len(values) and not matches.any():
            raise UnknownNameError(
                name, values.tolist()[0], column.dropna().drop_duplicates().sort_values()
            )
        if len(unknown := values[~_among(values, column[matches])]):
            warnings.warn(f"No utterance has the {name} {listing(unknown)}.", stacklevel=3)
        mask &= matches
    return mask


def _listed(values: Iterable[Any]) -> Any:
    return values if isinstance(values, pd.Series | pd.Index | np.ndarray) else list(values)


def _among(values: pd.Series | pd.Index, others: pd.Series | pd.Index) -> NDArray[np.bool_]:
    if values.dtype == others.dtype == "str":
        return within(values, others)
    return np.asarray(values.isin(others.unique()))


def mask_of(ids: pd.Index, which: Any) -> NDArray[np.bool_]:
    """The ids picked by a slice, a mask, or a list of ids or places. Their order is not kept."""
    if isinstance(which, pd.Series) and pd.api.types.is_bool_dtype(which):
        which = which.reindex(ids) if _among(ids, which.index).all() else which
        which = which.to_numpy(bool, na_value=False)
    mask = np.zeros(len(ids), bool)
    try:
        if (
            not isinstance(which, slice)
            and (which := pd.Index(_listed(which)).infer_objects()).dtype == "str"
        ):
            if ((found := places(which, ids)) < 0).any():
                raise UnknownNameError("utterance", which[found < 0][0], ids)
            which = found
        if isinstance(which, slice) or len(which):
            mask[which] = True
    except (IndexError, TypeError, ValueError) as error:
        raise UsageError(f"That does not pick among {len(ids):,} utterances: {error}") from error
    return mask
