"""Feature sets of a corpus, an utterance or a bare signal."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset.corpus import Corpus
from corpuskit.dataset.tiers import Segments
from corpuskit.errors import UnknownNameError, UsageError, counted, listing
from corpuskit.measures.feature_functions import unpacked
from corpuskit.measures.feature_sets import FRAME_RATE, SETS, FeatureSet, own_set
from corpuskit.measures.sensors import chosen_sensors, ema_source
from corpuskit.measures.sources import Source, Spans, signal_of, spans_of
from corpuskit.signals.blas import one_blas_thread
from corpuskit.signals.spectra import Array
from corpuskit.store.cache import cached_jobs

__all__ = ["Frames", "features"]

_NOTHING = np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class Frames(Mapping[str, Array]):
    """By id, a read-only (frame, feature) array that is mapped from the cache, not held."""

    _arrays: dict[str, Array]
    columns: tuple[str, ...]
    rate: float | None
    """Frames per second. None for a function of one's own."""
    attrs: dict[str, Any]

    def __getitem__(self, id: str) -> Array:
        return self._arrays[id]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        missing = sum(map(len, self.attrs["missing"].values()))
        return (
            f"Frames of {counted(len(self), 'utterance')} ({missing:,} missing): "
            f"{counted(len(self.columns), 'feature')}"
        )


def features(
    source: Source,
    name: str | Callable[..., Any],
    *,
    stream: str | None = None,
    rate: float | None = None,
    sensors: Sequence[str] | None = None,
    workers: int | None = None,
) -> Any:
    """A feature set, by name or as a function, of a corpus, an utterance or a bare signal.

    Of a corpus, a DataFrame by id, or ``Frames``. Of an utterance or a signal with its ``rate``,
    a Series, or a DataFrame of frames by time. What cannot be measured is NaN or has no frames,
    and ``attrs["missing"]`` lists those ids by cause.
    """
    if not callable(name) and name not in SETS:
        raise UnknownNameError("feature set", name, SETS)
    chosen = own_set(name) if callable(name) else SETS[name]
    label = "own" if callable(name) else name
    stream = stream or chosen.streams[0]
    if stream not in chosen.streams:
        raise UsageError(f"{label} features are of {' or '.join(chosen.streams)}, not {stream!r}.")
    many = isinstance(source, Corpus | Segments | str | PathLike)
    settings: dict[str, Any] = {}
    if stream == "ema":
        source = ema_source(source, rate)
        settings["sensors"] = chosen_sensors(source, sensors)
    elif sensors is not None:
        raise UsageError(f"sensors= is for the features of EMA, not of {stream}.")
    names = None if chosen.columns is None else list(chosen.columns(settings.get("sensors", ())))
    spans = spans_of(source)
    if spans is not None and rate is not None:
        raise UsageError("Only a bare signal takes a rate.")
    each = chosen.each(spans) if spans and chosen.each else {}
    job = _Job(chosen, label, stream, settings, each, names)
    # For one signal too, as the last digits of a matrix product depend on the threads.
    with one_blas_thread():
        if spans is None:
            return job.of_one("signal", "usable", signal_of(source, rate, stream))
        if many:
            return job.of_many(spans, workers)
        (status,), id = spans.status(stream), spans.labels.index[0]
        return job.of_one(id, status, spans.reader(stream, 0)() if status == "usable" else None)


