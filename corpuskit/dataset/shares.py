"""One pass, divided among the ranks of a distributed training and their workers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from corpuskit.errors import UsageError, counted

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Share:
    """One process's part. A rank's workers take its batches in turn, as a DataLoader asks them."""

    rank: int = 0
    world_size: int = 1
    worker: int = 0
    num_workers: int = 1

    def __post_init__(self) -> None:
        for one, all in (("rank", "world_size"), ("worker", "num_workers")):
            place, count = getattr(self, one), getattr(self, all)
            whole = isinstance(place, Integral) and isinstance(count, Integral)
            if not whole or not 0 <= int(place) < int(count):
                raise UsageError(
                    f"{one} is a whole number from 0 to one less than {all}: "
                    f"not {place!r}, with {all}={count!r}."
                )

    def of(self, steps: Sequence[Sequence[Batch]]) -> list[Batch]:
        return [step[self.rank] for step in steps[self.worker :: self.num_workers]]


def batch_sizes(count: int, size: int, world_size: int, *, drop_last: bool) -> NDArray[np.intp]:
    """Of all ranks' batches, step by step: none empty, and none over ``size``.

    A rank with a batch fewer would leave the others waiting for its gradients for ever. So the
    last step is evened out, with the one before it if need be, and nothing is repeated or dropped.
    """
    if size < 1:
        raise UsageError(f"size must be at least 1, not {size}.")
    if drop_last:
        return np.full(count // (size * world_size) * world_size, size)
    sizes = np.full(-(-count // (size * world_size)) * world_size, size)
    if len(sizes) > count:
        raise UsageError(
            f"{counted(count, 'item')} in batches of {size} cannot give {world_size} ranks equally "
            "many batches. Where they need not keep in step, give each corpus[rank::world_size]."
        )
    lacking = sizes.sum() - count
    last = world_size if lacking <= world_size * (size - 1) else 2 * world_size
    sizes[-last:] -= (lacking + np.arange(last)) // last
    return sizes
