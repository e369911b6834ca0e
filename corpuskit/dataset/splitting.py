"""Make splits: by speaker, by text, at random, or as a corpus's makers or a file give them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.dataset.sheets import TableSource, read_by_id
from corpuskit.dataset.splits import (
    NO_PART,
    PARTS,
    TEST,
    TRAIN,
    VALIDATION,
    Parts,
    Split,
    parts_of,
    texts_of,
)
from corpuskit.errors import FileError, UnknownNameError, UsageError, listing
from corpuskit.formats.cells import BLANKS, decimal, plain
from corpuskit.formats.table import find_column
from corpuskit.keys import within

if TYPE_CHECKING:
    from corpuskit.dataset.corpus import Corpus

WAYS = ("speaker", "text", "random", "official")

_LEAVE_ONE_OUT_UP_TO = 10
_FOLDS = 5
_MOST_PLACES = 100_000_000
_VALIDATION_SHARE = 0.1
_PART_NAMES = {
    **dict.fromkeys(["train", "training", "训练", "训练集"], "train"),
    **dict.fromkeys(["validation", "valid", "val", "dev", "development", "验证集"], "validation"),
    **dict.fromkeys(["test", "testing", "测试", "测试集"], "test"),
}

Codes = NDArray[np.intp]


def split(corpus: Corpus, by: str, folds: int | None, seed: int) -> Split:
    """See ``Corpus.split``."""
    if by not in WAYS:
        raise UnknownNameError("way to split called", by, WAYS)
    if seed < 0 or (folds is not None and folds < 1):
        raise UsageError("folds must be at least 1, and seed at least 0.")
    table, rng = corpus.utterances, np.random.default_rng(seed)
    if by == "official":
        return Split(corpus, by, {1: _official(corpus)})
    units = _units(table, by)
    if (distinct := int(units.max(initial=-1)) + 1) < max(3, folds or 0):
        noun = "utterances" if by == "random" else f"{by}s"
        raise UsageError(
            f"That split needs {max(3, folds or 0)} {noun}, so that training, validation and test "
            f"each get some, and there are {distinct}."
        )
    if folds is None:
        folds = 1 if by == "random" else distinct if distinct <= _LEAVE_ONE_OUT_UP_TO else _FOLDS
    _refuse_many(folds, len(table))
    place = _dealt(table, units, by, rng)
    # One fold tests on a fifth, as the first of five would.
    tested_in = place % (_FOLDS if folds == 1 else folds)
    return Split(corpus, by, {i + 1: _with_validation(tested_in == i, place) for i in range(folds)})


def _refuse_many(folds: int, utterances: int) -> None:
    if folds * utterances > _MOST_PLACES:
        raise UsageError(
            f"{folds:,} folds times {utterances:,} utterances are over the limit of "
            f"{_MOST_PLACES:,}."
        )


def _official(corpus: Corpus) -> Parts:
    if "official_split" not in corpus.utterances:
        raise UsageError(f"{corpus.name} has no official split.")
    cells = corpus.utterances["official_split"].dropna()
    if len(wrong := cells[(names := _spelled(cells).map(_PART_NAMES)).isna()]):
        raise UsageError(
            f"The official_split of {wrong.index[0]} is {wrong.iloc[0]!r}, not {listing(PARTS)}."
        )
    return parts_of(corpus, cells.index, names)


def _spelled(cells: pd.Series) -> pd.Series:
    codes, texts = pd.factorize(cells.astype("str").fillna(""))
    return pd.Series(pd.array(list(map(plain, texts)), "str").take(codes), cells.index)


def _units(table: pd.DataFrame, by: str) -> Codes:
    """What must stay on one side, numbered in the order of its names."""
    if by == "random":
        return np.arange(len(table))
    units = table["speaker"] if by == "speaker" else texts_of(table)
    if len(lacking := units.index[units.isna()]):
        raise UsageError(
            f"A split by {by} needs every utterance's {by}, and {len(lacking):,} have none "
            f'({listing(lacking, 3)}). Select the others, or split by "random".'
        )
    return _numbered(units)


def _numbered(values: pd.Series) -> Codes:
    return np.asarray(pd.factorize(values, sort=True)[0])


def _dealt(table: pd.DataFrame, units: Codes, by: str, rng: np.random.Generator) -> Codes:
    """Each utterance's unit's place in a shuffled order in which alike units are together.

    Every n-th place then gives a balanced sample: of languages and sexes, or of emotions.
    """
    alike = {"speaker": ["language", "sex"], "text": ["language"], "random": ["emotion"]}[by]
    first = np.full(units.max() + 1, len(units))
    np.minimum.at(first, units, np.arange(len(units)))
    order = rng.permutation(len(first))
    for name in reversed(alike):
        strata = _numbered(table[name].iloc[first].fillna(""))
        strata = strata.astype(np.min_scalar_type(strata.max()))  # Small integers sort faster.
        order = order[np.argsort(strata[order], kind="stable")]
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return place[units]


def _with_validation(test: NDArray[np.bool_], place: Codes) -> Parts:
    """A tenth of the other units, evenly spaced from those that are tested."""
    rest = np.flatnonzero(np.bincount(place[~test]))
    if len(rest) < 2:
        raise UsageError("A fold leaves too little to both train and validate on.")
    rest = np.roll(rest, -np.searchsorted(rest, place[test].min()))
    size = max(1, round(_VALIDATION_SHARE * len(rest)))
    by_place = np.full(place.max() + 1, TRAIN, np.int8)
    by_place[rest[np.arange(size) * len(rest) // size]] = VALIDATION
    return np.where(test, np.int8(TEST), by_place[place])


def split_from(corpus: Corpus, source: TableSource, seed: int) -> Split:
    """From ids with the fold that tests each, or with their part, or with both."""
    if seed < 0:
        raise UsageError("seed must be at least 0.")
    sheet = read_by_id(corpus.catalog, source)
    own = within(sheet.keys, corpus.utterances.index)
    fold, part = (
        find_column(sheet.cells, n) for n in (["fold"], ["part", "split", "set", "subset"])
    )
    if not (fold or part) or not own.any():
        raise FileError(sheet.name, "it needs the corpus's ids, and a fold or a split column.")
    rows = pd.DataFrame({"id": sheet.keys, "fold": "1", "part": "test"})[own]
    for name, heading in (("fold", fold), ("part", part)):
        if heading:
            cells = _spelled(sheet.cells.loc[own, heading])
            rows[name] = cells.map(_PART_NAMES) if name == "part" else _fold_names(cells)
            if len(wrong := cells[rows[name].isna()]):
                wanted = listing(PARTS) if name == "part" else "a fold's name"
                raise FileError(
                    sheet.name, f"row {wrong.index[0]} has {wrong.iloc[0]!r}, not {wanted}."
                )
    if len(twice := rows[rows.duplicated(["id", "fold"] if part else "id")]):
        raise FileError(sheet.name, f"row {twice.index[0]} places {twice['id'].iloc[0]} again.")
    names = sorted(rows["fold"].unique(), key=lambda name: (decimal(name) or 0, len(name), name))
    _refuse_many(len(names), len(corpus))
    rng, folds = np.random.default_rng(seed), dict[int, Parts]()
    for number, name in enumerate(names, 1):
        here = rows["fold"] == name
        given = rows[here] if part else rows.assign(part=rows["part"].where(here, "train"))
        folds[number] = _completed(corpus, parts_of(corpus, given["id"], given["part"]), rng)
    return Split(corpus, "file", folds)


def _fold_names(cells: pd.Series) -> pd.Series:
    """1, 01 and 1.0 are one fold. A blank or a spreadsheet's error is none."""
    named = (cell for cell in cells.unique() if cell not in BLANKS and cell[-1] not in "!?")
    return cells.map({cell: cell if (n := decimal(cell)) is None else repr(n) for cell in named})


def _completed(corpus: Corpus, parts: Parts, rng: np.random.Generator) -> Parts:
    """With a validation set, which is as much apart from training as the test set is."""
    if TRAIN not in parts or TEST not in parts:
        raise UsageError("Each fold needs utterances both to train and to test on.")
    if VALIDATION in parts:
        return parts
    used = parts != NO_PART
    table = corpus.utterances.loc[used, ["speaker", "language", "sex", "emotion"]]
    speakers, test = _numbered(table["speaker"]), parts[used] == TEST
    apart = speakers.min() >= 0 and not np.isin(speakers[test], speakers[~test]).any()
    by = "speaker" if apart and np.ptp(speakers[~test]) else "random"
    parts[used] = _with_validation(test, _dealt(table, _units(table, by), by, rng))
    return parts
