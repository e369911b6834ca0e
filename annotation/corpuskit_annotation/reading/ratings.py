"""Read ratings."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from corpuskit import Corpus, load
from corpuskit.errors import FileError, UsageError, counted, listing
from corpuskit.formats.cells import decimal
from corpuskit_annotation.reading import identity, takes, values
from corpuskit_annotation.reading.answers import Answers, answers_of
from corpuskit_annotation.reading.headings import LISTENING, PAD, TIME
from corpuskit_annotation.reading.shape import Names
from corpuskit_annotation.reading.sources import Source, files_of, read_tables
from corpuskit_annotation.reading.trials import RECORDING, REPLAYS
from corpuskit_annotation.reading.values import Scale
from corpuskit_annotation.statistics.panel import Panel
from corpuskit_annotation.statistics.reliability import CATEGORY

MOST_DIMENSIONS = 50
MOST_CATEGORIES = 1000


@dataclass(frozen=True, repr=False)
class Ratings:
    """Raw ratings, checked."""

    table: pd.DataFrame
    """A row for each item and rater, in the files' order, and a column for each dimension."""
    scales: dict[str, Scale]
    """By numeric dimension."""
    emotions: pd.Series
    """The intended one, for each item. NaN where it is not known."""
    corpus: Corpus | None = None
    files: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What was passed over or interpreted in reading."""
    repeats: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Like ``table``, the answers to second hearings. They count only towards consistency."""
    traced: frozenset[str] = frozenset()
    """The items whose every rating names the recording that it describes."""

    @property
    def items(self) -> pd.Index:
        return self.table["item"].cat.categories.rename("item")

    @property
    def raters(self) -> pd.Index:
        return self.table["rater"].cat.categories.rename("rater")

    @property
    def dimensions(self) -> list[str]:
        return [*self.scales, *[CATEGORY] * (CATEGORY in self.table)]

    @cached_property
    def panels(self) -> dict[str, Panel]:
        """Each dimension's ratings, with items and raters as their places."""
        item, rater = (self.table[key].cat.codes.to_numpy(np.intp) for key in ("item", "rater"))
        panels = {}
        for name in self.dimensions:
            column = self.table[name]
            value = (column.cat.codes if name == CATEGORY else column).to_numpy(np.float64)
            everyone = Panel(item, rater, value, len(self.items), len(self.raters))
            panels[name] = everyone.where(column.notna().to_numpy())
        return panels

    def __repr__(self) -> str:
        return (
            f"{counted(len(self.table), 'rating')} of {counted(len(self.items), 'item')} by "
            f"{counted(len(self.raters), 'rater')}: {listing(self.dimensions, 8)}"
        )


