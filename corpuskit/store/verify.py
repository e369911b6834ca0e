"""Check every byte of a corpus against its hashes."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from corpuskit.errors import StoreError
from corpuskit.files import file_digest
from corpuskit.progress import progress
from corpuskit.store.location import find_corpus
from corpuskit.store.manifest import FILE, is_hash, read_manifest, shard_path, table_path
from corpuskit.store.tables import read_table

__all__ = ["Verification", "verify"]

_MEND = " `corpuskit ingest SOURCE --repair` stores its recordings again."


@dataclass(frozen=True)
class Verification:
    """What ``verify`` read, and a sentence for each fault."""

    files: int
    bytes: int
    problems: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(corpus: str | PathLike[str]) -> Verification:
    """Hash the manifest, tables and shards, and decode the tables. Video files are not read."""
    folder = find_corpus(corpus)
    try:
        manifest = read_manifest(folder)
    except StoreError as error:
        return Verification(1, 0, (str(error),))
    problems = []
    if (folder / FILE).read_bytes() != manifest.encode() and read_manifest(folder) == manifest:
        problems.append(f"{folder / FILE} is damaged: it is not as it was written.")
    # Replaced tables too: a Corpus that was opened earlier still reads them.
    paths = {path for path in (folder / "tables").glob("*.parquet") if is_hash(path.stem)}
    paths |= {table_path(folder, hash) for hash in manifest.tables.values()}
    paths |= {shard_path(folder, hash) for hash in manifest.shards}
    problems += problems_of(sorted(paths)).values()
    for name in () if problems else manifest.tables:
        try:
            read_table(folder, manifest, name)
        except StoreError as error:
            problems.append(str(error))
    size = sum(path.stat().st_size for path in paths if path.is_file())
    return Verification(len(paths) + 1, size, tuple(problems))


def problems_of(paths: list[Path]) -> dict[Path, str]:
    """A sentence for each file that is not what its name says."""
    problems = {}
    with ThreadPoolExecutor(4) as pool, progress("Verifying", len(paths)) as advance:
        for path, problem in zip(paths, pool.map(_problem, paths), strict=True):
            advance(1)
            if problem:
                problems[path] = problem + (_MEND if path.suffix == ".h5" else "")
    return problems


def _problem(path: Path) -> str:
    if not path.is_file():
        return f"{path} is missing."
    if file_digest(path) != path.stem:
        return f"{path} is damaged: its contents do not match its hash."
    return ""
