"""Samples that are too many to hold, and are read a part at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

LONG_BYTES = 32 << 20
"""Samples beyond this stay in their file."""

_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class Blocks:
    """Slices like an array, along its first axis."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[range], NDArray[Any]]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, part: slice) -> NDArray[Any]:
        return self.read(range(len(self))[part])

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


Samples: TypeAlias = NDArray[Any] | Blocks


def held_if_short(samples: Blocks) -> Samples:
    return samples if samples.nbytes > LONG_BYTES else samples[:]


def part_of(samples: Samples, start: int, stop: int) -> Samples:
    """A slice that reads nothing yet."""
    if not isinstance(samples, Blocks):
        return samples[start:stop]

    def read(span: range) -> NDArray[Any]:
        return samples[start + span.start : start + span.stop]

    return Blocks((stop - start, *samples.shape[1:]), samples.dtype, read)


def bytes_of(samples: Samples) -> Iterator[memoryview]:
    """All of them, in order."""
    step = max(1, _BLOCK_BYTES * len(samples) // max(1, samples.nbytes))
    for start in range(0, len(samples), step):
        yield samples[start : start + step].data
