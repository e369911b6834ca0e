"""What every reader does before it trusts a file."""

from __future__ import annotations

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corpuskit.errors import FileError

MOST_BYTES = 8 << 30
MOST_CHANNELS = 256
COPY_AGAIN = "The file is cut short; copy it from the recording computer again."

_SPARSE_FROM, _SPARSEST = 4_000_000, 32

_SIGNATURES = {
    b"RIFF": "a WAV or AVI file",
    b"fLaC": "a FLAC file",
    b"MATLAB": "a MATLAB file",
    b"AG50xDATA": "a Carstens file",
    b"PK\x03\x04": "a zip archive or an Office file",
    b"%PDF": "a PDF",
    b"<!DOCTYPE": "a web page",
    b"<html": "a web page",
    b"version https://git-lfs": "a Git LFS pointer (run `git lfs pull` to get the data)",
}


@contextmanager
def opened(path: Path) -> Iterator[tuple[BinaryIO, int]]:
    """An open, non-empty file and its size. The system's errors become a FileError."""
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise FileError(path, "this is a folder, not a file.")
        if not (size := status.st_size):
            raise FileError(path, "the file is empty.")
        with path.open("rb") as file:
            yield file, size
    except OSError as error:
        raise FileError(path, f"{str(error.strerror or error).lower()}.") from error


def read_whole(path: Path, most_bytes: int) -> bytes:
    """A file's contents, if they are within a limit."""
    with opened(path) as (file, size):
        refuse_oversized(path, size, most_bytes)
        return file.read(size)


def refuse_oversized(path: Path, claimed_bytes: int, most_bytes: int = MOST_BYTES) -> None:
    """Stop before memory is set aside for what a header claims."""
    if claimed_bytes > most_bytes:
        raise FileError(
            path,
            f"it claims {claimed_bytes / 2**20:,.0f} MiB of data, over the limit of "
            f"{most_bytes / 2**20:,.0f} MiB for such a file. Split it, or check that it is whole.",
        )


def refuse_many_channels(path: Path, channels: int) -> None:
    """Each is screened on its own, so a wrong count would cost minutes."""
    if channels > MOST_CHANNELS:
        raise FileError(path, f"its {channels:,} channels are over the limit of {MOST_CHANNELS}.")


def refuse_sparse(path: Path, held: int, needed: float, reason: str) -> None:
    """Stop before a few numbers are spread over a large array of blanks."""
    if needed > max(_SPARSE_FROM, _SPARSEST * held):
        raise FileError(
            path,
            f"{reason}: {needed / held:,.0f} blanks for each number are over the limit of "
            f"{_SPARSEST}.",
        )


def wrong_format(path: Path, expected: str, detail: str = "") -> FileError:
    """An error that says what the file is instead, where its first bytes tell."""
    with opened(path) as (file, _):
        head = file.read(32)
    for signature, kind in _SIGNATURES.items():
        if head.startswith(signature):
            return FileError(
                path, f"cannot be read as {expected}: it starts like {kind}. {detail}".strip()
            )
    return FileError(path, f"this is not {expected}. {detail}".strip())
