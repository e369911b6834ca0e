"""How each rater answers, whatever they hear: the same thing again and again, or too fast."""

from __future__ import annotations

import numpy as np
import pandas as pd

from corpuskit_annotation.reading.headings import PAD, TIME
from corpuskit_annotation.reading.ratings import Ratings
from corpuskit_annotation.reading.trials import REPLAYS
from corpuskit_annotation.statistics.panel import Panel

FAST_SHARE_OF_MEDIAN = 0.3


def habits(ratings: Ratings, fastest: float | None) -> pd.DataFrame:
    """A row for each rater. An answer is all that a rater said about one item.

    Each ``others_`` column has the same measure for the others who rated the same items, since a
    block of neutral speech earns one answer throughout from anybody.
    """
    table = ratings.table
    item, rater = (table[key].cat.codes.to_numpy(np.intp) for key in ("item", "rater"))
    answer = table.groupby(ratings.dimensions, dropna=False).ngroup().to_numpy(np.intp)
    panel = Panel(item, rater, answer.astype(float), len(ratings.items), len(ratings.raters))
    rows = pd.DataFrame({"item": item, "rater": rater, "answer": answer})
    rows["others"] = (rows.groupby(["item", "answer"])["rater"].transform("size") - 1) / np.where(
        panel.counts > 1, panel.counts - 1, np.nan
    )[item]
    rows = rows.sort_values("rater", kind="stable")
    rows["run"] = (rows[["rater", "answer"]].diff() != 0).any(axis=1).cumsum()
    usual, run = _largest(rows, "answer"), _largest(rows, "run")
    size = panel.by_rater()
    columns = {
        "items": size.astype(int),
        "same_answer": usual["size"] / size,
        "others_same_answer": usual["mean"],
        "longest_run": run["size"],
        "others_in_run": run["mean"],
        "repeats": 1 - (rows.groupby("rater")["run"].nunique() - 1) / np.maximum(size - 1, 1),
    }
    if set(PAD) <= set(ratings.dimensions):
        flat = table[list(PAD)].eq(table[PAD[0]], axis=0).all(axis=1).to_numpy(float)
        columns["flat"] = panel.rater_means(flat)
        columns["others_flat"] = pd.Series(panel.others(flat)).groupby(rater).mean()
    if TIME in table:
        times = table[TIME]
        columns["median_time"] = times.groupby(rater).median()
        fast = (times < fast_limit(ratings, fastest)).astype(float).where(times.notna())
        columns["fast"] = fast.groupby(rater).mean()
    if REPLAYS in table:
        columns["replays"] = table[REPLAYS].groupby(rater).mean()
    return pd.DataFrame(columns).set_axis(ratings.raters)


def fast_limit(ratings: Ratings, fastest: float | None) -> float:
    """Relative by default, since the unit and the moment that a clock starts differ by tool."""
    return float(
        FAST_SHARE_OF_MEDIAN * ratings.table[TIME].median() if fastest is None else fastest
    )


def _largest(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    groups = rows.groupby(["rater", by])["others"].agg(["size", "mean"]).reset_index()
    return groups.loc[groups.groupby("rater")["size"].idxmax()].set_index("rater")
