"""Find which rater filled in each row of a questionnaire."""

from __future__ import annotations

import os
import re

import pandas as pd

from corpuskit.errors import listing
from corpuskit.formats.cells import decimal, matched, plain
from corpuskit.formats.table import find_column
from corpuskit_annotation.scl90.columns import UnclearError

# Not 序号 or "No.", which count the rows: raters 1 to 20 would match them, whoever they are.
_NAMING = re.compile(
    r"rater|annotator|judge|listener|coder|participant|respondent|subject|worker|user|name|code"
    r"|(?<![a-z])id(?![a-z])|姓名|名字|编号|学号|工号|代号|标注|评分[者员人]|被试"
)


def names_people(heading: str) -> bool:
    return len(heading) < 60 and bool(_NAMING.search(plain(heading)))


def raters_of(table: pd.DataFrame, raters: pd.Index, heading: str | None) -> pd.Series:
    """For each row, its rater; NaN for someone who rated nothing."""
    if heading is None:
        # Words that equal the raters' names are theirs under any heading. Numbers may be ages.
        worded = any(decimal(name) is None for name in raters)
        headings = [one for one in table if worded or names_people(one)]
    elif found := find_column(table, [heading]):
        headings = [found]
    else:
        raise UnclearError(f"it has no column {heading!r}.")
    short = pd.Series(raters, _without_shared_words(raters))
    options = [
        option
        for one in headings
        for option in (
            matched(table[one], raters),
            matched(table[one], short.index).map(short) if names_people(one) else None,
        )
        if option is not None and option.notna().any()
    ]
    if not options:
        raise UnclearError(
            f"no column holds the names that the raters have in the ratings ({listing(raters, 3)})."
            " Add one, or if there is one, give it with --scl90-rater HEADING."
        )
    best, *others = sorted(options, key=lambda option: -option.nunique())
    if any(one.nunique() == best.nunique() and not one.equals(best) for one in others):
        raise UnclearError("two columns could name the raters. Choose with --scl90-rater HEADING.")
    if len(twice := best[best.notna() & best.duplicated(keep=False)]):
        rows = twice.index[twice == twice.iloc[0]]
        raise UnclearError(f"rows {listing(rows)} are the same rater's. Keep one of them.")
    return best


def _without_shared_words(names: pd.Index) -> pd.Index:
    """Raters named after their files: r01 of ratings_r01_final."""
    words = [re.split(r"(?<=[\W_])|(?=[\W_])", name) for name in names]
    before = len(os.path.commonprefix(words))  # noqa: RUF071
    after = len(os.path.commonprefix([one[::-1] for one in words]))  # noqa: RUF071
    short = pd.Index(["".join(one[before : len(one) - after]) for one in words], dtype="str")
    return short if short.is_unique and "" not in short else names
