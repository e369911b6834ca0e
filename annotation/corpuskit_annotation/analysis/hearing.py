"""What the raters made of the clips: the emotions that they heard, and the trouble that it took."""

from __future__ import annotations

import pandas as pd

from corpuskit.dataset.vocabulary import category_of
from corpuskit_annotation.reading.headings import TIME
from corpuskit_annotation.reading.ratings import Ratings
from corpuskit_annotation.reading.trials import REPLAYS
from corpuskit_annotation.statistics.reliability import CATEGORY


def confusion(ratings: Ratings) -> pd.DataFrame:
    """A row for each intended emotion and category that was chosen for it."""
    table = ratings.table
    votes = pd.DataFrame(
        {"emotion": table["item"].map(ratings.emotions), "perceived": table.get(CATEGORY)},
        dtype="str",
    )
    counts = votes.dropna().value_counts().sort_index().rename("votes").reset_index()
    intended, heard = (counts[name].map(category_of) for name in votes)
    if ratings.corpus is not None:
        known = ratings.corpus.utterances.drop_duplicates("emotion").set_index("emotion")
        intended = counts["emotion"].map(known["category"]).fillna(intended)
    # "Sad" is right for grief, unless grief itself could be chosen.
    hit = counts["emotion"] == counts["perceived"]
    hit |= (intended == heard) & ~counts["emotion"].isin(counts["perceived"])
    share = counts["votes"] / counts.groupby("emotion")["votes"].transform("sum")
    return counts.assign(share=share, as_intended=hit)


def effort(ratings: Ratings) -> pd.DataFrame:
    """A row for each item, the most replayed first. Empty without response times or replays."""
    by_item = ratings.table.groupby("item", observed=False)
    measures = {"replays": (REPLAYS, "mean"), "median_time": (TIME, "median")}
    if not (known := {name: how for name, how in measures.items() if how[0] in ratings.table}):
        return pd.DataFrame()
    table = by_item.agg(raters=("rater", "size"), **known).set_axis(ratings.items)
    table.insert(0, "emotion", ratings.emotions)
    return table.sort_values(list(known), ascending=False, kind="stable").reset_index()
