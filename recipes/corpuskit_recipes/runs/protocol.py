"""The examples of a run, and which of them each fold trains, validates and tests on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit import Corpus
from corpuskit.dataset.splits import PARTS, Split
from corpuskit.errors import UnknownNameError, UsageError, listing
from corpuskit_recipes.core.config import Config
from corpuskit_recipes.core.examples import Examples, Rows
from corpuskit_recipes.runs.classes import label_column, labels_of, shared_classes

FoldsFile: TypeAlias = str | PathLike[str] | pd.DataFrame

_WAYS = ("speaker", "text", "random", "official")
_FOLDS_OF_SEVERAL = 5


@dataclass(frozen=True)
class Parts:
    train: Rows
    validation: Rows
    test: Rows


@dataclass(frozen=True)
class Protocol:
    examples: Examples
    classes: list[str]
    labels: NDArray[np.int64]
    folds: list[Parts]
    by: str
    shares_speakers: bool | None
    """Whether a test speaker is ever trained or validated on. None if they are not known."""
    left_out: dict[str, int]
    """Numbers of utterances, by cause."""

    @cached_property
    def final(self) -> Parts:
        """What the saved model learns from: its one fold, or after several, all their examples."""
        first, used = self.folds[0], self.table["row"].unique()
        if len(self.folds) == 1:
            return first
        return Parts(np.setdiff1d(used, first.validation), first.validation, first.test[:0])

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each fold and example."""
        parts = [
            pd.DataFrame({"row": getattr(fold, part), "fold": number, "part": part})
            for number, fold in enumerate(self.folds, 1)
            for part in PARTS
        ]
        return pd.concat(parts, ignore_index=True).join(
            self.examples.table[["id", "corpus"]], "row"
        )


def protocol_of(
    trained: Sequence[Corpus],
    tested: Sequence[Corpus],
    streams: Sequence[str],
    config: Config,
    folds: FoldsFile | None,
) -> Protocol:
    corpora, count = [*trained, *tested], len(trained)
    _refuse_repeats(corpora)
    if tested and (folds is not None or config.folds):
        raise UsageError("--test trains one model on everything else, so it takes no --folds.")
    usable = [_usable(one, streams) for one in corpora]
    labels = [labels_of(one, label_column(config, len(corpora)), config) for one in usable]
    classes = shared_classes(labels[:count], labels[count:], config.classes)
    kept = [one[own.isin(classes).to_numpy()] for one, own in zip(usable, labels, strict=True)]
    if empty := [one.name for one in kept if not len(one)]:
        raise UsageError(f"{listing(empty)} has none of the classes {listing(classes, 12)}.")
    every = pd.concat(labels, ignore_index=True)
    left_out = {
        f"without usable {' and '.join(streams)}": sum(map(len, corpora)) - len(every),
        "without a class": int(every.isna().sum()),
    } | {f"of the class {k}": n for k, n in every.value_counts().items() if k not in classes}
    examples = Examples(kept)
    shares: bool | None
    if tested:
        by, shares = "corpus", _share_speakers(kept[:count], kept[count:])
        first = _folds(kept[:count], [_with_validation(one, config) for one in kept[:count]])[0]
        rest = np.arange(sum(map(len, kept[:count])), len(examples))
        parts = [Parts(np.union1d(first.train, first.test), first.validation, rest)]
    else:
        splits = _splits(kept, config, folds)
        verdicts = {split.shares_speakers for split in splits}
        shares = True in verdicts or (None if None in verdicts else False)
        by, parts = splits[0].by, _folds(kept, splits)
    codes = pd.Index(classes).get_indexer(every[every.isin(classes)]).astype(np.int64)
    for number, fold in enumerate(parts, 1):
        if len(set(codes[fold.train])) < 2 or not (len(fold.validation) and len(fold.test)):
            raise UsageError(
                f"Fold {number} needs two classes to train on, and utterances both to validate "
                "and to test on. Choose another split."
            )
    left_out = {cause: count for cause, count in left_out.items() if count}
    return Protocol(examples, classes, codes, parts, by, shares, left_out)


def _usable(corpus: Corpus, streams: Sequence[str]) -> Corpus:
    if not len(usable := corpus.usable(*streams)):
        raise UsageError(f"No utterance of {corpus.name} has usable {' and '.join(streams)}.")
    return usable


def _refuse_repeats(corpora: Sequence[Corpus]) -> None:
    """A recording that is in two corpora could be both trained and tested on."""
    owners: dict[str, str] = {}
    for corpus in corpora:
        recordings = corpus.recordings[corpus.recordings != ""]
        if len(again := recordings[[one in owners for one in recordings]]):
            raise UsageError(
                f"{owners[again.iloc[0]]} and {corpus.name} hold the same recordings "
                f"({listing(again.index, 3)}). Name each recording once."
            )
        owners |= dict.fromkeys(recordings, corpus.name)


def _share_speakers(trained: Sequence[Corpus], tested: Sequence[Corpus]) -> bool:
    """Speakers' names mean nothing across corpora, but do across selections of one."""
    seen, new = (
        {(one.path, name) for one in side for name in one.utterances["speaker"].dropna()}
        for side in (trained, tested)
    )
    return not seen.isdisjoint(new)


def _with_validation(corpus: Corpus, config: Config) -> Split:
    speakers = corpus.utterances["speaker"]
    apart = speakers.notna().all() and speakers.nunique() >= 3
    return corpus.split("speaker" if apart else "random", folds=1, seed=config.seed)


def _splits(corpora: Sequence[Corpus], config: Config, folds: FoldsFile | None) -> list[Split]:
    """Each corpus is split alone, so that every fold has some of each."""
    if folds is not None:
        if len(corpora) > 1:
            raise UsageError("A file of folds is for one corpus. Store a split in each instead.")
        return [corpora[0].split_from(folds, seed=config.seed)]
    if config.split not in _WAYS:
        if lacking := [one for one in corpora if config.split not in one.splits]:
            raise UnknownNameError("split", config.split, [*_WAYS, *lacking[0].splits])
        return [one.splits[config.split] for one in corpora]
    splits = [c.split(config.split, folds=config.folds or None, seed=config.seed) for c in corpora]
    if len(corpora) > 1 and not config.folds and (fewest := min(map(len, splits))) > 1:
        count = min(fewest, _FOLDS_OF_SEVERAL)
        return [one.split(config.split, folds=count, seed=config.seed) for one in corpora]
    return splits


def _folds(corpora: Sequence[Corpus], splits: Sequence[Split]) -> list[Parts]:
    if len(set(map(len, splits))) > 1:
        raise UsageError("The corpora's splits differ in their numbers of folds.")
    starts = np.cumsum([0, *map(len, corpora)])

    def rows(fold: int, part: str) -> Rows:
        own = (getattr(split[fold], part).utterances.index for split in splits)
        return np.concatenate(
            [
                start + corpus.utterances.index.get_indexer(ids)
                for start, corpus, ids in zip(starts, corpora, own, strict=False)
            ]
        )

    return [Parts(*(rows(fold, part) for part in PARTS)) for fold in range(len(splits[0]))]
