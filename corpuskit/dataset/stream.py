"""One stream of one utterance: where its samples are, and their clock."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.preparation import Preparation
from corpuskit.formats.sweep import Sweep
from corpuskit.signals.samples import to_float
from corpuskit.store.shard import Stored
from corpuskit.timebase import Clock

if TYPE_CHECKING:
    import xarray as xr

_STORED = [field.name for field in fields(Stored)]


@dataclass(frozen=True)
class Stream:
    """A description and a lazy read."""

    folder: Path
    stored: Stored
    span: range
    channel: int
    """Counted from 1."""
    clock: Clock
    aligned: bool
    source: str

    @classmethod
    def of(cls, catalog: Catalog, name: str, position: int) -> Stream | None:
        if (row := catalog.row(name, position)) is None:
            return None
        aligned = not math.isnan(row["offset"])
        clock = Clock(row["rate"], row["offset"] if aligned else 0.0, row["drift"])
        stored = Stored(*(row[key] for key in _STORED))
        span = range(row["start"], row["stop"])
        return cls(catalog.folder, stored, span, row["channel"], clock, aligned, row["source"])

    def frames(self, span: range) -> NDArray[Any]:
        """All channels, as stored."""
        return self.stored.read(self.folder, span)

    def sound(self, span: range) -> NDArray[np.float32]:
        return to_float(self.frames(span)[:, self.channel - 1])

    def sweep(self, span: range) -> Sweep:
        columns = tuple(self.stored.columns.split())
        return Sweep(self.frames(span), self.stored.rate, columns, json.loads(self.stored.header))

    def prepared(self, span: range, preparation: Preparation | None) -> Sweep:
        """The same numbers as preparing the whole recording would give for the span."""
        if preparation is None:
            return self.sweep(span)
        return preparation.part(self.sweep, span, self.stored.frames, self.stored.rate)

    def ema(
        self, span: range, preparation: Preparation | None, sensors: dict[str, int]
    ) -> xr.Dataset:
        time = self.clock.times(span.start, span.stop)
        return self.prepared(span, preparation).to_dataset(sensors, time)
