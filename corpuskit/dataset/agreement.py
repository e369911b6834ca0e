"""Refuse a corpus whose tables, each sound by itself, contradict one another."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from corpuskit.errors import StoreError

if TYPE_CHECKING:
    from corpuskit.dataset.catalog import Catalog


def require(agrees: object, catalog: Catalog, fault: str) -> None:
    if not agrees:
        raise StoreError(f"{catalog.folder} is not as corpuskit writes a corpus: {fault}.")


def check_stream(catalog: Catalog, name: str, has: Any, columns: Mapping[str, Any]) -> None:
    """``columns`` are those of ``Catalog.stream``, and ``has`` says whom ``streams`` gives it."""
    require((columns["present"] == has).all(), catalog, f"some {name} is in no recording")
    if name == "video" or not has.any():
        return
    start, stop, frames = (columns[key] for key in ("start", "stop", "frames"))
    # At least two bytes a sample. Larger claims would be allocated before they were read.
    size = columns["byte"] + 2.0 * frames * columns["channels"]
    fits = (start <= stop) & (stop <= frames) & (columns["channel"] <= columns["channels"])
    fits &= size <= max(catalog.manifest.shards.values(), default=0)
    fits &= np.asarray(columns["columns"] != "", bool) == (name == "ema")
    if name == "audio":
        seconds = (stop - start) / columns["rate"]
        fits &= catalog.table("utterances")["duration"].to_numpy() <= seconds + 1
    require(fits[has].all(), catalog, f"some {name} does not fit its recording")
