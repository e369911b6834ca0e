"""Streams on one grid that starts at the microphone's first sample, kept in the cache."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.grid import positions_on_grid, sound_on_grid
from corpuskit.dataset.stream import Stream
from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit.files import digest
from corpuskit.store.cache import Cached, cached_arrays
from corpuskit.store.caches import cache_folder
from corpuskit.timebase import sample_at

Array = NDArray[np.float32]

# Part of every key: raise it when a view's numbers change.
_REVISION = 2


@dataclass(frozen=True)
class Views:
    """One stream of many utterances. Sample ``i`` of an array is at ``i / rate`` seconds."""

    rate: float
    frame: tuple[int, ...]
    flat: Cached
    leads: NDArray[np.int64]
    """Zeros at the start of each array, from before its device was recording."""

    def arrays(self, places: NDArray[np.intp] | slice) -> list[Array]:
        flat = self.flat.at(places)
        return [one.reshape(-1, *self.frame) for one in flat] if self.frame else flat


@lru_cache(12)
def views_of(
    catalog: Catalog, positions: bytes, name: str, rate: int, sensors: tuple[str, ...]
) -> Views:
    """One stream of some utterances. Kept, as every epoch asks for the same."""
    chosen = np.frombuffer(positions, np.intp)
    return _ema(catalog, chosen, sensors) if name == "ema" else _sound(catalog, chosen, name, rate)


def forget() -> None:
    """Let go of the cache's files, which Windows does not delete while they are mapped."""
    views_of.cache_clear()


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

    folder = cache_folder(catalog.folder, catalog.manifest.id) / f"{name}-{rate:g}hz"
    keys = [f"{_REVISION} {row}" for row in rows]
    arrays = cached_arrays(folder, keys, array, label=f"Preparing {name}")
    first = np.maximum(columns["start"] - (name == "ema"), 0)
    begins = (first / columns["rate"] - columns["offset"]) / (1 + columns["drift"])
    return Views(rate, frame, arrays, sample_at(np.maximum(begins, 0), rate))
