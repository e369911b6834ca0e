"""Splits of a corpus into training, validation and test utterances, as lists of ids."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import UnknownNameError, UsageError, counted
from corpuskit.keys import places, within
from corpuskit.store.manifest import Manifest
from corpuskit.store.tables import COLUMNS
from corpuskit.store.writer import writing

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus

__all__ = ["PARTS", "Fold", "Split"]

PARTS = ("train", "validation", "test")
TRAIN, VALIDATION, TEST, NO_PART = 0, 1, 2, -1

Parts = NDArray[np.int8]
"""One fold: for each utterance of a corpus, the place of its part in ``PARTS``."""

_MOST_FOLDS_SHOWN = 12


@dataclass(frozen=True)
class Fold:
    """Three selections of a corpus, with no utterance in common."""

    train: Corpus
    validation: Corpus
    test: Corpus


class Split:
    """One or more folds. Get one from ``corpus.split()`` or ``corpus.splits``."""

    def __init__(self, corpus: Corpus, by: str, folds: Mapping[int, Parts]) -> None:
        self._corpus = corpus
        self.by = by
        self._numbers, self._folds = list(folds), list(folds.values())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each fold (from 1) and utterance, with its part."""
        parts = np.array(self._folds)
        folds, rows = np.nonzero(parts != NO_PART)
        columns = {
            "fold": np.array(self._numbers, np.int64)[folds],
            "part": pd.array(PARTS, "str").take(parts[folds, rows]),
            "utterance": self._corpus.catalog.ids.array.take(self._corpus.positions[rows]),
        }
        return pd.DataFrame(columns, copy=False)

    def __len__(self) -> int:
        return len(self._folds)

    def __getitem__(self, place: int) -> Fold:
        parts = self._folds[place]
        return Fold(*(self._corpus[parts == part] for part in (TRAIN, VALIDATION, TEST)))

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
        codes, unknown = pd.factorize(values)[0], False
        for parts in self._folds:
            tested, others = codes[parts == TEST], codes[(parts != TEST) & (parts != NO_PART)]
            if np.isin(tested[tested >= 0], others).any():
                return True
            unknown |= bool((codes[parts != NO_PART] < 0).any())
        return None if unknown else False

    def __repr__(self) -> str:
        lines = [f"Split by {self.by}: {counted(len(self), 'fold')}"]
        lines += [
            f"  fold {number}: "
            + ", ".join(f"{np.sum(parts == i):,} {name}" for i, name in enumerate(PARTS))
            for number, parts in zip(self._numbers, self._folds[:_MOST_FOLDS_SHOWN], strict=False)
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
    codes, texts = pd.factorize(utterances["text"])
    alike = (unicodedata.normalize("NFKC", text).casefold() for text in texts.tolist())
    bare = [re.sub(r"[\W_]+", "", text) or text for text in alike]
    return pd.Series(pd.array(bare, "str").take(codes, allow_fill=True), utterances.index)


def parts_of(corpus: Corpus, ids: pd.Series, names: pd.Series) -> Parts:
    """From ids and the names of their parts. Ids that are not the corpus's are left out."""
    parts = np.full(len(corpus), NO_PART, np.int8)
    rows = places(ids, corpus.catalog.ids[corpus.positions])
    parts[rows[rows >= 0]] = places(names, PARTS)[rows >= 0]
    return parts


class StoredSplits(dict[str, Split]):
    def __missing__(self, name: str) -> Split:
        raise UnknownNameError("stored split", name, self)


def stored_splits(corpus: Corpus) -> StoredSplits:
    splits = StoredSplits()
    for name, rows in corpus.catalog.table("splits").groupby("name"):
        folds = {
            int(number): parts_of(corpus, own["utterance"], own["part"])
            for number, own in rows.groupby("fold")
        }
        splits[name] = Split(corpus, rows["by"].iloc[0], folds)
    return splits


def add_split(corpus: Corpus, name: str, split: Split, replace: bool) -> Manifest:
    """Scores depend on a split, so one that is stored does not change unasked."""
    new = split.table.assign(name=name, by=split.by)[list(COLUMNS["splits"])].astype(
        COLUMNS["splits"]
    )
    if not within(new["utterance"], corpus.catalog.ids).all():
        raise UsageError(f"That split is not of {corpus.name}.")
    with writing(corpus.path, seen=corpus.catalog.manifest) as writer:
        table = writer.table("splits")
        old = table[table["name"] == name].reset_index(drop=True)
        if len(old) and not replace and not old.equals(new):
            raise UsageError(
                f"{corpus.name} has another split called {name!r}. Choose a name, or add --replace."
            )
        writer.commit({"splits": pd.concat([table[table["name"] != name], new])})
        return writer.manifest
