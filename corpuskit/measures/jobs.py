"""What a worker does for a measure. It needs numpy alone, so that workers start quickly."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from corpuskit.signals.blas import one_blas_thread
from corpuskit.signals.samples import to_float
from corpuskit.store.shard import Stored
from corpuskit.timebase import Clock

Columns: TypeAlias = Mapping[str, Any]
"""By name, arrays of one length; or for a single row, numbers."""


@dataclass(frozen=True)
class Signal:
    """One channel of audio or EGG. Sample ``i`` is at ``start + i / rate`` seconds."""

    samples: NDArray[np.floating[Any]]
    rate: float
    """On the microphone's clock, so with drift it is not a whole number."""
    start: float = 0.0


@dataclass(frozen=True)
class Measure:
    """How to measure one stream of one utterance."""

    name: str
    stream: str
    compute: Callable[..., Columns]
    """Takes a ``Signal``, or for EMA the Dataset, and then the settings by name.

    A worker imports its module. Input that is silent, short or NaN is no error: it gives NaN.
    """
    values: Sequence[str]
    """The columns that hold measurements. Every table has them, and their NaNs are counted."""
    one_row: bool = False
    """Whether an utterance with no values has a row all the same. Not for events."""
    columns: Sequence[str] = ()
    """If there are other numbers than ``values``, such as time: all that every table has."""
    speed: float = 100
    """Roughly, times real time on a core. Work of under a second starts no process."""
    revision: int = 1
    """Part of the cache's keys: raise it when the numbers change."""


@dataclass(frozen=True)
class Task:
    """One utterance's share of a job."""

    read: Callable[[], Any]
    settings: Mapping[str, Any]


@dataclass(frozen=True)
class Block:
    """The rows of those tasks of a job that gave the same columns, end to end."""

    places: list[int]
    counts: list[int]
    columns: dict[str, NDArray[Any]]


def read_signal(folder: Path, stored: Stored, span: range, channel: int, clock: Clock) -> Signal:
    samples = to_float(stored.read(folder, span)[:, channel - 1])
    return Signal(samples, clock.rate * (1 + clock.drift), clock.time(span.start))


def work(compute: Callable[..., Columns], tasks: Sequence[Task]) -> list[Block]:
    alike: dict[Any, dict[int, list[NDArray[Any]]]] = {}
    with one_blas_thread():  # Or the last digits would depend on the number of cores.
        for place, task in enumerate(tasks):
            result = compute(task.read(), **task.settings)
            arrays = [np.atleast_1d(values) for values in result.values()]
            alike.setdefault((tuple(result), *(one.dtype for one in arrays)), {})[place] = arrays
    return [
        Block(
            list(found),
            [len(arrays[0]) if arrays else 0 for arrays in found.values()],
            dict(zip(names, map(np.concatenate, zip(*found.values(), strict=True)), strict=True)),
        )
        for (names, *_), found in alike.items()
    ]
