"""Video files, which a corpus refers to and does not copy."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpuskit.errors import FileError, MissingExtraError
from corpuskit.files import digest
from corpuskit.formats.source import COPY_AGAIN, opened, wrong_format

__all__ = ["SUFFIXES", "VideoFile", "fingerprint", "read_video"]

SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".avi", ".mts", ".m2ts", ".mxf", ".webm", ".mpg")

_BLOCK_BYTES, _BLOCKS = 1 << 20, 64
_MISSING_S = 0.3


@dataclass(frozen=True)
class VideoFile:
    """What a video's container says of it."""

    size: int
    hash: str
    frame_rate: float
    frame_count: int
    width: int
    height: int
    codec: str


def fingerprint(path: Path) -> str:
    """Hash a file up to 64 MiB whole, and 64 evenly spaced MiB of a larger one.

    A corpus's 4K video runs to hundreds of gigabytes, which would take hours to read.
    """
    with opened(path) as (file, size):
        step = max(_BLOCK_BYTES, (size - _BLOCK_BYTES) // (_BLOCKS - 1))
        hashes = [str(size)]
        for start in range(0, size, step):
            file.seek(start)
            hashes.append(digest(file.read(_BLOCK_BYTES)))
    return digest(*hashes)


@contextmanager
def container_of(path: Path) -> Iterator[Any]:
    """An open video. FFmpeg's errors become a FileError."""
    try:
        import av
    except ImportError as error:
        raise MissingExtraError("Reading video", "video") from error

    with opened(path) as (file, _):
        try:
            # A playlist under a video's name must not make FFmpeg fetch anything.
            with av.open(file, "r", options={"protocol_whitelist": "none"}) as container:
                if not container.streams.video:
                    raise FileError(path, "it holds no picture.")
                yield container
        except av.FFmpegError as error:
            detail = "A recording that was cut short or never closed looks like this too."
            raise wrong_format(path, "a readable video", detail) from error


def read_video(path: Path) -> VideoFile:
    """Read a video's metadata, and check that its last frames are there."""
    with container_of(path) as container:
        stream = container.streams.video[0]
        if (codec := stream.codec_context) is None:
            raise FileError(path, "FFmpeg does not know its codec. Export it as MP4 with H.264.")
        rate = stream.average_rate or stream.guessed_rate
        count = _count_frames(path, container, stream)
        if not rate or not count:
            raise FileError(path, "it holds no frames, or no frame rate.")
        picture = (codec.width, codec.height, codec.name)
    return VideoFile(path.stat().st_size, fingerprint(path), float(rate), count, *picture)


def _count_frames(path: Path, container: Any, stream: Any) -> int:
    if stream.frames and stream.duration:
        container.seek((stream.start_time or 0) + stream.duration, stream=stream)
        promised = float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    else:
        promised = ((container.start_time or 0) + (container.duration or 0)) / 1e6
    count, end = 0, 0.0
    for packet in container.demux():
        if packet.size:
            count += packet.stream is stream
            ticks = (packet.pts or packet.dts or 0) + (packet.duration or 0)
            end = max(end, float(ticks * packet.time_base))
    if promised - end > _MISSING_S:
        raise FileError(path, f"its last {promised - end:.1f} s are missing. {COPY_AGAIN}")
    return int(stream.frames if stream.frames and stream.duration else count)
