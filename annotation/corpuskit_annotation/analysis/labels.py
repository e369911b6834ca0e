"""Each utterance's labels."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from corpuskit_annotation.analysis.fences import hinges
from corpuskit_annotation.statistics.panel import Floats, Panel, ratio

VOTE = "perceived"
"""The label of a category vote. A corpus's own ``category`` is the intended one."""

_LEAST_FOR_A_WEIGHT = 5


def numeric_labels(
    name: str, panel: Panel, clipped: Floats | None, measures: pd.DataFrame
) -> dict[str, Any]:
    """``measures`` has each rater's ``agreement`` with the others, over ``compared`` ratings."""
    mean = panel.item_means(panel.value)
    squares = panel.by_item((panel.value - mean[panel.item]) ** 2)
    weights = _weights(measures)[panel.rater]
    weighted = ratio(panel.by_item(weights * panel.value), panel.by_item(weights))
    labels = {
        name: mean,
        f"{name}_clipped": None if clipped is None else panel.item_means(clipped),
        f"{name}_median": hinges(panel.item, panel.value, panel.items)[1],
        f"{name}_weighted": np.where(np.isnan(weighted), mean, weighted),
        f"{name}_sd": np.sqrt(ratio(squares, panel.counts - 1)),
        f"{name}_count": panel.counts.astype(int),
    }
    return {column: values for column, values in labels.items() if values is not None}


def _weights(measures: pd.DataFrame) -> Floats:
    """A rater who has too few ratings to be judged by counts as the median one does."""
    judged = measures["compared"] >= _LEAST_FOR_A_WEIGHT
    weights = measures["agreement"].fillna(0).clip(lower=0).where(judged)
    return np.asarray(weights.fillna(weights.median() if judged.any() else 1))


def vote_labels(panel: Panel, categories: pd.Index) -> dict[str, Any]:
    """The category with the most votes. A tie has no winner."""
    votes = pd.DataFrame({"item": panel.item, "choice": panel.value.astype(int)}).value_counts()
    most = votes.groupby("item").transform("max")
    winners = votes[votes == most].reset_index().drop_duplicates("item", keep=False)
    names = pd.Series(categories[winners["choice"]], winners["item"])
    items = pd.RangeIndex(panel.items)
    return {
        VOTE: names.reindex(items).array,
        f"{VOTE}_share": ratio(votes.groupby("item").max().reindex(items).to_numpy(), panel.counts),
        f"{VOTE}_count": panel.counts.astype(int),
    }
