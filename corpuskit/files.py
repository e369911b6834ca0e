"""Hashing files, and writing them so that a crash leaves either the old one or the new one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import xxhash

__all__ = [
    "digest",
    "digest_of",
    "file_digest",
    "flush_to_disk",
    "is_link",
    "read_ahead",
    "replacing",
]


def digest(*parts: bytes | memoryview | str) -> str:
    """The XXH3-128 hash of the parts, end to end, as 32 hex digits."""
    return digest_of(parts)


def digest_of(parts: Iterable[bytes | memoryview | str]) -> str:
    """``digest`` of parts that come one at a time."""
    state = xxhash.xxh3_128()
    for part in parts:
        state.update(part.encode(errors="surrogatepass") if isinstance(part, str) else part)
    return state.hexdigest()


def file_digest(path: Path) -> str:
    """``digest`` of a file's bytes."""
    with path.open("rb", buffering=0) as file:
        return digest_of(iter(lambda: file.read(1 << 20), b""))


def read_ahead(paths: Iterable[str]) -> None:
    """Have the system fetch files from disk while other work goes on, where it can."""
    for path in paths if hasattr(os, "posix_fadvise") else ():
        with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_WILLNEED)


def is_link(path: Path) -> bool:
    """Whether writing there could change a file elsewhere. Resolving shows Windows' junctions."""
    named_twice = path.is_file() and path.stat().st_nlink > 1 and path.stat().st_size > 0
    return path.is_symlink() or named_twice or path.resolve().parent != path.parent.resolve()


def flush_to_disk(path: Path) -> None:
    """Make a file's contents, or a folder's list of names, survive a power cut.

    The system may then forget its copy, or gigabytes of shards would push out what is being read.
    """
    if os.name == "nt" and path.is_dir():
        return  # Windows cannot open a folder, and journals its names anyway.
    handle = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(handle)
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(handle, 0, 0, os.POSIX_FADV_DONTNEED)
    finally:
        os.close(handle)


@contextmanager
def replacing(
    path: Path, *, scratch: Path | None = None, durable: bool = True
) -> Iterator[BinaryIO]:
    """Write to a new file, which takes the place of ``path`` once it is whole.

    If ``durable``, it is on the disk by then, and survives a power cut.
    """
    draft = (scratch or path.parent) / f".{os.urandom(8).hex()}.part"
    try:
        with draft.open("xb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
