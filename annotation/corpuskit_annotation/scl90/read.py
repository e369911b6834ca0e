"""Read a questionnaire file, and score it."""

from __future__ import annotations

from collections.abc import Iterable
from os import PathLike

import numpy as np
import pandas as pd

from corpuskit.errors import FileError, UnknownNameError, listing
from corpuskit.formats.cells import decimal, plain
from corpuskit.formats.table import Sheet, read_sheets
from corpuskit_annotation.scl90.columns import (
    UNANSWERED,
    UnclearError,
    factor_of,
    item_columns,
    worded,
)
from corpuskit_annotation.scl90.people import raters_of
from corpuskit_annotation.scl90.scoring import FACTORS, ITEMS, scored
from corpuskit_annotation.statistics.panel import Floats

_CORNER = "(first column)"
_CODINGS = {"0-4": 0, "1-5": 1}


def read_scl90(
    path: str | PathLike[str],
    raters: Iterable[str],
    *,
    coding: str | None = None,
    rater_column: str | None = None,
    first_item: str | int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The nine factors on 0 to 4, for those of ``raters`` who are in the file. Health data.

    From 90 items there are also ``gsi``, ``pst`` and ``psdi``. ``coding`` is "0-4" or "1-5", and
    ``first_item`` the number or heading of the question that is item 1.
    """
    if coding not in (None, *_CODINGS):
        raise UnknownNameError("SCL-90 coding", coding, _CODINGS)
    sheet = max(read_sheets(path, is_key=lambda _: False, encoding=encoding), key=_likeness)
    table = sheet.table(corner=_CORNER, private=True)
    try:
        items = item_columns(table, None if first_item is None else str(first_item))
        columns = items or _factor_columns(table)
        whose = raters_of(table.drop(columns=columns), pd.Index(raters, dtype="str"), rater_column)
        values = _on_0_to_4(table, columns, whose.notna(), coding, whole=bool(items))
    except UnclearError as error:
        raise FileError(path, str(error)) from None
    scores = scored(values) if items else pd.DataFrame(values, columns=list(FACTORS))
    return scores.set_axis(pd.Index(whose, name="rater"))[whose.notna().to_numpy()]


def _likeness(sheet: Sheet) -> tuple[bool, int]:
    headings = sheet.header.headings
    return len(headings) >= ITEMS, len(set(map(factor_of, headings)) - {None})


def _factor_columns(table: pd.DataFrame) -> list[str]:
    found = {name: [one for one in table if factor_of(one) == name] for name in FACTORS}
    if lacking := [name for name, headings in found.items() if not headings]:
        what = "any of them" if len(lacking) == len(FACTORS) else listing(lacking, 9)
        raise UnclearError(
            f"it has neither the 90 items nor the nine factors: no column is headed {what}."
        )
    if twice := [name for name, headings in found.items() if len(headings) > 1]:
        raise UnclearError(f"more than one column gives {twice[0]}. Keep the one with item means.")
    return [headings[0] for headings in found.values()]


def _on_0_to_4(
    table: pd.DataFrame, columns: list[str], used: pd.Series, coding: str | None, *, whole: bool
) -> Floats:
    codes, cells = pd.factorize(table[columns].to_numpy().ravel())
    codes = codes.reshape(len(table), len(columns))
    blank = np.array([plain(cell) in UNANSWERED for cell in cells], bool)[codes]
    words = np.array([worded(cell) if whole else None for cell in cells], float)[codes]
    numbers = np.where(blank, np.nan, np.array([decimal(cell) for cell in cells], float)[codes])

    def place(wrong: np.ndarray) -> str:
        row, column = np.argwhere(wrong)[0]
        what = f"item {column + 1}" if whole else list(FACTORS)[column]
        return (
            f"row {table.index[row]}, column {table.columns.get_loc(columns[column]) + 1} ({what})"
        )

    fits = (numbers >= 0) & (numbers <= 5) & (~(numbers % 1 > 0) | (not whole))
    if (wrong := ~blank & ~fits & np.isnan(words) & used.to_numpy()[:, None]).any():
        needed = "an answer" if whole else "a mean of items (a sum or T-score will not do)"
        raise UnclearError(f"{place(wrong)} is not {needed} on 0 to 4 or 1 to 5.")
    # Those who rated nothing still show how the form was coded.
    numbers = np.where(fits, numbers, np.nan)
    low, high = numbers < 1, numbers > 4
    if coding is None:
        if low.any() and high.any():
            raise UnclearError(
                f"{place(low)} is coded 0 to 4, but {place(high)} 1 to 5. Use one coding."
            )
        if fits.any() and not low.any() and not high.any():
            raise UnclearError(
                "all its values lie from 1 to 4, so they could be coded either way. "
                "Pass --scl90-coding 0-4 or --scl90-coding 1-5 (as Chinese forms are)."
            )
        coding = "1-5" if high.any() else "0-4"
    if (wrong := low if _CODINGS[coding] else high).any():
        raise UnclearError(f"{place(wrong)} is outside the coding {coding}.")
    return np.where(np.isnan(words), numbers - _CODINGS[coding], words)
