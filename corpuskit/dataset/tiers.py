"""Time-aligned labels in a corpus, and the spans that they mark."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd

from corpuskit.dataset.catalog import Catalog
from corpuskit.dataset.selection import matching
from corpuskit.errors import FileError, UnknownNameError, UsageError, counted
from corpuskit.formats.cells import matched
from corpuskit.formats.tiers import OWN_SUFFIXES, overhang, read_spans
from corpuskit.keys import within
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import among, frame
from corpuskit.store.writer import writing

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus
    from corpuskit.dataset.utterance import Utterance

__all__ = ["Segments"]

File: TypeAlias = str | PathLike[str]
TierSource: TypeAlias = File | Iterable[File] | Mapping[str, File]
Label: TypeAlias = str | Iterable[str] | re.Pattern[str] | None


class Segments:
    """Spans of utterances. Each comes as an ``Utterance`` that is cut to it."""

    def __init__(self, corpus: Corpus, table: pd.DataFrame) -> None:
        self._corpus = corpus
        self.table = table
        """A row for each: utterance, tier, start, stop and label."""

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, place: int) -> Utterance:
        row = self.table.iloc[place]
        return self._cut(row["utterance"], row["start"], row["stop"])

    def __iter__(self) -> Iterator[Utterance]:
        rows = self.table[["utterance", "start", "stop"]].itertuples(index=False)
        return (self._cut(*row) for row in rows)

    def _cut(self, id: str, start: float, stop: float) -> Utterance:
        return self._corpus[id].between(start, stop)

    def __repr__(self) -> str:
        utterances = counted(self.table["utterance"].nunique(), "utterance")
        return f"{counted(len(self), 'segment')} of {utterances}\n{self.table}"


def segments(corpus: Corpus, tier: str, label: Label, margin: float) -> Segments:
    """See ``Corpus.segments``."""
    table = corpus.catalog.tiers
    if table.empty:
        raise UsageError(f"{corpus.name} has no tiers. Add some with `corpuskit tiers`.")
    table = table[matching(table, {"tier": tier})]
    if isinstance(label, re.Pattern):
        table = table[table["label"].isin(list(filter(label.fullmatch, table["label"].unique())))]
    elif label is not None:
        table = table[matching(table, {"label": label})]
    table = table[within(table["utterance"], corpus.utterances.index)].reset_index(drop=True)
    start, stop = table["start"] - margin, table["stop"] + margin
    middle = (start + stop) / 2
    return Segments(corpus, table.assign(start=start.clip(upper=middle), stop=stop.clip(middle)))


def add_tiers(catalog: Catalog, source: TierSource, skip_unknown: bool) -> Manifest:
    """Each file's tiers take the place of those of the same name in its utterance."""
    rows: list[dict[str, object]] = []
    seen: dict[tuple[str, str], Path] = {}
    for id, path in _files(catalog, source, skip_unknown):
        spans = read_spans(path)
        if cause := overhang(spans, catalog.utterances.at[id, "duration"]):
            raise FileError(path, f"{cause} Is it of {id}?")
        for tier in {span.tier for span in spans}:
            if (other := seen.setdefault((id, tier), path)) != path:
                raise FileError(path, f"{other} gives {id} the tier {tier!r} too.")
        about = {"utterance": id, "recording": catalog.described[id]}
        rows += (about | span._asdict() for span in spans)
    if not rows:
        raise UsageError("Those files hold no label for an utterance of the corpus.")
    new = frame("tiers", rows)
    with writing(catalog.folder, seen=catalog.manifest) as writer:
        old = writer.table("tiers")
        old = old[old["source"].notna() | ~among(old, new[["utterance", "tier"]])]
        writer.commit({"tiers": pd.concat([old, new])})
        return writer.manifest


def _files(catalog: Catalog, source: TierSource, skip_unknown: bool) -> list[tuple[str, Path]]:
    if isinstance(source, Mapping):
        names, paths = list(source), list(map(Path, source.values()))
    else:
        given = map(Path, [source] if isinstance(source, str | PathLike) else source)
        paths = [path for one in given for path in (_under(one) if one.is_dir() else [one])]
        names = [_name(path, catalog.ids) for path in paths]
    ids = matched(pd.Series(names, dtype="str"), catalog.ids).tolist()
    for id, name, path in zip(ids, names, paths, strict=True):
        if pd.isna(id) and not skip_unknown:
            raise FileError(path, str(UnknownNameError("utterance", name, catalog.ids)))
    return [(id, path) for id, path in zip(ids, paths, strict=True) if pd.notna(id)]


def _under(folder: Path) -> list[Path]:
    paths = (path for path in sorted(folder.rglob("[!.]*")) if path.suffix.lower() in OWN_SUFFIXES)
    return list(paths)


def _name(path: Path, ids: pd.Index) -> str:
    """S1/wav/0001.TextGrid is of S1_0001, where ids have the folder in them."""
    folders = path.resolve().parent.parts[-4:]
    runs = (folders[i:j] for j in range(len(folders), 0, -1) for i in range(j))
    names = (path.stem, *("_".join([*run, path.stem]) for run in runs))
    return next((name for name in names if name in ids), path.stem)


def with_ingested(old: pd.DataFrame, new: pd.DataFrame) -> pd.DataFrame:
    """A file that has not changed still describes the recording that it was first read with."""
    key = ["utterance", "contents"]
    first = old.dropna(subset="contents").drop_duplicates(key)[[*key, "recording"]]
    earlier = new[key].merge(first, how="left", on=key)["recording"]
    kept = old[old["source"].isna() | ~within(old["utterance"], new["utterance"])]
    return pd.concat([kept, new.assign(recording=earlier.fillna(new["recording"]))])
