"""The names of an export's files, and the folder that they go in."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from corpuskit.errors import UsageError, listing
from corpuskit.files import digest, replacing
from corpuskit.store.location import inside_corpus

_DEVICES = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?")


def file_name(id: str) -> str:
    """An id as a name that every system takes, and that leads into no other folder."""
    name = re.sub(r'[\x00-\x1f/\\:*?"<>|]|^[. ]|[. ]$', "_", id)
    return "_" * bool(_DEVICES.fullmatch(name)) + name.encode()[:200].decode(errors="ignore")


def distinct_names(ids: Iterable[str], spell: Callable[[str], str]) -> dict[str, str]:
    """By id. Names that a case-blind disk would run together get part of a hash."""
    names: dict[str, str] = {}
    taken = set()
    for id in ids:
        name = spell(id)
        names[id] = f"{name}_{digest(id)[:6]}" if name.casefold() in taken else name
        taken.add(name.casefold())
    return names


def check_target(out: Path, names: list[str], *, overwrite: bool) -> None:
    """Before anything is written."""
    if inside_corpus(out):
        raise UsageError(f"{out} is inside a corpus. Choose another folder.")
    there = [name for name in names if os.path.lexists(out / name)]
    if there and not overwrite:
        raise UsageError(
            f"{out} already has {listing(there, 3)}. Choose another folder, or add --overwrite."
        )


@contextmanager
def written(path: Path) -> Iterator[BinaryIO]:
    """The file appears when it is whole."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, durable=False) as file:
            yield file
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {str(error.strerror).lower()}.") from error


def put(path: Path, data: bytes) -> None:
    with written(path) as file:
        file.write(data)
