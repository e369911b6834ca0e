"""A ridge classifier for far more features than examples, solved through their inner products."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpuskit_recipes.core.classifier import Standardise
from corpuskit_recipes.core.examples import Array, Rows
from corpuskit_recipes.core.recipe import Job
from corpuskit_recipes.core.scores import class_weights

Views = Sequence[Sequence[Array]]
"""For each view, a (1, feature) array for each example. The first is the utterance as it is."""

_MOST_VECTORS = 8192
_BAND = 1024
_SHARPNESS = 2 ** torch.arange(0, 5.1, 0.25)


class Ridge(nn.Module):
    weight: Tensor
    bias: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.standardise = Standardise(features)
        self.register_buffer("weight", torch.zeros(features, classes))
        self.register_buffer("bias", torch.zeros(classes))

    def scaled(self, vectors: Tensor) -> Tensor:
        """Bounded, since a unit that was idle in training can be far out in another language."""
        standard: Tensor = self.standardise(vectors)
        return standard.mul_(0.5).tanh_().mul_(2 / len(self.weight) ** 0.5)

    def forward(self, vectors: Tensor) -> Tensor:
        return self.scaled(vectors[:, 0]) @ self.weight + self.bias


def fitted(views: Views, penalties: Sequence[float], classes: int, job: Job) -> Ridge:
    """On the training and validation utterances, of which each speaker in turn validates.

    A large corpus is fitted in random parts, whose weights are averaged, so memory is bounded.
    """
    rows = np.random.default_rng(job.seed).permutation(job.table.index)
    model = Ridge(views[0][rows[0]].shape[1], classes)
    model.standardise.fit(views[0], rows)
    model.to(job.hardware.device)
    parts = np.array_split(rows, -(-len(rows) * len(views) // _MOST_VECTORS))
    penalty, sharpness = 0.0, 0.0
    for part in parts:
        problem = _Problem(model, views, part, classes, job)
        if not penalty:
            speakers = _speakers(job.table.loc[part])
            _, penalty, sharpness = min(problem.validated(one, speakers) for one in penalties)
        dual = torch.cholesky_solve(problem.targets, problem.factor(penalty))
        model.weight += problem.vectors.T @ dual * (sharpness / len(parts))
        model.bias += dual.sum(0) * (sharpness / len(parts))
        del problem
    job.chosen["penalty"] = penalty
    return model


class _Problem:
    def __init__(self, model: Ridge, views: Views, rows: Rows, classes: int, job: Job) -> None:
        device, labels = job.hardware.device, job.labels[rows]
        self.vectors = torch.empty(len(views) * len(rows), len(model.weight), device=device)
        for i, vector in enumerate(view[row] for view in views for row in rows):
            self.vectors[i] = model.scaled(torch.tensor(vector[0], device=device))
        self.labels = torch.tensor(labels, device=device)
        self.targets = (functional.one_hot(self.labels, classes) - 1 / classes).repeat(
            len(views), 1
        )
        self.weights = torch.tensor(class_weights(labels, classes)[labels]).to(self.targets)
        self.views = len(views)
        # Only the lower triangle is read. The 1 is the bias's feature.
        self.gram = self.vectors.new_ones(len(self.vectors), len(self.vectors))
        for start in range(0, len(self.vectors), _BAND):
            band = slice(start, start + _BAND)
            self.gram[band, : band.stop] += self.vectors[band] @ self.vectors[: band.stop].T

    def factor(self, penalty: float) -> Tensor:
        matrix = self.gram.clone()
        matrix.diagonal().add_((penalty * self.views / self.weights).repeat(self.views))
        factor: Tensor = torch.linalg.cholesky(matrix)
        return factor

    def validated(self, penalty: float, speakers: list[Rows]) -> tuple[float, float, float]:
        """The loss on left-out speakers, with the penalty and the sharpness that gave it.

        What a fit without some rows would say of them follows from the inverse, with no refit.
        """
        inverse, count = torch.cholesky_inverse(self.factor(penalty)), len(self.labels)
        dual, scores = inverse @ self.targets, self.targets[:count].clone()
        for own in speakers:
            out = np.concatenate([own + view * count for view in range(self.views)])
            scores[own] -= torch.linalg.solve(inverse[out][:, out], dual[out])[: len(own)]
        losses = torch.stack(
            [
                functional.cross_entropy(one * scores, self.labels, reduction="none") @ self.weights
                for one in _SHARPNESS.tolist()
            ]
        )
        return float(losses.min()), penalty, float(_SHARPNESS[int(losses.argmin())])


def _speakers(table: pd.DataFrame) -> list[Rows]:
    """Each one's places. With too few known speakers, each utterance is left out alone."""
    known = table["speaker"].notna().all() and table["speaker"].nunique() > 2
    return list(table.groupby(["corpus", "speaker" if known else "id"]).indices.values())
