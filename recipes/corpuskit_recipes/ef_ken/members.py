"""The four preclassifiers (section 4.1). Worker processes import this, so it imports little."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.neural_network import MLPClassifier
from threadpoolctl import threadpool_limits

from corpuskit.parallel import run_jobs

Floats = NDArray[np.floating[Any]]
Grids = Mapping[str, Mapping[str, Sequence[Any]]]

MEMBERS = ("perceptron", "forest", "boosting", "logistic")
"""Slowest first, so that the cores finish together."""

# More trees make a forest steadier, and do not change which settings suit it.
_TREES_IN_SEARCH = 150


@dataclass(frozen=True)
class Sample:
    """Scaled features. Labels count from 0, and every class occurs."""

    features: Floats
    labels: NDArray[np.int64]
    weights: Floats


def searched(
    grids: Grids, train: Sample, validation: Sample, seed: int
) -> dict[str, dict[str, Any]]:
    """For each member, the point of its grid with the least validation loss.

    Accuracy would be the noisier guide: a validation speaker has a few dozen utterances.
    """
    trials = []
    for name in MEMBERS:
        grid = dict(grids[name])
        # The first trees of a larger ensemble are the smaller ensemble.
        sizes = sorted(grid.pop("n_estimators", [0]))
        trials += [(name, point, sizes) for point in ParameterGrid(grid)]

    def losses(trial: tuple[str, dict[str, Any], list[int]]) -> list[tuple[float, dict[str, Any]]]:
        name, point, sizes = trial
        points = [point | ({"n_estimators": size} if size else {}) for size in sizes]
        if len(ParameterGrid(grids[name])) == 1 or not len(validation.labels):
            return [(0.0, points[-1])]
        largest = points[-1]
        if name == "forest" and len(sizes) == 1:
            largest = largest | {"n_estimators": min(sizes[0], _TREES_IN_SEARCH)}
        member = _fitted(name, largest, train, seed)
        said = (probabilities(member, validation.features, size) for size in sizes)
        return [(_loss(one, validation), at) for one, at in zip(said, points, strict=True)]

    found: dict[str, list[tuple[float, dict[str, Any]]]] = {name: [] for name in MEMBERS}
    for (name, *_), results in zip(trials, run_jobs(losses, trials), strict=True):
        found[name] += results
    return {name: min(results, key=lambda one: one[0])[1] for name, results in found.items()}


def fitted(chosen: Mapping[str, dict[str, Any]], sample: Sample, seed: int) -> dict[str, Any]:
    members = run_jobs(lambda name: _fitted(name, chosen[name], sample, seed), MEMBERS)
    return dict(zip(MEMBERS, members, strict=True))


def probabilities(member: Any, features: Floats, trees: int = 0) -> Floats:
    """Of its first ``trees``, if that is given."""
    if isinstance(member, lightgbm.Booster):
        return np.asarray(member.predict(features, num_iteration=trees))
    forest = isinstance(member, RandomForestClassifier)
    parts = member.estimators_[: trees or None] if forest else [member]
    return np.asarray(sum(one.predict_proba(features) for one in parts) / len(parts))


def _loss(said: Floats, sample: Sample) -> float:
    right = said[np.arange(len(said)), sample.labels]
    return float(np.average(-np.log(np.maximum(right, 1e-6)), weights=sample.weights))


def _fitted(name: str, point: dict[str, Any], sample: Sample, seed: int) -> Any:
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        if name == "boosting":
            return _boosted(point, sample, seed)
        kind, more = {
            "logistic": (LogisticRegression, {"max_iter": 500}),
            "forest": (RandomForestClassifier, {"n_jobs": -1}),
            "perceptron": (MLPClassifier, {}),
        }[name]
        member = kind(random_state=seed, **point, **more)
        return member.fit(sample.features, sample.labels, sample.weights)


def _boosted(point: dict[str, Any], sample: Sample, seed: int) -> lightgbm.Booster:
    settings = {
        "objective": "multiclass",
        "num_class": int(sample.labels.max()) + 1,
        "learning_rate": point["learning_rate"],
        "max_depth": point["max_depth"],
        "num_leaves": 2 ** min(point["max_depth"], 12),
        "feature_fraction": min(1, point["max_features"] / sample.features.shape[1]),
        "min_data_in_leaf": 5,
        "max_bin": 63,
        "seed": seed,
        "num_threads": 1,
        "force_col_wise": True,
        "verbose": -1,
    }
    data = lightgbm.Dataset(sample.features, sample.labels, weight=sample.weights)
    return lightgbm.train(settings, data, point["n_estimators"])
