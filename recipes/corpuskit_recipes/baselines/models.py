"""The three models. The paper names them and gives no sizes, so these are usual ones."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from torch import Tensor, nn

from corpuskit_recipes.core.classifier import Standardise
from corpuskit_recipes.core.examples import Array
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import softmax, validation_scores

_DROPOUT = 0.3
_SHARPNESS = 2.0 ** np.arange(-1, 4, 0.5)


class Dnn(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        layers: list[nn.Module] = [nn.Flatten()]
        for before, after in pairwise((features, 512, 256, 128)):
            layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout(_DROPOUT)]
        self.layers = nn.Sequential(*layers, nn.Linear(128, classes))

    def forward(self, vectors: Tensor) -> Tensor:
        logits: Tensor = self.layers(self.standardise(vectors))
        return logits


class Cnn(nn.Module):
    """Convolves over time, with a spectrogram's bands or the kinematic features as channels."""

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        layers: list[nn.Module] = []
        for before, after in pairwise((features, 64, 128, 128)):
            layers += [nn.Conv1d(before, after, 5, 2, padding=2), nn.BatchNorm1d(after), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Dropout(_DROPOUT), nn.Linear(2 * 128, classes))

    def forward(self, frames: Tensor) -> Tensor:
        maps = self.layers(self.standardise(frames).mT)
        logits: Tensor = self.head(torch.cat([maps.mean(2), maps.amax(2)], 1))
        return logits


def fitted_svm(vectors: Array, costs: Sequence[float], classes: int, job: Job) -> dict[str, Any]:
    """An RBF machine. Its cost, and how sharply margins become probabilities, are validated."""
    trials = []
    for cost in costs:
        machine = make_pipeline(
            SimpleImputer(keep_empty_features=True),
            StandardScaler(),
            SVC(C=cost, class_weight="balanced"),
        ).fit(vectors[job.train], job.labels[job.train])
        margins = _margins(machine, vectors[job.validation], classes)
        for sharpness in _SHARPNESS.tolist():
            scores = validation_scores(job.labels[job.validation], softmax(sharpness * margins))
            trials.append(((-scores["ua"], scores["loss"]), machine, sharpness))
    _, machine, sharpness = min(trials, key=lambda trial: trial[0])
    job.chosen["C"] = machine[-1].C
    return {"machine": machine, "sharpness": sharpness}


def svm_probabilities(svm: dict[str, Any], vectors: Array, classes: int) -> Any:
    return softmax(svm["sharpness"] * _margins(svm["machine"], vectors, classes))


def _margins(machine: Any, vectors: Array, classes: int) -> Any:
    own = machine.decision_function(vectors)
    margins = np.full((len(vectors), classes), -np.inf)
    margins[:, machine.classes_] = own if own.ndim == 2 else np.stack([-own, own], 1) / 2
    return margins
