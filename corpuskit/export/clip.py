"""One utterance as every format takes it: its streams on grids that start at time 0."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from corpuskit.dataset.corpus import Corpus
from corpuskit.dataset.stream import Stream
from corpuskit.dataset.utterance import Utterance
from corpuskit.dataset.views import positions_on_grid, sound_on_grid
from corpuskit.formats.sweep import FARTHEST_MM, PREPARED
from corpuskit.formats.textgrid import Span
from corpuskit.formats.tiers import within
from corpuskit.timebase import sample_at

_RATE_WITHOUT_SOUND = 16_000


@dataclass(frozen=True)
class Options:
    """What an export holds, the same for all its utterances."""

    streams: tuple[str, ...]
    tracks: tuple[tuple[str, str], ...]
    """Sensor and axis."""
    rate: int | None
    excluded: bool


class Clip:
    def __init__(
        self, corpus: Corpus, id: str, name: str, streams: list[str], options: Options
    ) -> None:
        self.utt: Utterance = corpus[id]
        self.id, self.name, self.options = id, name, options
        self._catalog, self._position = corpus.catalog, corpus.catalog.ids.get_loc(id)
        self.streams, self.spans = streams, corpus.catalog.spans(id)

    @cached_property
    def labels(self) -> dict[str, Any]:
        """Those that it has, as plain Python values."""
        return {name: value for name, value in self.utt.labels.to_dict().items() if pd.notna(value)}

    @cached_property
    def ema(self) -> xr.Dataset:
        return self.utt.ema

    @property
    def sensors(self) -> list[str]:
        return list(self._catalog.sittings.at[self.labels["sitting"], "sensors"])

    @property
    def done(self) -> set[str]:
        """What the EMA has been through, so that whoever reads it does none of that again."""
        stream = self.stream("ema")
        own = stream.sweep(range(0)).done if stream else set()
        return own | set(self.ema.attrs.get(PREPARED, "").split())

    def stream(self, name: str) -> Stream | None:
        return Stream.of(self._catalog, name, self._position)

    def rate(self, *names: str) -> int:
        """The one asked for, else that of the first of these streams that it has."""
        own = (round(found.clock.rate) for name in names if (found := self.stream(name)))
        return self.options.rate or next(own, _RATE_WITHOUT_SOUND)

    def frames(self, rate: float) -> int:
        return int(sample_at(self.utt.duration, rate))

    def sound(self, name: str, rate: int) -> NDArray[np.float32]:
        """As long as the utterance, with silence where the stream has nothing."""
        samples = np.zeros(self.frames(rate), np.float32)
        if name in self.streams and (stream := self.stream(name)):
            real = sound_on_grid(stream, rate, self.utt.duration)
            samples[: len(real)] = real
        return samples

    def positions(self) -> NDArray[Any]:
        """(frame, sensor, axis) in mm, with NaN where there is none."""
        stream, sitting = self.stream("ema"), self.labels["sitting"]
        assert stream is not None
        channels = list(self._catalog.sittings.at[sitting, "sensors"].values())
        preparation = self._catalog.preparations.get(sitting)
        values = positions_on_grid(stream, preparation, channels, self.utt.duration, np.nan)
        size = np.abs(values).sum(axis=2, keepdims=True)
        return np.where((size > 0) & (size < FARTHEST_MM), values, np.nan)

    def tiers(self, duration: float) -> dict[str, list[Span]]:
        tiers: dict[str, list[Span]] = {}
        for one in within(self.spans, 0.0, duration):
            tiers.setdefault(one.tier, []).append((float(one.start), float(one.stop), one.label))
        return tiers


def streams_of(status: Any, options: Options) -> list[str]:
    """Those that an utterance with this row of ``status`` gives to the export."""
    allowed = ("usable", "excluded") if options.excluded else ("usable",)
    return [name for name in options.streams if status[name] in allowed]
