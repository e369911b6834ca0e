"""Splits of a corpus into training, validation and test utterances, as lists of ids."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError, counted
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import COLUMNS
from corpuskit.store.writer import writing

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus

__all__ = ["PARTS", "Fold", "Split"]

PARTS = ("train", "validation", "test")

_MOST_FOLDS_SHOWN = 12


@dataclass(frozen=True)
class Fold:
    """Three selections of a corpus, with no utterance in common."""

    train: Corpus
    validation: Corpus
    test: Corpus


class Split:
    """One or more folds. Get one from ``corpus.split()`` or ``corpus.splits``."""

    def __init__(self, corpus: Corpus, by: str, table: pd.DataFrame) -> None:
        self._corpus = corpus
        self.by = by
        own = table[table["utterance"].isin(corpus.utterances.index)]
        self.table = own[["fold", "part", "utterance"]].reset_index(drop=True)
        """A row for each fold (from 1) and utterance, with its part."""
        self._folds = sorted(table["fold"].unique().tolist())

    def __len__(self) -> int:
        return len(self._folds)

    def __getitem__(self, place: int) -> Fold:
        rows = self.table[self.table["fold"] == self._folds[place]]
        ids = (rows.loc[rows["part"] == part, "utterance"].tolist() for part in PARTS)
        return Fold(*(self._corpus[some] for some in ids))

    def __iter__(self) -> Iterator[Fold]:
        return (self[i] for i in range(len(self)))

    @cached_property
    def shares_speakers(self) -> bool | None:
        """Whether a test speaker is ever trained or validated on. None if some are not known."""
        return self._shares(self._corpus.utterances["speaker"])

    @cached_property
    def shares_texts(self) -> bool | None:
        """The same for texts."""
        return self._shares(texts_of(self._corpus.utterances))

    def _shares(self, values: pd.Series) -> bool | None:
        rows = self.table.assign(value=self.table["utterance"].map(values))
        sides = (rows["part"] == "test").groupby([rows["fold"], rows["value"]]).nunique()
        return True if (sides > 1).any() else None if rows["value"].isna().any() else False

    def __repr__(self) -> str:
        sizes = self.table.groupby(["fold", "part"]).size()
        lines = [f"Split by {self.by}: {counted(len(self), 'fold')}"]
        lines += [
            f"  fold {fold}: "
            + ", ".join(f"{sizes.get((fold, part), 0):,} {part}" for part in PARTS)
            for fold in self._folds[:_MOST_FOLDS_SHOWN]
        ]
        for name, shared in (("speakers", self.shares_speakers), ("texts", self.shares_texts)):
            verdict = {
                True: "SHARED with",
                False: "kept apart from",
                None: "not all known, so may be in",
            }
            lines.append(f"Test {name} are {verdict[shared]} training.")
        return "\n".join(lines)


def texts_of(utterances: pd.DataFrame) -> pd.Series:
    """Without case, spaces and punctuation, in which transcribers differ."""
    texts = utterances["text"]
    bare = {
        text: re.sub(r"[\W_]+", "", text.casefold()) or text for text in texts.dropna().unique()
    }
    return texts.map(bare).astype("str")


class StoredSplits(dict[str, Split]):
    def __missing__(self, name: str) -> Split:
        raise UnknownNameError("stored split", name, self)


def stored_splits(corpus: Corpus) -> StoredSplits:
    groups = corpus.catalog.table("splits").groupby("name")
    return StoredSplits({name: Split(corpus, rows["by"].iloc[0], rows) for name, rows in groups})


def add_split(corpus: Corpus, name: str, split: Split, replace: bool) -> Manifest:
    """Scores depend on a split, so one that is stored does not change unasked."""
    new = split.table.assign(name=name, by=split.by)[list(COLUMNS["splits"])].astype(
        COLUMNS["splits"]
    )
    if not new["utterance"].isin(corpus.catalog.ids).all():
        raise UsageError(f"That split is not of {corpus.name}.")
    with writing(corpus.path) as writer:
        table = writer.table("splits")
        old = table[table["name"] == name].reset_index(drop=True)
        if len(old) and not replace and not old.equals(new):
            raise UsageError(
                f"{corpus.name} has another split called {name!r}. Choose a name, or add --replace."
            )
        writer.commit({"splits": pd.concat([table[table["name"] != name], new])})
        return writer.manifest
