"""Put an analysis into the corpus that its ratings are of."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from corpuskit import Corpus
from corpuskit.errors import UsageError
from corpuskit.keys import within
from corpuskit_annotation.analysis.run import Analysis
from corpuskit_annotation.reading.headings import TIME
from corpuskit_annotation.statistics.reliability import CATEGORY

_KEY = ["utterance", "rater", "dimension"]


@dataclass(frozen=True)
class Stored:
    corpus: Corpus
    utterances: int
    superseded: int
    """Values stored earlier that no longer count. They stay in ``corpus.rating_history``."""
    retaken: list[str]
    """Utterances left alone, because these same ratings were stored for an earlier take."""


def store(analysis: Analysis, *, reapply: bool = False) -> Stored:
    """Store the raw ratings, the labels and the listening screen's findings, all or none.

    ``reapply`` lets ratings of an earlier take stand for the present one. Nothing of a
    questionnaire is stored.
    """
    corpus = analysis.ratings.corpus
    if corpus is None:
        raise UsageError("To store ratings, read them with read_ratings(..., corpus=NAME).")
    rows, before = _values(analysis), corpus.rating_history
    untraced = rows[~within(rows["utterance"], analysis.ratings.traced)]
    retaken = [] if reapply else _retaken(untraced, before)
    rows = rows[~rows["utterance"].isin(retaken)]
    rated = rows.groupby("dimension")["utterance"].unique()
    labels = {
        column: analysis.labels.loc[ids, column]
        for dimension, columns in analysis.label_columns.items()
        if (ids := rated.get(dimension)) is not None
        for column in columns
    }
    findings = analysis.listening[~analysis.listening["utterance"].isin(retaken)]
    changed = corpus.add_ratings(rows, labels=labels, findings=findings)
    superseded = changed.rating_history["superseded"].count() - before["superseded"].count()
    return Stored(changed, rows["utterance"].nunique(), int(superseded), retaken)


def _values(analysis: Analysis) -> pd.DataFrame:
    table = analysis.ratings.table
    about = table[["item", "rater"]].astype("str").rename(columns={"item": "utterance"})
    about["counted"] = table["rater"].isin(analysis.counted.raters)
    about[TIME] = table.get(TIME, float("nan"))
    parts = [
        about.assign(dimension=name, **{"choice" if name == CATEGORY else "value": table[name]})[
            table[name].notna()
        ]
        for name in analysis.ratings.dimensions
    ]
    rows = pd.concat(parts, ignore_index=True).reindex(
        columns=[*about, "dimension", "value", "choice"]
    )
    return rows.astype({"choice": "str", "value": float})


def _retaken(rows: pd.DataFrame, history: pd.DataFrame) -> list[str]:
    """Running yesterday's spreadsheet again must not pin its ratings on today's retake."""
    old = history[~history["current"] & history["superseded"].isna()]
    both = rows.merge(old, on=_KEY, suffixes=("", "_old"))
    same = (both["value"] == both["value_old"]) | (both["choice"] == both["choice_old"])
    # A few corrected cells do not make it a new round of rating.
    share = same.groupby(both["utterance"]).mean()
    return list(share.index[share >= 0.9])
