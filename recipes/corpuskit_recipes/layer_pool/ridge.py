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
_SHARPNESS = [2 ** (step / 4) for step in range(21)]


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
        return standard.mul_(0.5).tanh_()

    def forward(self, vectors: Tensor) -> Tensor:
        return self.scaled(vectors[:, 0]) @ self.weight + self.bias


def fitted(views: Views, penalty: float, classes: int, job: Job) -> Ridge:
    """Fit twice: the second time, each feature is scaled by how much the first fit used it.

    It learns from training and validation utterances alike. Each speaker in turn is left out to
    find how sharply scores become probabilities. A large corpus is fitted in random parts, whose
    weights are averaged, so that memory is bounded.
    """
    rows = np.random.default_rng(job.seed).permutation(job.table.index)
    model = Ridge(views[0][rows[0]].shape[1], classes)
    model.standardise.fit(views[0], rows)
    model.to(job.hardware.device)
    parts = np.array_split(rows, -(-len(rows) * len(views) // _MOST_VECTORS))
    for part in parts:
        problem = _Problem(model, views, part, penalty, job)
        weight, _ = problem.solved(torch.ones_like(model.weight[:, 0]))
        share = problem.sharpness(_speakers(job.table.loc[part])) / len(parts)
        weight, bias = problem.solved(weight.norm(dim=1))
        model.weight += share * weight
        model.bias += share * bias
        del problem
    return model


class _Problem:
    def __init__(self, model: Ridge, views: Views, rows: Rows, penalty: float, job: Job) -> None:
        device, labels, classes = job.hardware.device, job.labels[rows], len(model.bias)
        self._views = len(views)
        self._vectors = torch.empty(len(views) * len(rows), len(model.weight), device=device)
        for i, vector in enumerate(view[row] for view in views for row in rows):
            self._vectors[i] = model.scaled(torch.tensor(vector[0], device=device))
        self._labels = torch.tensor(labels, device=device)
        self._targets = (
            functional.one_hot(self._labels, classes).repeat(len(views), 1) - 1 / classes
        )
        self._weights = torch.tensor(class_weights(labels, classes)[labels]).to(self._targets)
        self._penalties = (penalty * len(views) / self._weights).repeat(len(views))

    def solved(self, scales: Tensor) -> tuple[Tensor, Tensor]:
        """The weights and the bias, for features so scaled that a vector's mean square is 1."""
        vectors, squares = self._vectors, scales**2
        gram = vectors.new_zeros(len(vectors), len(vectors))
        for start in range(0, len(vectors), _BAND):  # Only the lower triangle is read.
            band = slice(start, start + _BAND)
            gram[band, : band.stop] = (vectors[band] * squares) @ vectors[: band.stop].T
        size = gram.diagonal().mean().clamp(min=1e-30)
        gram.div_(size).add_(1).diagonal().add_(self._penalties)  # The 1 is the bias's feature.
        self._factor = torch.linalg.cholesky(gram)
        dual = torch.cholesky_solve(self._targets, self._factor)
        return vectors.T @ dual * (squares / size)[:, None], dual.sum(0)

    def held_out(self, speakers: list[Rows]) -> Tensor:
        """The scores that the last fit would give each speaker without them, from its inverse."""
        inverse, count = torch.cholesky_inverse(self._factor), len(self._labels)
        dual, scores = inverse @ self._targets, self._targets[:count].clone()
        for own in speakers:
            out = np.concatenate([own + view * count for view in range(self._views)])
            scores[own] -= torch.linalg.solve(inverse[out][:, out], dual[out])[: len(own)]
        return scores

    def sharpness(self, speakers: list[Rows]) -> float:
        scores = self.held_out(speakers)

        def loss(sharpness: float) -> float:
            each = functional.cross_entropy(sharpness * scores, self._labels, reduction="none")
            return float(each @ self._weights)

        return min(_SHARPNESS, key=loss)


def _speakers(table: pd.DataFrame) -> list[Rows]:
    """Each one's places. With too few known speakers, each utterance is left out alone."""
    known = table["speaker"].notna().all() and table["speaker"].nunique() > 2
    return list(table.groupby(["corpus", "speaker" if known else "id"]).indices.values())
