"""Files that nothing needs, in a corpus and in the cache: finding, counting and deleting them."""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from corpuskit.dataset.views import forget
from corpuskit.errors import StoreError, UsageError
from corpuskit.files import flush_to_disk
from corpuskit.store.caches import OWNER, is_abandoned, owner_of
from corpuskit.store.location import cache_home
from corpuskit.store.manifest import Manifest, is_hash
from corpuskit.store.writer import LOCK, SCRATCH

_DAY_S = 86_400
# A draft that is being written changes more often than this.
_DEAD_DRAFT_S = 3600


@dataclass(frozen=True)
class Freed:
    """One line of the account."""

    what: str
    count: int
    bytes: int


@dataclass(frozen=True)
class Spare:
    """Files and whole folders that can go."""

    what: str
    paths: list[Path]

    def measured(self) -> Freed:
        files = [file for path in self.paths for file in _files(path)]
        return Freed(self.what, len(files), sum(map(_size, files)))

    def delete(self) -> None:
        """No link is followed. It is on the disk at the end, or a power cut could undo it."""
        forget()
        try:
            for path in self.paths:
                if _is_folder(path):
                    shutil.rmtree(path)
                else:
                    path.unlink(missing_ok=True)
            for folder in {path.parent for path in self.paths}:
                flush_to_disk(folder)
                if folder.parent == cache_home():
                    with suppress(OSError):  # It goes with the last copy's cache.
                        folder.rmdir()
        except OSError as error:
            raise StoreError(
                f"Cannot delete {error.filename}: {str(error.strerror).lower()}. Stop the programs "
                "that use the corpus, and run this again to finish."
            ) from error


def account(lines: Iterable[Freed]) -> list[str]:
    """For people to read."""
    return [f"  {size(one.bytes):>10}  {one.what}: {one.count:,}" for one in lines]


def size(count: int) -> str:
    unit, each = ("GB", 1e9) if count >= 1e9 else ("MB", 1e6) if count >= 1e6 else ("kB", 1e3)
    return f"{count / each:,.1f} {unit}"


def old_tables(folder: Path, manifest: Manifest) -> Spare:
    return Spare("old tables", _unlisted(folder / "tables", ".parquet", manifest.tables.values()))


def unlisted_shards(folder: Path, manifest: Manifest) -> Spare:
    return Spare("files that a crash left", _unlisted(folder / "shards", ".h5", manifest.shards))


def crash_remains(folder: Path, manifest: Manifest) -> Freed:
    """With the drafts, which every writer clears away."""
    shards = unlisted_shards(folder, manifest)
    return Spare(shards.what, [*shards.paths, *(folder / SCRATCH).glob("*")]).measured()


def _unlisted(folder: Path, suffix: str, listed: Iterable[str]) -> list[Path]:
    hashes = set(listed)
    paths = (path for path in folder.glob(f"*{suffix}") if not _is_folder(path))
    return sorted(path for path in paths if is_hash(path.stem) and path.stem not in hashes)


def stale_caches(caches: Iterable[Path], unused_days: float) -> list[Spare]:
    """Those whose corpus is gone, and in the others the files that nothing has used lately."""
    if not unused_days >= 0:
        raise UsageError(f"The days that a file has lain unused cannot be {unused_days}.")
    gone: dict[Path | None, list[Path]] = {}
    unused, now = [], time.time()
    for cache in caches:
        if is_abandoned(cache):
            gone.setdefault(owner_of(cache), []).append(cache)
            continue
        for path in (path for path in _files(cache) if path.name not in (OWNER, LOCK)):
            most = _DEAD_DRAFT_S if path.suffix == ".part" else unused_days * _DAY_S
            if now - _last_used(path) >= most:
                unused.append(path)
    lately = f" unused for {unused_days:g} days" if unused_days else ""
    return [
        Spare(f"cache files{lately}", unused),
        Spare("cache files of earlier versions", gone.pop(None, [])),
        *(Spare(f"cache files of {place}, which is gone", some) for place, some in gone.items()),
    ]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _files(path: Path) -> list[Path]:
    if not _is_folder(path):
        return [path]
    return [Path(folder, name) for folder, _, names in os.walk(path) for name in names]


def _size(path: Path) -> int:
    return path.lstat().st_size if os.path.lexists(path) else 0


def _last_used(path: Path) -> float:
    return path.lstat().st_mtime if os.path.lexists(path) else 0.0
