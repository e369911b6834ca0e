"""Streams on one grid that starts at the microphone's first sample, kept in the cache."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.preparation import Preparation
from corpuskit.dataset.stream import Stream
from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.files import digest
from corpuskit.store.cache import cached_arrays
from corpuskit.store.location import cache_home
from corpuskit.timebase import sample_at

Array = NDArray[np.float32]

# Part of every key: raise it when a view's numbers change.
_REVISION = 2
_MARGIN_S = 0.05


@dataclass(frozen=True)
class Views:
    """One stream of many utterances. Sample ``i`` of an array is at ``i / rate`` seconds."""

    rate: float
    frame: tuple[int, ...]
    arrays: list[Array]
    leads: list[int]
    """Zeros at the start of each array, from before its device was recording."""


@lru_cache(12)
def views_of(
    catalog: Catalog, positions: bytes, name: str, rate: int, sensors: tuple[str, ...]
) -> Views:
    """One stream of some utterances. Kept, as every epoch asks for the same."""
    chosen = np.frombuffer(positions, np.intp)
    return _ema(catalog, chosen, sensors) if name == "ema" else _sound(catalog, chosen, name, rate)


def _sound(catalog: Catalog, positions: NDArray[np.intp], name: str, rate: int) -> Views:
    """Audio or EGG, resampled. Values beyond full scale are kept."""
    durations = catalog.table("utterances")["duration"].to_numpy()[positions]

    def compute(stream: Stream, i: int) -> Array:
        return sound_on_grid(stream, rate, durations[i])

    settings = [f"{rate} {duration}" for duration in durations.tolist()]
    return _views(catalog, positions, name, rate, (), settings, compute)


def _ema(catalog: Catalog, positions: NDArray[np.intp], sensors: Sequence[str]) -> Views:
    """Positions of the named sensors, or of all if every sitting has the same."""
    rates = np.unique(catalog.stream("ema")["rate"][positions]).tolist()
    if len(rates) > 1:
        raise UsageError(
            f"The EMA was recorded at unlike rates ({listing(f'{rate:g} Hz' for rate in rates)}). "
            "Select the sittings of one rate."
        )
    sittings = catalog.table("utterances")["sitting"].to_numpy()[positions]
    maps = catalog.sittings["sensors"][list(dict.fromkeys(sittings))].to_dict()
    names = list(sensors or maps[sittings[0]])
    for sitting, known in maps.items():
        if not sensors and set(known) != set(names):
            raise UsageError(
                f"Sittings {sittings[0]} and {sitting} differ in their sensors "
                f"({listing(sorted(set(known) ^ set(names)))}). Name those to use with sensors=."
            )
        if unknown := [name for name in names if name not in known]:
            raise UnknownNameError(f"sensor in sitting {sitting} called", unknown[0], known)
    channels = {sitting: [known[name] for name in names] for sitting, known in maps.items()}

    def compute(stream: Stream, i: int) -> Array:
        preparation, own = preparations.get(sittings[i]), channels[sittings[i]]
        return positions_on_grid(stream, preparation, own, durations[i], 0).astype(np.float32)

    durations = catalog.table("utterances")["duration"].to_numpy()[positions]
    preparations = catalog.preparations
    prepared = {sitting: digest(one.encode()) for sitting, one in preparations.items()}
    settings = [f"{channels[sitting]}{prepared.get(sitting, '')}" for sitting in sittings]
    return _views(catalog, positions, "ema", rates[0], (len(names), 3), settings, compute)


def _views(
    catalog: Catalog,
    positions: NDArray[np.intp],
    name: str,
    rate: float,
    frame: tuple[int, ...],
    settings: list[str],
    compute: Callable[[Stream, int], Array],
) -> Views:
    columns = {
        key: catalog.stream(name)[key][positions]
        for key in ("recording", "start", "stop", "channel", "offset", "drift", "rate")
    }
    rows = zip(settings, *(values.tolist() for values in columns.values()), strict=True)

    def array(i: int) -> Array:
        stream = Stream.of(catalog, name, positions[i])
        assert stream is not None
        return compute(stream, i)

    folder = cache_home() / catalog.manifest.id / f"{name}-{rate:g}hz"
    keys = [f"{_REVISION} {row}" for row in rows]
    arrays = cached_arrays(folder, keys, array, label=f"Preparing {name}")
    first = np.maximum(columns["start"] - (name == "ema"), 0)
    begins = (first / columns["rate"] - columns["offset"]) / (1 + columns["drift"])
    leads = sample_at(np.maximum(begins, 0), rate).tolist()
    return Views(
        rate, frame, [one.reshape(-1, *frame) for one in arrays] if frame else arrays, leads
    )


def positions_on_grid(
    stream: Stream,
    preparation: Preparation | None,
    channels: list[int],
    duration: float,
    before: float,
) -> NDArray[Any]:
    """(frame, channel, axis), with frame ``i`` at ``i / rate``: interpolated if it must be.

    Frames from before the first real one hold ``before``.
    """
    # The ends of a cut lie between its own frames and its neighbours'.
    span = range(max(0, stream.span.start - 1), min(stream.stored.frames, stream.span.stop + 1))
    values = stream.prepared(span, preparation).pick(channels)[..., :3]
    times, rate = stream.clock.times(span.start, span.stop), stream.clock.rate
    lead, last = max(0, int(sample_at(times[0], rate))), math.floor(times[-1] * rate + 1e-3)
    if span.stop > stream.span.stop:
        last = int(sample_at(duration, rate)) - 1
    places = np.interp(np.arange(lead, last + 1) / rate, times, np.arange(len(times))).round(3)
    first = places.astype(np.intp)
    moved = values[first]
    if len(off := np.flatnonzero(places > first)):
        early, late, share = moved[off], values[first[off] + 1], (places - first)[off, None, None]
        # Devices write zeros for a lost position, which must not be blended with a real one.
        lost = np.minimum(*(np.abs(one).sum(axis=2, keepdims=True) for one in (early, late))) == 0
        moved[off] = np.where(lost, 0, early + (late - early) * share)
    return np.concatenate([np.full((lead, *values.shape[1:]), before, values.dtype), moved])


def sound_on_grid(stream: Stream, rate: int, duration: float) -> Array:
    """Sample ``i`` is at ``i / rate``. It ends where the stream or ``duration`` does."""
    clock = stream.clock
    span = clock.cut(-_MARGIN_S, duration + _MARGIN_S, stream.span)
    real = range(
        int(sample_at(max(0, clock.time(span.start)), rate)),
        int(sample_at(min(duration, clock.time(span.stop)), rate)),
    )
    if not real:
        return np.zeros(0, np.float32)
    # soxr puts its first output on its first input. So start from the grid point, among those
    # just before the recording, that falls most nearly on one of the device's samples.
    grid = math.floor(clock.time(span.start) * rate + 1e-6) - np.arange(rate // 100)
    places = (grid / rate * (1 + clock.drift) + clock.offset) * clock.rate
    best = int(np.abs(places - np.rint(places)).round(3).argmin())
    samples = stream.sound(span)
    if padding := span.start - round(places[best]):
        samples = np.concatenate([np.zeros(padding, np.float32), samples])
    device_rate = clock.rate * (1 + clock.drift)
    if device_rate != rate:
        samples = soxr.resample(np.pad(samples, (0, 16)), device_rate, rate)
    view = np.zeros(real.stop, np.float32)
    part = samples[real.start - grid[best] : real.stop - grid[best]]
    view[real.start : real.start + len(part)] = part
    return view
