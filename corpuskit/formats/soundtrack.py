"""A video's sound, by which the video is put on the microphone's clock."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from corpuskit.formats.blocks import LONG_BYTES, Blocks
from corpuskit.formats.video import container_of

RATE = 16_000

_GAP_S = 0.01
_LONGEST_S = 24 * 3600


@contextmanager
def soundtrack(path: Path) -> Iterator[Blocks | None]:
    """Mono samples at ``RATE``, of which the first is at the first frame. None without sound."""
    with tempfile.SpooledTemporaryFile(LONG_BYTES) as file:
        with container_of(path) as container:
            if container.streams.audio:
                _decode(container, file)

        def read(span: range) -> NDArray[Any]:
            file.seek(2 * span.start)
            return np.frombuffer(file.read(2 * len(span)), np.int16)[:, None]

        frames = file.tell() // 2
        yield Blocks((frames, 1), np.dtype(np.int16), read) if frames else None


def _decode(container: Any, file: IO[bytes]) -> None:
    import av

    picture, resampler = container.streams.video[0], av.AudioResampler("s16", "mono", RATE)
    origin, at = float((picture.start_time or 0) * picture.time_base), None
    for packet in container.demux(container.streams.audio[0]):
        for frame in (part for whole in packet.decode() for part in resampler.resample(whole)):
            due = round((frame.time - origin) * RATE) if frame.time is not None else at or 0
            # Timestamps are coarse, so they count only at the start and where sound is missing.
            if at is None or due - at > _GAP_S * RATE:
                at = due
            if at > _LONGEST_S * RATE:
                return
            samples = frame.to_ndarray()[0]
            for missing in range(at - file.tell() // 2, 0, -RATE):
                file.write(bytes(2 * min(missing, RATE)))
            file.write(samples[max(0, -at) :].tobytes())
            at += len(samples)
