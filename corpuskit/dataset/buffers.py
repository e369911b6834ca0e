"""Memory for batches, used again once nothing refers to it.

A batch is too large for the allocator to keep, and fresh pages cost more than filling them.
"""

from __future__ import annotations

import math
import weakref
from collections import deque
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

__all__ = ["recycled"]

_RECYCLED_BYTES = range(1 << 20, 64 << 20)
_free: deque[NDArray[np.float32]] = deque(maxlen=16)


def recycled(shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Like ``np.empty``. The array is the caller's for as long as it, or any view of it, lives."""
    count = math.prod(shape)
    if 4 * count not in _RECYCLED_BYTES:
        return np.empty(shape, np.float32)
    memory = _take(count)
    # Through a memoryview, so that views keep `owner` alive rather than the memory behind it.
    owner = np.frombuffer(memory.data, np.float32, count)
    weakref.finalize(owner, _free.append, memory).atexit = False
    return owner.reshape(shape)


def _take(count: int) -> NDArray[np.float32]:
    with suppress(IndexError):  # Another thread took the last one.
        for _ in range(len(_free)):
            memory = _free.popleft()
            if count <= len(memory) <= 2 * count:
                return memory
            _free.append(memory)
    return np.empty(count, np.float32)
