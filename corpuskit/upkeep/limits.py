"""What a removal cannot reach, in sentences for the user."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.errors import counted, listing
from corpuskit.store.manifest import FILE, is_hash, shard_path
from corpuskit.store.withdrawals import naming
from corpuskit.store.writer import FOLDERS, LOCK
from corpuskit.upkeep.shared import Overlap

# Columns whose text is corpuskit's own, or another speaker's own name.
_NOT_WORDS = (
    *("recording", "recordings", "shard", "signature", "contents", "mark", "array", "dtype"),
    *("speaker", "id", "utterance", "key", "sex", "check", "stream", "severity"),
)


def beyond_reach(
    catalog: Catalog,
    speaker: str,
    tables: dict[str, pd.DataFrame],
    files: list[Path],
    shards: Iterable[str],
    shared: int,
    overlaps: list[Overlap],
) -> Iterator[str]:
    """``tables`` are those that stay, ``shards`` those that go, and ``overlaps`` those kept."""
    if files:
        folders = listing(sorted({file.parent for file in files}), 4)
        yield f"{counted(len(files), 'source file')} in {folders}."
        yield "Their earlier takes, tier files and rows of sheets, wherever you keep those."
    if shared:
        yield (
            f"Whatever there is of {speaker} during the other speakers' utterances, in "
            f"{counted(shared, 'shared recording')}. The source files of those hold the others too."
        )
    if overlaps:
        ids = listing(dict.fromkeys(one.utterance for one in overlaps))
        yield f"The samples that {speaker} has in common with {ids}."
    if named := list(_mentions(tables, speaker)):
        yield f"Other speakers' rows in which {speaker!r} occurs: {listing(named, 8)}."
    if emptied := _emptied_splits(catalog.table("splits"), tables.get("splits")):
        yield f"Stored splits in which a fold lost a whole part: {listing(emptied)}. Split again."
    if foreign := _foreign_files(catalog.folder):
        yield f"Files in {catalog.folder} that corpuskit did not write: {listing(foreign)}."
    paths = (shard_path(catalog.folder, hash) for hash in shards)
    if any(one.is_symlink() or (one.exists() and one.stat().st_nlink > 1) for one in paths):
        yield "Shards that are links: their bytes stay under the other name."
    yield "Exports, reports, tables of measures and features, training runs and rating studies."
    yield "Copies and backups of the corpus, and its caches in other accounts or on other machines."


def _mentions(tables: dict[str, pd.DataFrame], speaker: str) -> Iterator[str]:
    # A number is in every date and file name.
    for name, table in tables.items() if any(map(str.isalpha, speaker)) else ():
        for column in table.select_dtypes("str").columns.difference(_NOT_WORDS):
            if count := int(table[column].str.contains(naming([speaker])).sum()):
                yield f"{name}.{column} ({count:,})"


def _emptied_splits(before: pd.DataFrame, after: pd.DataFrame | None) -> list[str]:
    def parts(table: pd.DataFrame) -> set[tuple[str, ...]]:
        return set(table[["name", "fold", "part"]].drop_duplicates().itertuples(index=False))

    return [] if after is None else sorted({name for name, *_ in parts(before) - parts(after)})


def _foreign_files(folder: Path) -> list[str]:
    names = sorted({path.name for path in folder.iterdir()} - {FILE, LOCK, *FOLDERS})
    for name, suffix in (("shards", ".h5"), ("tables", ".parquet")):
        paths = sorted((folder / name).glob("*"))
        names += (f"{name}/{p.name}" for p in paths if p.suffix != suffix or not is_hash(p.stem))
    return names