@dataclass(frozen=True)
class _Job:
    chosen: FeatureSet
    label: str
    stream: str
    settings: dict[str, Any]
    each: Mapping[str, Sequence[Any]]
    columns: list[str] | None

    def of_one(self, id: str, status: str, signal: Any) -> pd.DataFrame | pd.Series:
        found = None if signal is None else self.chosen.compute(signal, **self._settings(0))
        columns, framed, (values,) = self._laid_out([_flat(found)])
        result: pd.DataFrame | pd.Series
        if framed:
            result = pd.DataFrame(values.reshape(-1, len(columns)), columns=columns)
            if self.chosen.framed and len(values):
                steps = np.arange(len(result)) / FRAME_RATE
                times = signal["time"].values if self.stream == "ema" else signal.start + steps
                result.index = pd.Index(times, name="time")
        else:
            result = pd.Series(values if len(values) else np.nan, columns, np.float32, id)
        result.attrs = _gaps([id], [status], [values], result.to_numpy())
        return result

    def of_many(self, spans: Spans, workers: int | None) -> pd.DataFrame | Frames:
        status = spans.status(self.stream)
        usable = [i for i, one in enumerate(status) if one == "usable"]
        rate = self._frame_rate(spans, usable) if self.chosen.framed else None
        found = dict(zip(usable, self._cached(spans, usable, workers), strict=True))
        arrays = [found.get(i, _NOTHING) for i in range(len(status))]
        columns, framed, arrays = self._laid_out(arrays)
        ids = spans.labels.index if spans.segments is None else pd.RangeIndex(len(status))
        if framed:
            shaped = {id: a.reshape(-1, len(columns)) for id, a in zip(ids, arrays, strict=True)}
            return Frames(shaped, tuple(columns), rate, _gaps(ids, status, arrays, None))
        values = np.full((len(ids), len(columns)), np.nan, np.float32)
        for row, array in zip(values, arrays, strict=True):
            row[: len(array)] = array
        table = pd.DataFrame(values, ids, columns)
        table.attrs = _gaps(ids, status, arrays, values)
        return table

    def _cached(self, spans: Spans, usable: list[int], workers: int | None) -> Sequence[Array]:
        ids, seconds = spans.labels.index.tolist(), spans.labels["duration"].to_numpy()[usable]

        def job(i: int) -> Callable[[], Array]:
            read, settings = spans.reader(self.stream, usable[i]), self._settings(usable[i])
            return partial(_of_utterance, self.chosen.compute, read, settings, ids[usable[i]])

        if self.chosen.revision is None or not usable:
            return [job(i)() for i in range(len(usable))]
        identities = spans.identities(self.stream)
        return cached_jobs(
            spans.corpus.cache / f"features-{self.label}-{self.stream}",
            [f"{self.chosen.revision} {self._settings(i)} {identities[i]}" for i in usable],
            job,
            label=f"Computing {self.label} features",
            workers=workers,
            worth_processes=lambda missing: seconds[missing].sum() >= self.chosen.threads_up_to_s,
            needs=spans.needs,
        )

    def _settings(self, place: int) -> dict[str, Any]:
        return self.settings | {name: values[place] for name, values in self.each.items()}

    def _laid_out(self, arrays: list[Array]) -> tuple[list[str], bool, list[Array]]:
        return (
            unpacked(arrays) if self.columns is None else (self.columns, self.chosen.framed, arrays)
        )

    def _frame_rate(self, spans: Spans, usable: list[int]) -> float | None:
        if self.stream != "ema":
            return FRAME_RATE
        stored = spans.corpus.catalog.stream("ema")
        rates = sorted({float(stored["rate"][at]) for at in spans.positions[usable]})
        if len(rates) > 1:
            raise UsageError(
                f"Frames at {listing(f'{hz:g} Hz' for hz in rates)} cannot be compared. "
                "Select the sittings of one rate."
            )
        return rates[0] if rates else None


def _of_utterance(
    compute: Callable[..., Any], read: Callable[[], Any], settings: dict[str, Any], id: str
) -> Array:
    try:
        return _flat(compute(read(), **settings))
    except Exception as error:
        error.add_note(f"In the utterance {id}.")
        raise


def _flat(values: Any) -> Array:
    return _NOTHING if values is None else np.asarray(values, np.float32).ravel()


def _gaps(
    ids: Iterable[Any], status: list[str], arrays: list[Array], values: NDArray[Any] | None
) -> dict[str, Any]:
    missing: dict[str, list[Any]] = {}
    for id, cause, array in zip(ids, status, arrays, strict=True):
        if not len(array):
            missing.setdefault("unmeasurable" if cause == "usable" else cause, []).append(id)
    # Frames are not searched for NaN, which would read them all from the disk.
    return {
        "missing": missing,
        "missing_values": None if values is None else int(np.isnan(values).sum()),
    }