def read_ratings(
    source: Source | Sequence[Source],
    *,
    scale: Scale = (1, 7),
    listening_scale: Scale = (1, 5),
    columns: Mapping[str, str] | None = None,
    dimension: str | None = None,
    corpus: Corpus | str | PathLike[str] | None = None,
    skip_unknown: bool = False,
    reapply: bool = False,
    encoding: str | None = None,
    ignore: Iterable[str | PathLike[str]] = (),
) -> Ratings:
    """Read a file, a folder of files, a DataFrame, or several of those.

    ``columns`` gives the heading for a role: item, rater, emotion, category, response_time, or a
    dimension of any name. ``dimension`` says that each column is one rater's, of that dimension.
    With a ``corpus``, items must be its utterances, and it supplies their emotions. ``ignore``
    lists files in a folder that are not ratings. Ratings that a table shows to be of an earlier
    take are left out, unless ``reapply`` lets them stand for one that nobody has rated.
    """
    for low, high in (scale, listening_scale):
        if not (math.isfinite(high - low) and low < high):
            raise UsageError(f"A scale runs from its low end to its high, not {low:g} to {high:g}.")
    sources = [source] if isinstance(source, str | PathLike | pd.DataFrame) else list(source)
    if not sources:
        raise UsageError("No ratings were given.")
    corpus = corpus if corpus is None or isinstance(corpus, Corpus) else load(corpus)
    names = Names.of(columns or {}, dimension)
    files = files_of(sources, {Path(one).resolve() for one in ignore})
    tables, notes = read_tables(sources, files, names, encoding)
    answers = identity.identified(answers_of(tables), notes)
    filled = set(answers.rows["table"].unique())
    if empty := [Path(one.name).name for i, one in enumerate(tables) if i not in filled]:
        notes.append(f"No ratings are filled in: {listing(empty)}.")
    del tables
    answers = takes.without_practice(answers, notes)
    answers = takes.of_present_takes(answers, corpus, reapply, notes)
    if corpus is not None:
        answers = identity.in_corpus(answers, corpus.utterances.index, skip_unknown, notes)
    answers, emotions = values.part_emotions(answers, names, notes)
    again = answers.where(repeated := answers.repeated)
    answers = answers.where(~repeated)
    identity.refuse_repeats(answers)
    identity.refuse_repeats(again)
    found = [name for name in answers.rows["dimension"].unique() if name != TIME]
    if not 0 < len(found) <= MOST_DIMENSIONS:
        many = f"{len(found):,} dimensions are over the limit of {MOST_DIMENSIONS}."
        raise FileError(answers.tables[0], many if found else "it holds no ratings.")
    ordered = dict.fromkeys([*(name for name in (*PAD, *LISTENING) if name in found), *found])
    scales = {n: listening_scale if n in LISTENING else scale for n in ordered if n != CATEGORY}
    table = _tabulated(answers, scales, names, notes)
    emotions = emotions.reindex(table["item"].cat.categories.rename("item")).rename("emotion")
    if corpus is not None:
        emotions = _with_corpus(emotions, corpus.utterances["emotion"], notes)
    repeats = _tabulated(again, scales, names, []) if len(again.rows) else pd.DataFrame()
    hashed = (answers.rows[RECORDING] != "").groupby(answers.rows["item"]).all()
    traced = frozenset(hashed.index[hashed])
    return Ratings(table, scales, emotions, corpus, files, notes, repeats, traced)


def _tabulated(
    answers: Answers, scales: dict[str, Scale], names: Names, notes: list[str]
) -> pd.DataFrame:
    rows, numbers = answers.rows, values.numbers(answers, scales)
    item, rater = (rows[key].cat.codes.to_numpy(np.int64) for key in ("item", "rater"))
    pair, _ = pd.factorize(item * (rater.max() + 1) + rater)
    table = rows.loc[~pd.Index(pair).duplicated(), ["item", "rater"]].reset_index(drop=True)
    for name in scales:
        own = (rows["dimension"] == name).to_numpy()
        table[name] = pd.Series(numbers[own], pair[own])
    if (own := (rows["dimension"] == CATEGORY).to_numpy()).any():
        table[CATEGORY] = pd.Series(rows["text"].array[own], pair[own])
        if (count := table[CATEGORY].nunique()) > MOST_CATEGORIES:
            cause = f"{count:,} different categories are over the limit of {MOST_CATEGORIES:,}."
            raise FileError(answers.tables[0], cause)
    rated = table.iloc[:, 2:].notna().any(axis=1)
    if (own := (rows["dimension"] == TIME).to_numpy()).any():
        times = pd.Series(values.response_times(answers.where(own), names, notes), pair[own])
        if times.notna().any():
            table[TIME] = times.groupby(level=0).mean()
    if (own := (rows[REPLAYS] != "").to_numpy()).any():
        replays = rows.loc[own, REPLAYS].map(decimal).to_numpy(float)
        table[REPLAYS] = pd.Series(replays).groupby(pair[own]).mean()
    table = table[rated].reset_index(drop=True)
    for key in table.select_dtypes("category"):
        used = table[key].cat.remove_unused_categories()
        table[key] = used.cat.reorder_categories(_in_order(used.cat.categories))
    return table


def _in_order(names: pd.Index) -> pd.Index:
    """r2 before r10, whatever the order of the rows was."""
    names = names.sort_values()
    stems = names.str.replace(r"\d+$", "", regex=True)
    return names[np.lexsort((names.str.len(), pd.factorize(stems, sort=True)[0]))]


def _with_corpus(stated: pd.Series, stored: pd.Series, notes: list[str]) -> pd.Series:
    stored = stored.reindex(stated.index)
    if (differs := stated.notna() & stored.notna() & (stated != stored)).any():
        id = differs.idxmax()
        notes.append(
            f"For {counted(differs.sum(), 'item')} the table's emotion is not the corpus's "
            f"({id}: {stated[id]}, not {stored[id]}). The table's was used."
        )
    return stated.fillna(stored)
