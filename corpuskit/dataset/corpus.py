"""A corpus: a snapshot of a stored one, or a selection from it.

pandas and numpy are imported by the methods that need them, so that ``load`` is immediate.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, overload

from corpuskit.errors import UnknownNameError, listing
from corpuskit.store.caches import cache_folder
from corpuskit.store.location import find_corpus, stored_corpora
from corpuskit.store.manifest import Manifest, read_manifest

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray

    from corpuskit.dataset.batches import Batch, Window
    from corpuskit.dataset.catalog import Catalog
    from corpuskit.dataset.pytorch import TorchDataset
    from corpuskit.dataset.sheets import TableSource
    from corpuskit.dataset.splits import Split
    from corpuskit.dataset.tiers import Label, Segments, TierSource
    from corpuskit.dataset.utterance import Utterance

__all__ = ["FINDING_COLUMNS", "Corpus", "corpora", "load"]

FINDING_COLUMNS = ["utterance", "stream", "check", "severity", "value", "limit", "message"]


def load(corpus: str | PathLike[str]) -> Corpus:
    """Open a folder that has a manifest, or else the corpus of that name."""
    folder = find_corpus(corpus)
    opened = Corpus(folder, read_manifest(folder))
    if opened.unfinished:
        warnings.warn(
            f"{opened.name} may lack utterances: the ingest of {listing(opened.unfinished)} has "
            "not finished. If it was interrupted, run it again.",
            stacklevel=2,
        )
    return opened


def corpora() -> list[str]:
    """The names that ``load`` knows."""
    return [folder.name for folder in stored_corpora()]


class Corpus:
    """Utterances by id. It never changes: a method that stores something returns a new Corpus."""

    def __init__(
        self, path: Path, manifest: Manifest, rows: NDArray[np.intp] | None = None
    ) -> None:
        self.path = path
        self.name = path.name
        self.synthetic = manifest.synthetic
        self.unfinished = tuple(manifest.unfinished)
        self._manifest = manifest
        self._rows = rows

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.path, self._manifest, self._rows)

    @cached_property
    def catalog(self) -> Catalog:
        """The whole corpus's tables, for corpuskit's own use."""
        from corpuskit.dataset.catalog import Catalog

        return Catalog(self.path, self._manifest)

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """Where these utterances are in ``catalog``, in ascending order."""
        import numpy as np

        return np.arange(len(self)) if self._rows is None else self._rows

    def __len__(self) -> int:
        return self._manifest.utterances if self._rows is None else len(self._rows)

    def __iter__(self) -> Iterator[Utterance]:
        return (self[i] for i in range(len(self)))

    def __contains__(self, id: object) -> bool:
        return self._position(id) is not None

    def _position(self, id: object) -> int | None:
        if (position := self.catalog.position(id)) is None or self._rows is None:
            return position
        return position if position in self._rows[self._rows.searchsorted(position) :][:1] else None

    @overload
    def __getitem__(self, which: str | int) -> Utterance: ...
    @overload
    def __getitem__(self, which: slice | list[Any] | NDArray[Any]) -> Corpus: ...
    def __getitem__(self, which: Any) -> Utterance | Corpus:
        """An utterance by id or place; or a Corpus, by a slice, a mask or a list of those."""
        from corpuskit.dataset.selection import mask_of
        from corpuskit.dataset.utterance import Utterance

        if isinstance(which, Integral):
            return Utterance(self, int(self.positions[int(which)]))
        if not isinstance(which, str):
            ids = self.catalog.ids
            return self._where(mask_of(ids if self._rows is None else ids[self._rows], which))
        if (position := self._position(which)) is None:
            raise UnknownNameError("utterance", which, self.utterances.index)
        return Utterance(self, position)

    @property
    def utterances(self) -> pd.DataFrame:
        """A row for each utterance, screened out or not, by id."""
        return self._own(self.catalog.utterances)

    @property
    def status(self) -> pd.DataFrame:
        """By id, whether each stream is "usable", "excluded" or "absent"."""
        return self._own(self.catalog.status)

    @property
    def findings(self) -> pd.DataFrame:
        """What screening found. An error excludes its stream; a warning does not."""
        return self._about_own(self.catalog.findings)[FINDING_COLUMNS]

    @property
    def overrides(self) -> pd.DataFrame:
        """Every decision that people made, oldest first."""
        return self._about_own(self.catalog.table("overrides")).drop(columns="recordings")

    @property
    def ratings(self) -> pd.DataFrame:
        """The raw ratings that apply: a row for each utterance and rater, a column a dimension."""
        from corpuskit.dataset.ratings import in_force

        return in_force(self.rating_history)

    @property
    def rating_history(self) -> pd.DataFrame:
        """Every value ever stored, with those that later ratings or a retake put out of use."""
        from corpuskit.dataset.ratings import history

        return self._about_own(history(self.catalog))

    @property
    def tiers(self) -> pd.DataFrame:
        """A row for each time-aligned label: utterance, tier, start, stop and label."""
        return self._about_own(self.catalog.tiers)

    @property
    def splits(self) -> dict[str, Split]:
        """The stored splits, by name."""
        from corpuskit.dataset.splits import stored_splits

        return stored_splits(self)

    @property
    def speakers(self) -> pd.DataFrame:
        """A row for each speaker, with the metadata that was added."""
        from corpuskit.dataset.summary import of_speakers

        return of_speakers(self.utterances, [name for name, _ in self.catalog.speaker_columns])

    @property
    def sittings(self) -> pd.DataFrame:
        """A row for each sitting: its sensors' channels, and the polarity of its EGG device."""
        table = self.catalog.sittings[["layout", "audio_inverted", "egg_inverted", "sensors"]]
        table = table[table.index.isin(self.utterances["sitting"])]
        return table.assign(sensors=table["sensors"].map(dict))

    @property
    def recordings(self) -> pd.Series:
        """By id, the hash of the audio that labels describe. A retake changes it."""
        return self._own(self.catalog.described)

    @property
    def hash(self) -> str:
        """Changes with the selection, and with anything that is stored in the corpus."""
        from corpuskit.files import digest

        return digest(self._manifest.encode(), self.positions.astype("<i8").tobytes())

    @property
    def cache(self) -> Path:
        """The folder for what is derived from this corpus, and can be made again."""
        return cache_folder(self.path, self._manifest.id)

    def usable(self, *streams: str | Sequence[str]) -> Corpus:
        """Those whose named streams exist and passed screening. With none named: all recorded."""
        status = self.status
        names = [name for one in streams for name in ([one] if isinstance(one, str) else one)]
        for name in names:
            if name not in status:
                raise UnknownNameError("stream", name, status)
        names = names or [name for name in status if (status[name] != "absent").any()]
        return self._where((status[names] == "usable").all(axis=1))

    def select(self, **wanted: Any) -> Corpus:
        """Those whose columns have the given value, or one of a list. ``id`` works too."""
        from corpuskit.dataset.selection import matching

        return self._where(matching(self.catalog.utterances, wanted)[self.positions])

    def segments(self, tier: str, label: Label = None, *, margin: float = 0.0) -> Segments:
        """The spans of a tier that have a label, one of a list, or one that fits a compiled regex.

        ``margin`` widens each by that many seconds on both sides.
        """
        from corpuskit.dataset.tiers import segments

        return segments(self, tier, label, margin)

    def split(self, by: str = "speaker", *, folds: int | None = None, seed: int = 0) -> Split:
        """Folds of training, validation and test: by "speaker", "text", "random" or "official".

        Up to ten speakers or texts are left out one at a time, and more go in five folds.
        "random" is stratified by emotion, and by default one fold that tests on a fifth.
        """
        from corpuskit.dataset.splitting import split

        return split(self, by, folds, seed)

    def split_from(self, table: TableSource, *, seed: int = 0) -> Split:
        """The split in a table of ids with a ``fold`` or a ``split`` column."""
        from corpuskit.dataset.splitting import split_from

        return split_from(self, table, seed)

    def batches(
        self,
        streams: str | Sequence[str],
        *,
        duration: float | None = None,
        rate: int = 16_000,
        size: int = 64,
        shuffle: bool = False,
        seed: int | None = None,
        window: Window = "start",
        hop: float | None = None,
        sensors: Sequence[str] | None = None,
        labels: Sequence[str] = (),
        rank: int = 0,
        world_size: int = 1,
        worker: int = 0,
        num_workers: int = 1,
    ) -> Iterator[Batch]:
        """One pass over the usable utterances, as aligned, zero-padded arrays.

        With ``duration``, each utterance gives a window at its "start", a "random" one, or
        "sliding" ones every ``hop`` seconds. Without it, whole utterances of like length are
        batched together. ``labels`` names columns of ``utterances`` to pass along.

        Each ``rank`` of ``world_size``, and each of its ``num_workers``, gets its own share of the
        pass. All ranks get equally many batches.
        """
        from corpuskit.dataset.batches import Windows
        from corpuskit.dataset.shares import Share

        share = Share(rank, world_size, worker, num_workers)
        windows = Windows(self, streams, duration, rate, window, hop, sensors, labels)
        return windows.batches(size, shuffle=shuffle, seed=seed, share=share)

    def torch_dataset(
        self,
        streams: str | Sequence[str],
        *,
        duration: float | None = None,
        rate: int = 16_000,
        window: Window = "start",
        hop: float | None = None,
        sensors: Sequence[str] | None = None,
        labels: Sequence[str] = (),
    ) -> TorchDataset:
        """The windows of ``batches`` as a ``torch.utils.data.Dataset``."""
        from corpuskit.dataset.batches import Windows
        from corpuskit.dataset.pytorch import TorchDataset

        return TorchDataset(Windows(self, streams, duration, rate, window, hop, sensors, labels))

    def signals(
        self, stream: str, *, rate: int = 16_000, sensors: Sequence[str] | None = None
    ) -> dict[str, NDArray[np.float32]]:
        """By id, the whole of each usable stream on the grid of ``batches``, mapped from the cache.

        Sound is at ``rate``. EMA is (frame, sensor, axis), at its own rate.
        """
        from corpuskit.dataset.batches import Windows

        return Windows(self, stream, None, rate, "start", None, sensors, ()).whole(stream)

    def add_labels(
        self,
        table: TableSource,
        *,
        by: Literal["utterance", "speaker"] = "utterance",
        key: str | None = None,
        encoding: str | None = None,
        skip_unknown: bool = False,
    ) -> Corpus:
        """Store the columns of a CSV, TSV, xlsx or DataFrame as columns of ``utterances``.

        Rows are utterances, or with ``by="speaker"`` speakers. ``key`` names the column that says
        which, if its heading is not a usual one.
        """
        from corpuskit.dataset.sheets import add_columns

        if by not in ("utterance", "speaker"):
            raise UnknownNameError("kind of row", by, ["utterance", "speaker"])
        return self.after(add_columns(self.catalog, table, by, key, encoding, skip_unknown))

    def add_ratings(
        self,
        ratings: pd.DataFrame,
        *,
        labels: Mapping[str, pd.Series],
        findings: pd.DataFrame | None = None,
    ) -> Corpus:
        """Store raw ratings, with the labels and findings that follow from them.

        ``ratings`` has the columns of ``rating_history``, and supersedes what is stored for the
        same utterance and dimension. So do ``findings``, whose checks are named after dimensions.
        """
        from corpuskit.dataset.ratings import add_ratings

        return self.after(add_ratings(self.catalog, ratings, labels, findings))

    def add_tiers(self, files: TierSource, *, skip_unknown: bool = False) -> Corpus:
        """Store tiers from files or folders of files named after their utterances, or by id."""
        from corpuskit.dataset.tiers import add_tiers

        return self.after(add_tiers(self.catalog, files, skip_unknown))

    def add_split(self, name: str, split: Split, *, replace: bool = False) -> Corpus:
        """Store a split's lists of ids, so that ``splits[name]`` gives them from then on."""
        from corpuskit.dataset.splits import add_split

        return self.after(add_split(self, name, split, replace))

    def override(
        self,
        id: str,
        stream: str,
        action: str = "offset",
        *,
        reason: str,
        offset: float | None = None,
    ) -> Corpus:
        """Decide to "keep" or "exclude" a stream, set its ``offset``, or "clear" all that."""
        from corpuskit.dataset.overrides import Override, record

        decision = Override(self[id].id, stream, action, reason, offset)
        return self.after(record(self.catalog, [("", decision)]))

    def add_overrides(self, table: TableSource, *, encoding: str | None = None) -> Corpus:
        """Override from a table with the columns id, stream, action, offset and reason."""
        from corpuskit.dataset.overrides import record
        from corpuskit.dataset.sheets import read_overrides

        decisions = read_overrides(self.catalog, table, encoding)
        return self.after(record(self.catalog, decisions))

    def relink_video(self, folder: str | PathLike[str]) -> Corpus:
        """Find moved or renamed videos under a folder, by their contents."""
        from corpuskit.dataset.video import relink

        return self.after(relink(self.path, Path(folder)))

    def _own(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.copy(deep=False) if self._rows is None else table.iloc[self._rows]

    def _about_own(self, table: pd.DataFrame) -> pd.DataFrame:
        from corpuskit.keys import within

        if self._rows is None:
            return table
        own = within(table["utterance"], self.catalog.ids[self._rows])
        return table[own].reset_index(drop=True)

    def _where(self, mask: Any) -> Corpus:
        chosen = Corpus(self.path, self._manifest, self.positions[mask])
        chosen.catalog = self.catalog
        return chosen

    def after(self, manifest: Manifest) -> Corpus:
        """The same selection, of the state that a change committed. For corpuskit's own use."""
        changed = Corpus(self.path, manifest)
        return changed if self._rows is None else changed.select(id=self.utterances.index)

    def __repr__(self) -> str:
        from corpuskit.dataset.summary import of_corpus

        return of_corpus(self).text()

    def _repr_html_(self) -> str:
        from corpuskit.dataset.summary import of_corpus

        return of_corpus(self).html()
