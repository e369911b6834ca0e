"""A stream on the grid that starts at the microphone's first sample."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from corpuskit.dataset.preparation import Preparation
from corpuskit.dataset.stream import Stream
from corpuskit.timebase import sample_at

Array = NDArray[np.float32]

_MARGIN_S = 0.05
_BLOCK = 1 << 20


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
    return np.concatenate([np.zeros(0, np.float32), *sound_in_blocks(stream, rate, duration)])


def sound_in_blocks(stream: Stream, rate: int, duration: float) -> Iterator[Array]:
    """``sound_on_grid``, a part at a time."""
    clock = stream.clock
    span = clock.cut(-_MARGIN_S, duration + _MARGIN_S, stream.span)
    begins = clock.time(span.start)
    real = range(
        int(sample_at(max(0, begins), rate)),
        int(sample_at(min(duration, clock.time(span.stop)), rate)),
    )
    if not real:
        return
    # soxr puts its first output on its first input. So start from the grid point, among those
    # just before the recording, that falls most nearly on one of the device's samples.
    grid = math.floor(begins * rate + 1e-6) - np.arange(rate // 100)
    places = (grid / rate * (1 + clock.drift) + clock.offset) * clock.rate
    best = int(np.abs(places - np.rint(places)).round(3).argmin())
    yield np.zeros(real.start, np.float32)
    at = int(grid[best])
    for block in _resampled(stream, span, span.start - round(places[best]), rate):
        yield block[max(0, real.start - at) : max(0, real.stop - at)]
        at += len(block)
    yield np.zeros(max(0, real.stop - max(at, real.start)), np.float32)


def _resampled(stream: Stream, span: range, padding: int, rate: int) -> Iterator[Array]:
    own = stream.clock.rate * (1 + stream.clock.drift)
    blocks = (stream.sound(span[i : i + _BLOCK]) for i in range(0, len(span), _BLOCK))
    if own == rate:
        yield np.zeros(padding, np.float32)
        yield from blocks
        return
    resampler = soxr.ResampleStream(own, rate, 1)
    yield resampler.resample_chunk(np.zeros(padding, np.float32))
    yield from map(resampler.resample_chunk, blocks)
    yield resampler.resample_chunk(np.zeros(16, np.float32), last=True)
