"""What a measure is asked of: a signal, or spans of a corpus's utterances."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from corpuskit.dataset.corpus import Corpus, load
from corpuskit.dataset.stream import Stream
from corpuskit.dataset.tiers import Segments
from corpuskit.errors import UsageError
from corpuskit.keys import places
from corpuskit.measures.jobs import Signal, read_signal
from corpuskit.signals.samples import to_float

Source: TypeAlias = Corpus | Segments | str | PathLike[str] | ArrayLike | Any
"""Also an ``Utterance``, or an EMA Dataset: naming those here would import xarray."""

LEAST_RATE = 2000


@dataclass(frozen=True)
class Spans:
    """Utterances to measure, whole or cut. One may come more than once."""

    corpus: Corpus
    """All of it, whatever was selected."""
    positions: NDArray[np.intp]
    bounds: list[tuple[float, float]]
    """In seconds. An end that was not cut is infinite."""
    segments: pd.DataFrame | None = None

    @cached_property
    def labels(self) -> pd.DataFrame:
        """For each, its row of ``corpus.utterances``."""
        return self.corpus.catalog.utterances.iloc[self.positions]

    @cached_property
    def lengths(self) -> list[float]:
        """In seconds."""
        ends = np.reshape(self.bounds, (-1, 2)).clip(0, self.labels[["duration"]].to_numpy())
        return list((ends[:, 1] - ends[:, 0]).tolist())

    def status(self, stream: str) -> list[str]:
        return list(self.corpus.catalog.status[stream].array[self.positions].tolist())

    @property
    def needs(self) -> list[Path]:
        """What a worker must see to read them."""
        return [self.corpus.path / "shards"]

    def identities(self, stream: str) -> list[str]:
        """For each, all that its samples and their times depend on."""
        catalog = self.corpus.catalog
        names = ("recording", "start", "stop", "channel", "offset", "drift", "rate")
        columns = [catalog.stream(stream)[name][self.positions].tolist() for name in names]
        if stream == "ema":
            sensors, prepared = catalog.sittings["sensors"].to_dict(), catalog.preparations
            ways = {name: f"{sensors[name]}{prepared.get(name)}" for name in sensors}
            columns.append([ways[name] for name in self.labels["sitting"]])
        return list(map(str, zip(self.bounds, *columns, strict=True)))

    def reader(self, stream: str, place: int) -> Callable[[], Any]:
        """A function that reads one span, here or in a worker, which needs no table for it."""
        catalog = self.corpus.catalog
        found = Stream.of(catalog, stream, int(self.positions[place]))
        assert found is not None
        span = found.clock.cut(*self.bounds[place], found.span)
        if stream == "ema":
            sitting = self.labels["sitting"].iat[place]
            way = catalog.preparations.get(sitting), catalog.sittings.at[sitting, "sensors"]
            return partial(found.ema, span, *way)
        return partial(read_signal, found.folder, found.stored, span, found.channel, found.clock)


def spans_of(source: Source) -> Spans | None:
    """None for a bare signal."""
    if isinstance(source, Spans):
        return source
    if isinstance(source, str | PathLike):
        if Path(source).is_file() and Path(source).suffix:
            raise UsageError(
                f"{source} is a file. Ingest its folder, or pass its samples and their rate."
            )
        source = load(source)
    if isinstance(source, Corpus):
        return Spans(_whole(source), source.positions, [(-math.inf, math.inf)] * len(source))
    if isinstance(source, Segments):
        corpus, table = source._corpus, source.table
        positions = places(table["utterance"], corpus.catalog.ids)
        bounds = list(zip(table["start"].tolist(), table["stop"].tolist(), strict=True))
        return Spans(_whole(corpus), positions, bounds, table.drop(columns="utterance"))
    from corpuskit.dataset.utterance import Utterance

    if isinstance(source, Utterance):
        return Spans(_whole(source._corpus), np.array([source._position]), [source._span])
    return None


def _whole(selection: Corpus) -> Corpus:
    corpus = Corpus(selection.path, selection.catalog.manifest)
    corpus.catalog = selection.catalog
    return corpus


def signal_of(source: Any, rate: float | None, stream: str) -> Any:
    """An array and its rate, or ``utt.audio``, as a ``Signal``. For EMA, the Dataset itself."""
    if stream == "ema":
        if "position" not in getattr(source, "data_vars", ()):
            raise UsageError("This measure takes a corpus, an utterance or an EMA Dataset.")
        return source
    samples = _samples(source)
    time = getattr(source, "coords", {}).get("time", ())
    if rate is None and len(time) > 1:
        rate = round((len(time) - 1) / float(time[-1] - time[0]), 6)
    rate = getattr(source, "attrs", {}).get("rate") if rate is None else rate
    if not isinstance(rate, Real) or not 0 < float(rate) < math.inf:
        raise UsageError(f"A signal needs its rate in Hz, as in rate=16_000, not {rate}.")
    if float(rate) < LEAST_RATE:
        raise UsageError(f"A signal needs a rate of at least {LEAST_RATE} Hz, not {rate}.")
    return Signal(samples, float(rate), float(time[0]) if len(time) else 0.0)


def _samples(source: Any) -> NDArray[np.floating[Any]]:
    """One channel, in which full scale is 1."""
    takes = "A measure takes a corpus, an utterance, or one channel's samples and their rate"
    try:
        samples = np.asarray(source)
    except (TypeError, ValueError):
        raise UsageError(f"{takes}; not this {type(source).__name__}.") from None
    samples = samples.ravel() if samples.ndim == 2 and 1 in samples.shape else samples
    if samples.dtype == np.uint8:  # As in 8-bit WAV, whose zero is 128.
        samples = (samples ^ 128).view(np.int8)
    if samples.ndim != 1 or samples.dtype.kind not in "fi":
        raise UsageError(
            f"{takes}; not {type(source).__name__} of {samples.dtype} "
            f"with the shape {samples.shape}."
        )
    if samples.dtype.kind == "f":
        return samples
    if samples.itemsize < 8:
        return to_float(samples)
    # No recorder has 64 bits. These were Python's integers, which have lost their width.
    peak = max(int(samples.max(initial=0)), -1 - int(samples.min(initial=0)))
    bits = next(bits for bits in (16, 24, 32, 64) if peak.bit_length() < bits)
    return np.ldexp(samples.astype(np.float32), 1 - bits)
