"""How well each rater agrees with themselves, on the clips that they heard twice."""

from __future__ import annotations

import pandas as pd

from corpuskit_annotation.reading.ratings import Ratings
from corpuskit_annotation.statistics.panel import ratio
from corpuskit_annotation.statistics.reliability import CATEGORY

MEASURES = ["repeated", "same", "difference", "consistency"]


def consistency(ratings: Ratings, dimension: str) -> pd.DataFrame:
    """A row for each rater who has repeats. ``consistency`` is 1 at best, and 0 by chance.

    Chance is what two of the rater's answers to different clips would give. It comes from all
    their first answers, since a handful of repeats would estimate it badly.
    """
    if dimension not in ratings.repeats:
        return pd.DataFrame(columns=MEASURES).rename_axis("rater")
    keys = {"item": "str", "rater": "str"}
    first, second = (
        table[[*keys, dimension]].dropna().astype(keys).rename(columns={dimension: "value"})
        for table in (ratings.table, ratings.repeats)
    )
    pairs = first.merge(second, on=list(keys))
    raters, own = pairs["rater"], first.groupby("rater")["value"]
    if dimension == CATEGORY:
        apart = (pairs["value_x"].astype("str") != pairs["value_y"].astype("str")).astype(float)
        counts, size = own.value_counts(), own.size()
        chance = 1 - (counts * (counts - 1)).groupby("rater").sum() / (size * (size - 1))
    else:
        apart, chance = (pairs["value_x"] - pairs["value_y"]).abs(), 2 * own.var()
    squares = (apart**2).groupby(raters).mean()
    table = pd.DataFrame(
        {
            "repeated": raters.value_counts(),
            "same": (apart == 0).groupby(raters).mean(),
            "difference": float("nan") if dimension == CATEGORY else apart.groupby(raters).mean(),
            "consistency": 1 - ratio(squares, chance.reindex(squares.index)),
        }
    )
    return table.loc[ratings.raters.intersection(table.index, sort=False)].rename_axis("rater")


def overall(table: pd.DataFrame) -> pd.DataFrame:
    """By rater, over the dimensions."""
    return table.groupby("rater").agg({"repeated": "max", "consistency": "mean"})
