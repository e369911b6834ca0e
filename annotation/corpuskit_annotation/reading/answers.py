"""Every filled cell of the tables as one row, which remembers where it stood."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from corpuskit.errors import FileError
from corpuskit.formats.cells import BLANKS
from corpuskit_annotation.reading.headings import folded
from corpuskit_annotation.reading.shape import own_name
from corpuskit_annotation.reading.sources import Table
from corpuskit_annotation.reading.trials import ABOUT_TRIALS, PRESENTATION, REPEAT

_TEXTS = ("item", "rater", "dimension", "heading", "text", *ABOUT_TRIALS)


@dataclass(frozen=True)
class Answers:
    rows: pd.DataFrame
    """``table`` and ``row``, and each of ``_TEXTS`` as a categorical."""
    tables: list[str]

    @property
    def repeated(self) -> pd.Series:
        """Which answers are to a second hearing."""
        kinds = self.rows[PRESENTATION]
        return kinds.isin([kind for kind in kinds.cat.categories if kind.endswith(REPEAT)])

    def where(self, kept: Any) -> Answers:
        return replace(self, rows=self.rows[kept])

    def respelled(self, column: str, spell: Callable[[str], Any], where: Any = True) -> Answers:
        """With one column's texts changed, each distinct one once."""
        old = self.rows[column].cat
        codes, names = pd.factorize(
            np.array([*map(spell, old.categories), *old.categories], object)
        )
        chosen = codes[old.codes.to_numpy(np.intp) + len(old.categories) * ~np.asarray(where)]
        new = pd.Categorical.from_codes(chosen, pd.Index(names, dtype="str"))
        return replace(self, rows=self.rows.assign(**{column: new.remove_unused_categories()}))

    def error(self, wrong: pd.DataFrame, cause: Callable[[Any], str]) -> FileError:
        """For the first of some rows, with a count of the others."""
        first = next(wrong[:1].itertuples())
        lines = len(wrong[["table", "row"]].drop_duplicates())
        more = f" {lines:,} rows have such a fault." if lines > 1 else ""
        return FileError(self.tables[first.table], f"row {first.row}: {cause(first)}{more}")

    def place(self, row: Any, beside: Any) -> str:
        """Where a row is, for a message about another."""
        elsewhere = "" if row.table == beside.table else f" of {self.tables[row.table]}"
        return f"row {row.row}{elsewhere}"


def answers_of(tables: Sequence[Table]) -> Answers:
    """In the order of the tables and their rows."""
    parts = [_melted(table) for table in tables]
    texts = {name: union_categoricals([part[name] for part in parts]) for name in _TEXTS}
    places = {
        "table": np.repeat(np.arange(len(parts), dtype=np.int32), [len(p["row"]) for p in parts]),
        "row": np.concatenate([part["row"] for part in parts]),
    }
    return Answers(pd.DataFrame(places | texts), [table.name for table in tables])


def _melted(table: Table) -> dict[str, Any]:
    cells, shape = table.cells, table.shape
    stacked = pd.concat([cells[column.heading] for column in shape.columns], ignore_index=True)
    codes, texts = pd.factorize(stacked)
    blank = np.array([folded(text) in (*BLANKS, ".") for text in texts.tolist()], bool)
    codes = codes.reshape(len(shape.columns), len(cells)).T
    row, column = np.nonzero(~blank[codes])
    part = {
        "row": cells.index.to_numpy(np.int32)[row],
        "text": pd.Categorical.from_codes(codes[row, column], texts),
        "heading": _categorical([one.heading for one in shape.columns])[column],
    }
    for name in ABOUT_TRIALS:
        there = name in table.trials
        part[name] = _categorical(table.trials[name] if there else [""])[row * there]
    for role in ("item", "rater", "dimension"):
        stated = [getattr(one, role) for one in shape.columns]
        if role in shape.keys:
            by_row = cells[shape.keys[role]]
            if role == "dimension":
                by_row = by_row.map({name: own_name(name) for name in by_row.unique()})
        elif role == "item":
            by_row = np.arange(1, len(cells) + 1).astype(str)
        else:
            # Beside a column for each rater, an emotion column is nobody's answer.
            by_row = ["" if shape.has_raters else table.rater] * len(cells)
        both = union_categoricals([_categorical(by_row), _categorical([s or "" for s in stated])])
        in_heading = np.array([one is not None for one in stated])[column]
        part[role] = both[np.where(in_heading, len(cells) + column, row)]
    return part


def _categorical(texts: Any) -> pd.Categorical:
    return pd.Categorical.from_codes(*pd.factorize(pd.Index(texts, dtype="str")))
