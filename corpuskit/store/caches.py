"""Which folder of the cache belongs to which corpus."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from corpuskit.errors import CorpusNotFoundError, StoreError
from corpuskit.files import digest, replacing
from corpuskit.store.location import cache_home
from corpuskit.store.manifest import is_hash, read_manifest

OWNER = "corpus.txt"

_OURS = re.compile(r"[0-9a-f]{32}\.(pack|arrow)|\.([0-9a-f]{16}|pack)\.part")


def cache_folder(corpus: Path, id: str) -> Path:
    """The cache of a corpus, with a note of where that corpus is.

    Each copy has its own, as a stranger's corpus can claim any id, and any hash for its samples.
    """
    place = os.fsencode(corpus.resolve())
    folder = cache_home() / id / digest(place)
    if not (folder / OWNER).exists():
        with suppress(OSError):  # Whatever writes there next will name the cause.
            folder.mkdir(parents=True, exist_ok=True)
            with replacing(folder / OWNER, durable=False) as file:
                file.write(place)
    return folder


def caches(id: str = "*") -> Iterator[Path]:
    """The caches of all corpora, or of the copies of one. Other programs' folders are left out."""
    for folder in sorted(cache_home().glob(f"{id}/*/")):
        names = (path.name for path in folder.rglob("*"))
        if is_hash(folder.parent.name) and (owner_of(folder) or any(map(_OURS.fullmatch, names))):
            yield folder


def owner_of(cache: Path) -> Path | None:
    """Where its corpus was. None for a cache from before they said so, which nothing reads."""
    note = cache / OWNER
    place = note.read_bytes() if note.is_file() else b""
    return Path(os.fsdecode(place)) if digest(place) == cache.name else None


def is_abandoned(cache: Path) -> bool:
    """Whether its corpus has been deleted or moved. One that cannot be read may yet be mended."""
    corpus = owner_of(cache)
    try:
        return not (corpus and read_manifest(corpus).id == cache.parent.name)
    except CorpusNotFoundError:
        return True
    except (OSError, StoreError):
        return False
