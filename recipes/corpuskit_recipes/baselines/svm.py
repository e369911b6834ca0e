"""The RBF support vector machine. Its cost, and how sharp its probabilities are, are validated."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.impute import SimpleImputer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from corpuskit_recipes.core.examples import Array, Rows
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import validation_scores

TYPES = ("Pipeline", "SimpleImputer", "StandardScaler", "SVC")

_SHARPNESS = 2.0 ** np.arange(-1, 4, 0.5)
_MOST_EXAMPLES = 4000
_ROWS_AT_ONCE = 1024


def fitted_svm(vectors: Array, costs: Sequence[float], classes: int, job: Job) -> dict[str, Any]:
    """A machine's time grows with the square of its examples, so many are divided among several."""
    trials, parts = [], _parts(job)
    for cost in costs:
        machines = [
            make_pipeline(
                SimpleImputer(keep_empty_features=True),
                StandardScaler(),
                SVC(C=cost, class_weight="balanced"),
            ).fit(vectors[rows], job.labels[rows])
            for rows in parts
        ]
        margins = _margins(machines, vectors[job.validation], classes)
        for sharpness in _SHARPNESS.tolist():
            scores = validation_scores(job.labels[job.validation], softmax(sharpness * margins, 1))
            trials.append(((-scores["ua"], scores["loss"]), cost, machines, sharpness))
    _, job.chosen["C"], machines, sharpness = min(trials, key=lambda trial: trial[0])
    return {"machines": machines, "sharpness": sharpness}


def svm_probabilities(svm: dict[str, Any], vectors: Array, classes: int) -> Any:
    machines = svm.get("machines") or [svm["machine"]]  # Earlier runs hold a single one.
    return softmax(svm["sharpness"] * _margins(machines, vectors, classes), 1)


def _parts(job: Job) -> list[Rows]:
    """Each has a like share of every class, and all of one that is too small to share."""
    count = -(-len(job.train) // _MOST_EXAMPLES)
    rows = np.random.default_rng(job.seed).permutation(job.train)
    groups = [rows[job.labels[rows] == label] for label in np.unique(job.labels[rows])]
    return [
        np.sort(np.concatenate([own[i::count] if len(own) >= count else own for own in groups]))
        for i in range(count)
    ]


def _margins(machines: Sequence[Any], vectors: Array, classes: int) -> NDArray[np.float64]:
    """``SVC.decision_function``, from the machines' mean decision between each two classes."""
    known = machines[0][-1].classes_
    margins = np.full((len(vectors), classes), -np.inf)
    for start in range(0, len(vectors), _ROWS_AT_ONCE):
        some = slice(start, start + _ROWS_AT_ONCE)
        duels = sum(_duels(one[-1], one[:-1].transform(vectors[some])) for one in machines)
        duels = np.divide(duels, len(machines))
        total = duels.sum(2)
        ranked = (duels > 0).sum(2) + total / (3 * (np.abs(total) + 1))
        margins[some, known] = ranked if len(known) > 2 else total / 2
    return margins


def _duels(svc: Any, vectors: Array) -> NDArray[np.float64]:
    """(example, class, other class): how far the one is preferred.

    In numpy, since libsvm takes one example at a time, and trusts a saved model's sizes.
    """
    kernel = rbf_kernel(vectors, svc.support_vectors_, svc._gamma)
    edges = np.cumsum(svc.n_support_)[:-1]
    owned = zip(np.split(kernel, edges, 1), np.split(svc.dual_coef_, edges, 1), strict=True)
    sums = [near @ weights.T for near, weights in owned]
    duels = np.zeros((len(vectors), len(sums), len(sums)))
    for (i, j), intercept in zip(combinations(range(len(sums)), 2), svc.intercept_, strict=True):
        duels[:, i, j] = sums[i][:, j - 1] + sums[j][:, i] + intercept
    # scikit-learn turns the signs round for two classes.
    return (duels - duels.mT) * (-1 if len(sums) == 2 else 1)
