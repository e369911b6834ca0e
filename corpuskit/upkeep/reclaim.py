"""Give back the room that replaced data and old caches take."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate
from os import PathLike

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.corpus import Corpus
from corpuskit.keys import within
from corpuskit.store.caches import caches
from corpuskit.store.location import find_corpus
from corpuskit.store.manifest import read_manifest
from corpuskit.store.writer import Writer, refuse_links, writing
from corpuskit.upkeep import spare
from corpuskit.upkeep.history import earlier_takes
from corpuskit.upkeep.shards import rewrite, slack_of, total
from corpuskit.upkeep.spare import Freed, Spare

__all__ = ["Freed", "Reclaimed", "reclaim", "reclaim_caches"]

# Old shards go at each commit, so this is all the free room that reclaiming needs.
_BYTES_PER_COMMIT = 1 << 30


@dataclass(frozen=True, repr=False)
class Reclaimed:
    """What was deleted, or after a dry run what would be."""

    freed: tuple[Freed, ...]
    dry_run: bool

    @property
    def bytes(self) -> int:
        return sum(one.bytes for one in self.freed)

    def __repr__(self) -> str:
        if not self.freed:
            return "There is nothing to reclaim."
        title = "This would free about" if self.dry_run else "Freed"
        return "\n".join([f"{title} {spare.size(self.bytes)}:", *spare.account(self.freed)])


def reclaim(
    corpus: Corpus | str | PathLike[str], *, unused_days: float = 30, dry_run: bool = False
) -> Reclaimed:
    """Delete for good the recordings that retakes replaced, old tables and what crashes left.

    So go the files of the corpus's cache that nothing has used for ``unused_days``. Every
    utterance stays as it is, and so do the ratings, tiers and labels of earlier takes.
    """
    with opened(corpus, dry_run=dry_run) as (catalog, writer, remains):
        folder, manifest = catalog.folder, catalog.manifest
        stale = spare.stale_caches(caches(manifest.id), unused_days)
        used, recordings = catalog.table("streams")["recording"], catalog.table("recordings")
        kept = in_use(recordings, used)
        slack, old = (
            slack_of(folder, manifest, recordings, kept),
            spare.old_tables(folder, manifest),
        )
        freed = [total("replaced recordings", slack), old.measured(), remains]
        freed += (one.measured() for one in stale)
        if writer:
            tables = {"videos": in_use(catalog.table("videos"), used)}
            tables["earlier_takes"] = earlier_takes(catalog, old.paths)
            writer.commit({n: t for n, t in tables.items() if len(t) != len(catalog.table(n))})
            sweep(writer, stale)
            for shards in _batches({hash: manifest.shards[hash] for hash in slack}):
                recordings = writer.table("recordings")
                staying = ~recordings["shard"].isin(shards) | within(recordings["recording"], used)
                writer.commit({"recordings": rewrite(writer, recordings[staying], shards, {})})
                sweep(writer)
            size = sum(manifest.shards.values()) - sum(writer.manifest.shards.values())
            freed[0] = replace(freed[0], bytes=size)
    return Reclaimed(tuple(one for one in freed if one.count), dry_run)


def reclaim_caches(*, unused_days: float = 30, dry_run: bool = False) -> Reclaimed:
    """Delete the caches of corpora that are gone, and cache files unused for ``unused_days``."""
    stale = spare.stale_caches(caches(), unused_days)
    freed = [one.measured() for one in stale]
    for one in () if dry_run else stale:
        one.delete()
    return Reclaimed(tuple(one for one in freed if one.count), dry_run)


@contextmanager
def opened(
    corpus: Corpus | str | PathLike[str], *, dry_run: bool
) -> Iterator[tuple[Catalog, Writer | None, Freed]]:
    """The latest state, its writer unless nothing is to change, and what crashes had left."""
    folder = corpus.path if isinstance(corpus, Corpus) else find_corpus(corpus)
    refuse_links(folder)
    remains = spare.crash_remains(folder, read_manifest(folder))
    with nullcontext() if dry_run else writing(folder) as writer:
        catalog = Catalog(folder, writer.manifest if writer else read_manifest(folder))
        # If one is damaged, the old tables may be all that is left of it.
        for name in catalog.manifest.tables:
            catalog.table(name)
        yield catalog, writer, remains


def in_use(table: pd.DataFrame, used: pd.Series) -> pd.DataFrame:
    """Those rows of ``recordings`` or ``videos``."""
    return table[within(table["recording"], used)]


def sweep(writer: Writer, more: Iterable[Spare] = ()) -> None:
    """Delete every table and shard that the last commit does not list."""
    state = writer.folder, writer.manifest
    for one in (spare.old_tables(*state), spare.unlisted_shards(*state), *more):
        one.delete()


def _batches(sizes: dict[str, int]) -> list[list[str]]:
    batches: dict[int, list[str]] = {}
    for hash, end in zip(sizes, accumulate(sizes.values()), strict=True):
        batches.setdefault(end // _BYTES_PER_COMMIT, []).append(hash)
    return list(batches.values())
