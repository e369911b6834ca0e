"""What the text in a table's cells means: names however they are spelled, numbers and blanks."""

from __future__ import annotations

import math
import re
import unicodedata
from collections import Counter
from os import PathLike
from typing import TYPE_CHECKING

from corpuskit.errors import FileError

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["BLANKS", "counts_rows", "decimal", "loose_key", "matched", "plain", "typed"]

BLANKS = ("", "na", "n/a", "#n/a", "nan", "null", "#null!", "-", "(空)", "(跳过)")

_DECIMAL = re.compile(r"[-+]?(\d++\.?\d*+|\.\d++)(e[-+]\d++)?")


def plain(name: object) -> str:
    """A name without its case, width, spaces and underscores, for comparing."""
    return re.sub(r"[\s_\u200b\ufeff]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def decimal(cell: str) -> float | None:
    """A number too small for thousands marks, with a decimal point or comma. None if not one."""
    text = plain(cell.replace("_", "?")).replace("\u2212", "-").replace(",", ".")
    fits = _DECIMAL.fullmatch(text) and " " not in cell.strip()
    return float(text) if fits and math.isfinite(float(text)) else None


def typed(column: pd.Series, source: str | PathLike[str] | None = None) -> pd.Series:
    """Numbers if every filled cell is one, with a decimal point or comma; else text.

    1,234 can be read two ways. That is an error in ``source``; without one, the column stays text.
    """
    text = column.astype("str").fillna("")
    cells = text[~text.str.lower().isin(BLANKS)].str.normalize("NFKC").str.replace("\u2212", "-")
    point, comma = _numbers(cells, ".", ","), _numbers(cells, ",", ".")
    either = point.fillna(comma)
    if cells.empty or either.isna().any():
        return text.mask(text == "")
    by_point, by_comma = point.notna().all(), comma.notna().all()
    unclear = cells[comma.notna() & (either != comma)]
    if by_comma and not by_point:
        either = comma
    elif len(unclear) and (by_point == by_comma) and cells.str.contains(",").any():
        # Nothing in the column says which mark is the decimal one, or people used both.
        if source is None:
            return text.mask(text == "")
        raise FileError(
            source,
            f"in row {unclear.index[0]}, {column.name} is {unclear.iloc[0]}, where the mark could "
            "be for decimals or thousands. Write the column with decimal points and no commas.",
        )
    numbers = either.astype("int64" if either.str.fullmatch(r"-?\d+").all() else "float64")
    return numbers.reindex(column.index)


def _numbers(cells: pd.Series, mark: str, thousands: str) -> pd.Series:
    """The cells that are numbers under one convention, spelled plainly; NaN for the others."""
    # No leading zero and at most 15 digits: 007 and long serial numbers are names, and stay text.
    whole = rf"(?:0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}}){{1,4}})"
    fraction = rf"[{mark}]\d+"
    fits = cells.str.fullmatch(
        rf"[-+]?(?:{whole}(?:{fraction})?|{fraction})(?:[eE](?:-\d+|\+[012]?\d\d?))?"
    )
    bare = cells.str.replace(f"^[+]|[{thousands} ']", "", regex=True)
    return bare.str.replace(mark, ".").where(fits)


def loose_key(cell: str) -> str:
    """What is left of an id or file name without folder, extension, case and leading zeros."""
    name = cell.rpartition("/")[2].rpartition("\\")[2]
    stem, dot, suffix = name.rpartition(".")
    key = unicodedata.normalize("NFKC", stem if dot and _is_extension(suffix) else name)
    key = key.casefold().strip()
    number = key.removesuffix(".0")
    return (number.lstrip("0") or "0") if number.isdecimal() else key


def _is_extension(text: str) -> bool:
    return 2 <= len(text) <= 4 and text.isascii() and text.isalnum() and text[0].isalpha()


def counts_rows(column: pd.Series) -> bool:
    """Whether a column only numbers the rows, from 0 or 1."""
    first = column.iloc[0] if len(column) > 1 else ""
    return first in ("0", "1") and all(cell == str(i) for i, cell in enumerate(column, int(first)))


def matched(cells: pd.Series, known: pd.Index) -> pd.Series:
    """For each cell, the known name that it spells, exactly or by ``loose_key``. NaN if none."""
    from corpuskit.keys import within

    keys = cells.where(within(cells, known))
    if keys.isna().any():
        loose = {name: loose_key(name) for name in known.tolist()}
        counts = Counter(loose.values())
        unique = {key: name for name, key in loose.items() if counts[key] == 1}
        keys = keys.fillna(cells[keys.isna()].map(lambda cell: unique.get(loose_key(cell))))
    return keys
