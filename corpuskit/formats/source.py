"""What every reader does before it trusts a file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corpuskit.errors import FileError

MOST_BYTES = 8 << 30
COPY_AGAIN = "The file is cut short; copy it from the recording computer again."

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
        if path.is_dir():
            raise FileError(path, "this is a folder, not a file.")
        size = path.stat().st_size
        if not size:
            raise FileError(path, "the file is empty.")
        with path.open("rb") as file:
            yield file, size
    except OSError as error:
        raise FileError(path, f"{str(error.strerror or error).lower()}.") from error


def refuse_oversized(path: Path, claimed_bytes: int, most_bytes: int = MOST_BYTES) -> None:
    """Stop before memory is set aside for what a header claims."""
    if claimed_bytes > most_bytes:
        raise FileError(
            path,
            f"it claims {claimed_bytes / 2**20:,.0f} MiB of data, over the limit of "
            f"{most_bytes / 2**20:,.0f} MiB for such a file. Split it, or check that it is whole.",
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
