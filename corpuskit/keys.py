"""Look ids and hashes up among many others.

pandas' ``isin`` and ``get_indexer`` turn each string into a Python object first, which takes
seconds for a large corpus.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

__all__ = ["places", "run_of", "within"]


def within(keys: Iterable[str], others: Iterable[str]) -> NDArray[np.bool_]:
    """Whether each key is one of the others."""
    return places(keys, others) >= 0


def places(keys: Iterable[str], others: Iterable[str]) -> NDArray[np.intp]:
    """Where each key first is among the others, or -1."""
    wanted, known = _arrow(keys), _arrow(others)
    if not len(wanted) or not len(known):
        return np.full(len(wanted), -1)
    return np.asarray(pc.index_in(wanted, known).fill_null(-1), np.intp)


def run_of(key: str, ordered: pd.Series | pd.Index) -> range:
    """The places that a key has among sorted ones."""
    keys = ordered.array.__arrow_array__()
    start = bisect_left(keys, key, key=str)
    return range(start, bisect_right(keys, key, start, key=str))


def _arrow(keys: Iterable[str]) -> pa.ChunkedArray:
    whole = isinstance(keys, pd.Series | pd.Index | pd.api.extensions.ExtensionArray)
    return pd.array(keys if whole else list(keys), "str").__arrow_array__()
