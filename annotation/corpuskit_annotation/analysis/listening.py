"""The listening screen of section 2.4.3 of the paper."""

from __future__ import annotations

import pandas as pd

from corpuskit.dataset.corpus import FINDING_COLUMNS
from corpuskit.errors import UsageError
from corpuskit_annotation.reading.headings import LISTENING
from corpuskit_annotation.reading.ratings import Ratings
from corpuskit_annotation.statistics.panel import TOLERANCE

_NEUTRAL = ("neutral", "neu", "ne", "n", "中性", "中性情感", "中性情绪", "中立", "平静", "无情感")


def listening_findings(ratings: Ratings, labels: pd.DataFrame, limit: float) -> pd.DataFrame:
    """A finding for each mean under the limit. Neutral speech need only be clear."""
    neutral = ratings.emotions.isin(_NEUTRAL)
    if ratings.corpus is not None:
        neutral |= ratings.corpus.utterances["category"].reindex(neutral.index) == "neutral"
    rows = []
    for name in (name for name in LISTENING if name in ratings.scales):
        low, high = ratings.scales[name]
        if not low <= limit <= high:
            raise UsageError(
                f"The listening limit of {limit:g} is off the scale of {low:g} to {high:g}. "
                "Set it with --listening-limit."
            )
        failed = (labels[name] < limit - TOLERANCE) & ~(neutral & (name == "expressiveness"))
        for id, mean in labels.loc[failed, name].items():
            message = f"Listeners gave it a mean {name} of {mean:.3g}, under {limit:g}."
            rows.append((id, "audio", name, "error", mean, limit, message))
    return pd.DataFrame(rows, columns=FINDING_COLUMNS)
