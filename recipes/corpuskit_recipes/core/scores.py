"""Accuracy, from true and predicted classes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def confusion(true: NDArray[Any], predicted: NDArray[Any], classes: int) -> NDArray[np.intp]:
    """Counts, with a row for each true class and a column for each predicted one."""
    return np.bincount(true * classes + predicted, minlength=classes**2).reshape(classes, classes)


def mean_recall(counts: NDArray[Any]) -> Any:
    """UA of one or more confusion matrices. A class with no examples does not count."""
    totals = counts.sum(-1)
    recalls = np.diagonal(counts, axis1=-2, axis2=-1) / np.maximum(totals, 1)
    return recalls.sum(-1) / (totals > 0).sum(-1)


def ua(true: NDArray[Any], predicted: NDArray[Any]) -> float:
    """Unweighted accuracy: the mean of the classes' recalls."""
    return float(mean_recall(confusion(true, predicted, 1 + max(true.max(), predicted.max()))))


def validation_scores(true: NDArray[Any], probabilities: NDArray[Any]) -> dict[str, float]:
    right = probabilities[np.arange(len(true)), true]
    loss = -np.log(np.maximum(right, 1e-12)).mean()
    return {"loss": float(loss), "ua": ua(true, probabilities.argmax(1))}


def class_weights(labels: NDArray[Any], classes: int) -> NDArray[np.float64]:
    """For each class, the weight that gives all of them an equal say. The examples' mean is 1."""
    counts = np.bincount(labels, minlength=classes)
    weights: NDArray[np.float64] = len(labels) / (np.count_nonzero(counts) * np.maximum(counts, 1))
    return weights
