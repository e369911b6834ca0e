"""The one way in which a corpus changes: under a lock, by new files and then a new manifest."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import pyarrow as pa

from corpuskit.errors import StoreError, listing
from corpuskit.files import digest, flush_to_disk, is_link, replacing
from corpuskit.store import manifest as manifests
from corpuskit.store.manifest import Manifest, has_manifest, read_manifest, shard_path, table_path
from corpuskit.store.soundness import fault_in
from corpuskit.store.tables import COLUMNS, encode, read_table

LOCK, SCRATCH = ".lock", ".incoming"
FOLDERS = (SCRATCH, "shards", "tables")


class Writer:
    """Commits to a corpus. Made by ``writing``."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = (
            read_manifest(folder) if has_manifest(folder) else Manifest(os.urandom(16).hex())
        )
        # A name of its own, where the workers of a killed run cannot be writing.
        self.scratch = folder / SCRATCH / os.urandom(8).hex()
        self._shards: dict[str, int] = {}
        self._retired: set[str] = set()
        self._read: dict[str, pd.DataFrame] = {}

    def table(self, name: str) -> pd.DataFrame:
        """As last committed. Do not change it in place: a commit takes it to be as it was read."""
        if name not in self._read:
            self._read[name] = read_table(self.folder, self.manifest, name)
        return self._read[name]

    def accept_shard(self, hash: str) -> None:
        """Flush a shard that a worker wrote to ``scratch``. The next commit takes it in."""
        draft = self.scratch / shard_path(self.folder, hash).name
        flush_to_disk(draft)
        self._shards[hash] = draft.stat().st_size

    def retire_shards(self, hashes: set[str]) -> None:
        """The next commit leaves these out, and then deletes them."""
        self._retired |= hashes

    def commit(self, tables: Mapping[str, pd.DataFrame], **changes: Any) -> None:
        """Replace some tables and fields of the manifest, all at once or not at all."""
        stored = self.manifest.tables
        names = [n for n in tables if n not in stored or tables[n] is not self._read.get(n)]
        with ThreadPoolExecutor(4) as pool:
            written = pool.map(self._write, names, map(tables.get, names))
            hashes = stored | dict(zip(names, written, strict=True))
        for hash in self._shards:
            target = shard_path(self.folder, hash)
            (self.scratch / target.name).replace(target)
        shards, self._shards = {**self.manifest.shards, **self._shards}, {}
        shards = {hash: size for hash, size in shards.items() if hash not in self._retired}
        manifest = replace(self.manifest, tables=hashes, shards=shards, **changes)
        if manifest == self.manifest:
            return
        flush_to_disk(self.folder / "tables")
        flush_to_disk(self.folder / "shards")
        with replacing(self.folder / manifests.FILE, scratch=self.scratch) as file:
            file.write(manifest.encode())
        flush_to_disk(self.folder)
        self.manifest = manifest
        self._read = {name: table for name, table in self._read.items() if name not in names}
        while self._retired:
            shard_path(self.folder, self._retired.pop()).unlink(missing_ok=True)

    def _write(self, name: str, table: pd.DataFrame) -> str:
        arrow = pa.Table.from_pandas(table, preserve_index=False, nthreads=1)
        if fault := fault_in(name, arrow, COLUMNS.get(name, {})):
            raise StoreError(f"{self.folder} cannot take this {name} table: {fault}.")
        hash = digest(data := encode(table))
        if hash != self.manifest.tables.get(name):
            with replacing(table_path(self.folder, hash), scratch=self.scratch) as file:
                file.write(data)
        return hash


@contextmanager
def writing(folder: Path, *, seen: Manifest | None = None) -> Iterator[Writer]:
    """Lock a corpus, or start one in an empty folder. A second writer is refused at once.

    ``seen`` is the state from which the change was worked out.
    """
    refuse_links(folder)
    _refuse_foreign(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / LOCK, timeout=0):
            writer = Writer(folder)
            if seen and seen.tables.get("withdrawals") != writer.manifest.tables.get("withdrawals"):
                # Or rows about them could be stored anew.
                raise StoreError(f"A speaker has been removed from {folder}. Load it again.")
            _clear_away_crash(writer)
            for made in (writer.scratch, folder / "shards", folder / "tables"):
                made.mkdir(parents=True, exist_ok=True)
            try:
                yield writer
            finally:
                shutil.rmtree(writer.scratch, ignore_errors=True)
            # Left after a failure, the empty folder tells the next writer to look for remains.
            shutil.rmtree(folder / SCRATCH, ignore_errors=True)
    except filelock.Timeout as error:
        raise StoreError(
            f"Another process is writing to {folder}. Try again when it has ended."
        ) from error
    except OSError as error:
        if error.errno is None:
            raise
        raise StoreError(
            f"Cannot write to {folder}: {str(error.strerror).lower()}. What was committed is "
            "whole; mend the cause and run the command again to finish."
        ) from error


def refuse_links(folder: Path) -> None:
    """Through one, a stranger's corpus could have files elsewhere emptied or deleted."""
    for name in (LOCK, *FOLDERS):
        if is_link(path := folder / name):
            raise StoreError(f"{path} is a link, and corpuskit writes through none.")


def _refuse_foreign(folder: Path) -> None:
    if folder.is_file():
        raise StoreError(f"{folder} is a file. A corpus needs a folder.")
    if folder.is_dir() and not has_manifest(folder):
        # All that a first ingest can leave, if it never got to commit.
        ours = {
            name
            for name in ("shards", "tables")
            if all(manifests.is_hash(path.stem) for path in folder.glob(f"{name}/*"))
        }
        names = {path.name for path in folder.glob("[!.]*")}
        if theirs := sorted(names - ours - {"lost+found"}):
            raise StoreError(
                f"{folder} is not a corpus, and holds other files ({listing(theirs, 3)}). "
                "Choose a new or empty folder."
            )


def _clear_away_crash(writer: Writer) -> None:
    """A crash between moving shards in and replacing the manifest leaves shards unlisted."""
    crashed = (writer.folder / SCRATCH).exists()
    shutil.rmtree(writer.folder / SCRATCH, ignore_errors=True)
    if crashed and has_manifest(writer.folder):
        for path in (writer.folder / "shards").glob("*.h5"):
            if manifests.is_hash(path.stem) and path.stem not in writer.manifest.shards:
                path.unlink()
