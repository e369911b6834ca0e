"""The report's tables of counts."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from corpuskit.dataset.corpus import Corpus
from corpuskit.keys import within

UNLABELLED = "(none)"
MOST_ROWS = 3000
FEW_ROWS = 20

_MOST_COLUMNS = 16


@dataclass(frozen=True)
class Grid:
    """Counts with their totals. The last row and the last column of ``cells`` are those."""

    corner: str
    columns: list[str]
    rows: list[str]
    cells: list[list[int]]


@dataclass(frozen=True)
class Losses:
    """For one speaker or emotion: how many utterances, and how many of each stream are lost."""

    name: str
    utterances: int
    lost: list[int]


def labelled(corpus: Corpus) -> pd.DataFrame:
    table = corpus.utterances[["speaker", "emotion", "material"]].fillna(UNLABELLED)
    for name, most in (("emotion", _MOST_COLUMNS), ("speaker", MOST_ROWS), ("material", MOST_ROWS)):
        common = table[name].value_counts().index[:most]
        table[name] = table[name].where(within(table[name], common), "(other)")
    return table


def by_emotion(table: pd.DataFrame, rows: str) -> Grid:
    """Utterances by emotion, as in Table 3 of the STEM-E2VA paper."""
    counts = table.groupby([rows, "emotion"]).size().unstack(fill_value=0)
    counts = counts[sorted(counts.columns, key=lambda name: name != "neutral")]
    cells = [[*row, sum(row)] for row in counts.to_numpy().tolist()]
    totals = [sum(column) for column in zip(*cells, strict=True)]
    return Grid(rows, list(counts.columns), list(counts.index), [*cells, totals])


def lost_streams(corpus: Corpus) -> pd.DataFrame:
    """By id, for each stream that the corpus has or should have: whether an error rules it out."""
    errors = corpus.findings.query("severity == 'error'")
    status = corpus.status
    lost = {
        name: within(status.index, errors.loc[errors["stream"] == name, "utterance"])
        for name in status
    }
    shown = [name for name in status if lost[name].any() or (status[name] != "absent").any()]
    return pd.DataFrame(lost, status.index)[shown]


def losses(lost: pd.DataFrame, groups: pd.Series) -> list[Losses]:
    """If there are many groups, the worst come first."""
    sums, sizes = lost.groupby(groups).sum(), groups.value_counts()
    if len(sums) > FEW_ROWS:
        sums = sums.loc[(-sums.sum(axis=1) / sizes).sort_values(kind="stable").index]
    return [
        Losses(name, sizes[name], row)
        for name, row in zip(sums.index, sums.to_numpy().tolist(), strict=True)
    ]


def by_check(findings: pd.DataFrame) -> pd.DataFrame:
    """How many utterances each check excluded, and how many it only warned of."""
    worst = findings.sort_values("severity").drop_duplicates(["utterance", "stream", "check"])
    counts = worst.assign(error=worst["severity"] == "error", warning=worst["severity"] != "error")
    counts = counts.groupby(["stream", "check"])[["error", "warning"]].sum().reset_index()
    return counts.sort_values(["error", "warning"], ascending=False, kind="stable")
