"""The scores of a table of predictions, the same for every recipe."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from corpuskit_recipes.core.scores import confusion, mean_recall

_RESAMPLES = 2000
_FEWEST_SPEAKERS = 3


def evaluate(predictions: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    """Pooled over all predictions, and for each fold, corpus and language."""
    metrics = scores(predictions, classes) | {"interval": _interval(predictions, classes)}
    metrics["folds"] = [scores(part, classes) for _, part in predictions.groupby("fold")]
    for column, key in (("corpus", "corpora"), ("language", "languages")):
        metrics[key] = {name: scores(part, classes) for name, part in predictions.groupby(column)}
    return metrics


def scores(predictions: pd.DataFrame, classes: list[str]) -> dict[str, Any]:
    """What is undefined, such as the precision of a class that is never predicted, is None."""
    code = pd.Index(classes).get_indexer
    counts = confusion(code(predictions["true"]), code(predictions["predicted"]), len(classes))
    right, true, said = np.diagonal(counts), counts.sum(1), counts.sum(0)
    return {
        "ua": float(mean_recall(counts)),
        "wa": float(right.sum() / true.sum()),
        "n": int(true.sum()),
        "per_class": {
            name: {
                "precision": _share(right[i], said[i]),
                "recall": _share(right[i], true[i]),
                "f1": _share(2 * right[i], true[i] + said[i]),
                "n": int(true[i]),
            }
            for i, name in enumerate(classes)
        },
        "confusion": counts.tolist(),
    }


def _share(part: int, whole: int) -> float | None:
    return float(part / whole) if whole else None


def _interval(predictions: pd.DataFrame, classes: list[str]) -> dict[str, Any] | None:
    """The 95% percentile bootstrap. Whole speakers are drawn, as their errors go together."""
    if predictions["speaker"].isna().any():
        return None
    groups = predictions.groupby(["corpus", "speaker"])
    if (speakers := len(groups)) < _FEWEST_SPEAKERS:
        return None
    labels = pd.Index(classes).get_indexer(predictions["true"])
    counts = np.zeros((2, speakers, len(classes)))
    hits = (predictions["true"] == predictions["predicted"]).to_numpy(int)
    np.add.at(counts[0], (groups.ngroup(), labels), hits)
    np.add.at(counts[1], (groups.ngroup(), labels), 1)
    rng, chances = np.random.default_rng(0), np.full(speakers, 1 / speakers)
    # A draw at a time, since in a corpus from the web every utterance can have its own speaker.
    right, true = np.stack(
        [rng.multinomial(speakers, chances) @ counts for _ in range(_RESAMPLES)], 1
    )
    drawn = {
        "ua": (right / np.maximum(true, 1)).sum(1) / (true > 0).sum(1),
        "wa": right.sum(1) / true.sum(1),
    }
    ends = {name: np.quantile(values, [0.025, 0.975]).tolist() for name, values in drawn.items()}
    return ends | {"speakers": speakers}
