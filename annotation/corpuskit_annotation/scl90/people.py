"""Find which rater filled in each row of a questionnaire."""

from __future__ import annotations

import os
import re

import pandas as pd

from corpuskit.errors import listing
from corpuskit.formats.cells import counts_rows, decimal, matched, plain
from corpuskit.formats.table import find_column
from corpuskit_annotation.scl90.columns import UnclearError

_RATER = r"rater|annotator|judge|listener|coder|worker|标注|评分[者员人]"
_PERSON = rf"{_RATER}|participant|subject|user|name|code|(?<![a-z])id$|姓名|名字|[编学工代]号|被试"
# These count the rows, and raters 1 to 20 would match them, whoever they are.
_SERIAL = r"序号|答卷|respon[sd]|^no\.?$"
_WHICH = "two columns could name the raters. Choose with --scl90-rater HEADING."


def raters_of(table: pd.DataFrame, raters: pd.Index, heading: str | None) -> pd.Series:
    """For each row, its rater; NaN for someone who rated nothing."""
    if heading is not None and not (heading := find_column(table, [heading])):
        raise UnclearError("it has no column with the heading that --scl90-rater gives.")
    short = pd.Series(raters, _without_shared_words(raters))
    found = {}
    for one in [heading] if heading else table:
        options = [matched(table[one], raters)]
        if heading or re.search(_PERSON, plain(one)):
            options.append(matched(table[one], short.index).map(short))
        if (option := max(options, key=pd.Series.nunique)).notna().any():
            found[one] = option
    # Words that equal the raters' names are theirs under any heading. Numbers may be anything.
    if not heading and all(decimal(name) is not None for name in raters):
        found = _of_numbers(table, found)
    if not found:
        raise UnclearError(
            f"no column holds the names that the raters have in the ratings ({listing(raters, 3)})."
            " Add one, or if there is one, give it with --scl90-rater HEADING."
        )
    best, *others = sorted(found.values(), key=lambda option: -option.nunique())
    if any(one.nunique() == best.nunique() and not one.equals(best) for one in others):
        raise UnclearError(_WHICH)
    if len(twice := best[best.notna() & best.duplicated(keep=False)]):
        rows = twice.index[twice == twice.iloc[0]]
        raise UnclearError(f"rows {listing(rows)} are the same rater's. Keep one of them.")
    return best


def _of_numbers(table: pd.DataFrame, found: dict[str, pd.Series]) -> dict[str, pd.Series]:
    """Of the columns that hold the raters' numbers, those whose heading vouches for them."""
    found = {one: whose for one, whose in found.items() if not re.search(_SERIAL, plain(one))}
    if sure := {one: whose for one, whose in found.items() if re.search(_RATER, plain(one))}:
        return sure
    named = {one: whose for one, whose in found.items() if re.search(_PERSON, plain(one))}
    for one in (one for one in named if counts_rows(table[one])):
        rivals = (whose for other, whose in found.items() if not whose.equals(named[one]))
        if any(w.dropna().is_unique and 2 * w.nunique() > named[one].nunique() for w in rivals):
            raise UnclearError(_WHICH)
    return named


def _without_shared_words(names: pd.Index) -> pd.Index:
    """Raters named after their files: r01 of ratings_r01_final."""
    words = [re.split(r"(?<=[\W_])|(?=[\W_])", name) for name in names]
    before = len(os.path.commonprefix(words))  # noqa: RUF071
    after = len(os.path.commonprefix([one[::-1] for one in words]))  # noqa: RUF071
    short = pd.Index(["".join(one[before : len(one) - after]) for one in words], dtype="str")
    return short if short.is_unique and "" not in short else names
