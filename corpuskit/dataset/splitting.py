"""Make splits: by speaker, by text, at random, or as a corpus's makers or a file give them."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from corpuskit.dataset.sheets import TableSource, read_by_id
from corpuskit.dataset.splits import PARTS, Split, texts_of
from corpuskit.errors import FileError, UnknownNameError, UsageError, listing
from corpuskit.formats.cells import decimal, plain
from corpuskit.formats.table import find_column

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus

WAYS = ("speaker", "text", "random", "official")

_LEAVE_ONE_OUT_UP_TO = 10
_FOLDS = 5
_VALIDATION_SHARE = 0.1
_PART_NAMES = {
    **dict.fromkeys(["train", "training", "训练", "训练集"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development", "验证集"], "validation"),
    **dict.fromkeys(["test", "testing", "测试", "测试集"], "test"),
}


def split(corpus: Corpus, by: str, folds: int | None, seed: int) -> Split:
    """See ``Corpus.split``."""
    if by not in WAYS:
        raise UnknownNameError("way to split called", by, WAYS)
    if seed < 0 or (folds is not None and folds < 1):
        raise UsageError("folds must be at least 1, and seed at least 0.")
    table, rng = corpus.utterances, np.random.default_rng(seed)
    if by == "official":
        if "official_split" not in table:
            raise UsageError(f"{corpus.name} has no official split.")
        return _joined(corpus, by, [table["official_split"].dropna()])
    units = _units(table, by)
    if (distinct := units.nunique()) < max(3, folds or 0):
        noun = "utterances" if by == "random" else f"{by}s"
        raise UsageError(
            f"That split needs {max(3, folds or 0)} {noun}, so that training, validation and test "
            f"each get some, and there are {distinct}."
        )
    if folds is None:
        folds = 1 if by == "random" else distinct if distinct <= _LEAVE_ONE_OUT_UP_TO else _FOLDS
    place = _dealt(table, units, by, rng)
    # One fold tests on a fifth, as the first of five would.
    tests = [place % (_FOLDS if folds == 1 else folds) == fold for fold in range(folds)]
    return _joined(corpus, by, list(_with_validation(tests, place)))


def _units(table: pd.DataFrame, by: str) -> pd.Series:
    if by == "random":
        return table.index.to_series()
    units = table["speaker"] if by == "speaker" else texts_of(table)
    if len(lacking := units.index[units.isna()]):
        raise UsageError(
            f"A split by {by} needs every utterance's {by}, and {len(lacking):,} have none "
            f'({listing(lacking, 3)}). Select the others, or split by "random".'
        )
    return units


def _dealt(table: pd.DataFrame, units: pd.Series, by: str, rng: np.random.Generator) -> pd.Series:
    """Each utterance's unit's place in a shuffled order in which alike units are together.

    Every n-th place then gives a balanced sample: of languages and sexes, or of emotions.
    """
    alike = {"speaker": ["language", "sex"], "text": ["language"], "random": ["emotion"]}[by]
    strata = table[alike].fillna("").groupby(units).first()
    order = strata.iloc[rng.permutation(len(strata))].sort_values(alike, kind="stable").index
    return units.map(pd.Series(range(len(order)), order))


def _with_validation(tests: list[pd.Series], place: pd.Series) -> Iterator[pd.Series]:
    """A tenth of each fold's other units, evenly spaced from those that it tests."""
    for test in tests:
        rest = np.unique(place[~test])
        if len(rest) < 2:
            raise UsageError("A fold leaves too little to both train and validate on.")
        rest = np.roll(rest, -np.searchsorted(rest, place[test].min()))
        size = max(1, round(_VALIDATION_SHARE * len(rest)))
        validation = place.isin(rest[np.arange(size) * len(rest) // size])
        yield pd.Series(np.select([test, validation], ["test", "validation"], "train"), place.index)


def _joined(corpus: Corpus, by: str, folds: list[pd.Series]) -> Split:
    table = pd.concat(dict(zip(count(1), folds)), names=["fold", "utterance"]).astype("str")
    return Split(corpus, by, table.reset_index(name="part"))


def split_from(corpus: Corpus, source: TableSource, seed: int) -> Split:
    """From ids with the fold that tests each, or with their part, or with both."""
    sheet = read_by_id(corpus.catalog, source)
    own = sheet.keys.isin(corpus.utterances.index)
    fold, part = (
        find_column(sheet.cells, n) for n in (["fold"], ["part", "split", "set", "subset"])
    )
    if not (fold or part) or not own.any():
        raise FileError(sheet.name, "it needs the corpus's ids, and a fold or a split column.")
    rows = pd.DataFrame({"id": sheet.keys, "fold": "1", "part": "test"})[own]
    for name, heading in (("fold", fold), ("part", part)):
        if heading:
            cells = sheet.cells.loc[own, heading].astype("str").fillna("").map(plain)
            rows[name] = cells.map(_PART_NAMES) if name == "part" else cells.mask(cells == "")
            if len(wrong := cells[rows[name].isna()]):
                wanted = listing(PARTS) if name == "part" else "a fold's name"
                raise FileError(
                    sheet.name, f"row {wrong.index[0]} has {wrong.iloc[0]!r}, not {wanted}."
                )
    if len(twice := rows[rows.duplicated(["id", "fold"] if part else "id")]):
        raise FileError(sheet.name, f"row {twice.index[0]} places {twice['id'].iloc[0]} again.")
    names = sorted(rows["fold"].unique(), key=lambda name: (decimal(name) or 0, len(name), name))
    rows = rows.set_index("id")
    parts = [
        rows.loc[rows["fold"] == name, "part"]
        if part
        else rows["part"].where(rows["fold"] == name, "train")
        for name in names
    ]
    rng = np.random.default_rng(seed)
    return _joined(corpus, "file", [_completed(corpus, one.sort_index(), rng) for one in parts])


def _completed(corpus: Corpus, parts: pd.Series, rng: np.random.Generator) -> pd.Series:
    """With a validation set, which is as much apart from training as the test set is."""
    if not {"train", "test"} <= set(parts):
        raise UsageError("Each fold needs utterances both to train and to test on.")
    if (parts == "validation").any():
        return parts
    table, test = corpus.utterances.loc[parts.index], parts == "test"
    speakers = table["speaker"]
    apart = speakers.notna().all() and set(speakers[test]).isdisjoint(speakers[~test])
    by = "speaker" if apart and speakers[~test].nunique() > 1 else "random"
    return next(_with_validation([test], _dealt(table, _units(table, by), by, rng)))
