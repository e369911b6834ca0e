"""One utterance as every format takes it. Its samples come a block at a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset.corpus import Corpus
from corpuskit.dataset.grid import Array, positions_on_grid, sound_in_blocks
from corpuskit.dataset.preparation import Preparation
from corpuskit.dataset.stream import Stream
from corpuskit.formats import textgrid
from corpuskit.formats.sweep import Sweep, where_held
from corpuskit.formats.tiers import Span, within
from corpuskit.timebase import sample_at

SOUNDS = ("audio", "egg")
BLOCK = 1 << 19
"""Samples of one sound that are held at once."""

_EMA_BLOCK = 1 << 14
_RATE_WITHOUT_SOUND = 16_000


@dataclass(frozen=True)
class Options:
    """What an export holds, the same for all its utterances."""

    streams: tuple[str, ...]
    tracks: tuple[tuple[str, str], ...]
    """Sensor and axis."""
    rate: int | None

    @property
    def sounds(self) -> list[str]:
        return [name for name in self.streams if name in SOUNDS]


@dataclass(frozen=True)
class Clip:
    id: str
    name: str
    """Of its files."""
    options: Options
    labels: dict[str, Any]
    """Those that it has, as plain Python values."""
    streams: dict[str, Stream]
    """Those that it gives to the export."""
    rates: dict[str, int]
    """Of all its sounds, even one that is left out."""
    sensors: dict[str, int]
    preparation: Preparation | None
    spans: list[Span]

    @property
    def duration(self) -> float:
        return float(self.labels["duration"])

    def rate(self, *names: str) -> int:
        """The one asked for, else that of the first of these sounds that it has."""
        own = (self.rates[name] for name in names or SOUNDS if name in self.rates)
        return self.options.rate or next(own, _RATE_WITHOUT_SOUND)

    def frames(self, rate: float) -> int:
        return int(sample_at(self.duration, rate))

    def sound(self, name: str, rate: int) -> Iterator[Array]:
        """From time 0 to the end, in blocks of ``BLOCK``. Silence where the stream has nothing."""
        stream, frames = self.streams.get(name), self.frames(rate)
        parts = sound_in_blocks(stream, rate, self.duration) if stream else iter(())
        part: Array | None = np.zeros(0, np.float32)
        for start in range(0, frames, BLOCK):
            block, filled = np.zeros(min(BLOCK, frames - start), np.float32), 0
            while part is not None and filled < len(block):
                count = min(len(part), len(block) - filled)
                block[filled : filled + count], filled = part[:count], filled + count
                part = part[count:] if count < len(part) else next(parts, None)
            yield block

    def samples(self, name: str) -> Iterator[tuple[NDArray[np.float64], Array]]:
        """The times and values of ``utt.audio`` or ``utt.egg``, in blocks of ``BLOCK``."""
        stream = self.streams[name]
        return ((times, stream.sound(span)) for times, span in _blocks(stream, BLOCK))

    def sweeps(self) -> Iterator[tuple[NDArray[np.float64], Sweep]]:
        """The times and frames of ``utt.ema``, in blocks. They have all the file's channels."""
        stream = self.streams["ema"]
        for times, span in _blocks(stream, _EMA_BLOCK):
            yield times, stream.prepared(span, self.preparation)

    def positions(self) -> NDArray[Any]:
        """(frame, sensor, axis) in mm from time 0, with NaN where there is none."""
        stream, channels = self.streams["ema"], list(self.sensors.values())
        return where_held(
            positions_on_grid(stream, self.preparation, channels, self.duration, np.nan)
        )

    def tiers(self, duration: float) -> dict[str, list[textgrid.Span]]:
        tiers: dict[str, list[textgrid.Span]] = {}
        for one in within(self.spans, 0.0, duration):
            tiers.setdefault(one.tier, []).append((float(one.start), float(one.stop), one.label))
        return tiers


def clips_of(
    corpus: Corpus, names: Mapping[str, str], held: Mapping[str, list[str]], options: Options
) -> Iterator[Clip]:
    """Each utterance, given by id its name and the streams that it gives."""
    catalog, table = corpus.catalog, corpus.utterances
    sensors = catalog.sittings["sensors"].to_dict()
    for position, (id, *row) in zip(corpus.positions, table.itertuples(name=None), strict=True):
        labels = {name: value for name, value in zip(table, row, strict=True) if pd.notna(value)}
        found = {n: one for n in (*SOUNDS, "ema") if (one := Stream.of(catalog, n, position))}
        yield Clip(
            id=id,
            name=names[id],
            options=options,
            labels={n: v.item() if isinstance(v, np.generic) else v for n, v in labels.items()},
            streams={name: found[name] for name in held[id]},
            rates={name: round(found[name].clock.rate) for name in SOUNDS if name in found},
            sensors=sensors[labels["sitting"]],
            preparation=catalog.preparations.get(labels["sitting"]),
            spans=catalog.spans(id),
        )


def _blocks(stream: Stream, size: int) -> Iterator[tuple[NDArray[np.float64], range]]:
    """At least one, though it be empty."""
    for start in range(0, len(stream.span) or 1, size):
        span = stream.span[start : start + size]
        yield stream.clock.times(span.start, span.stop), span
