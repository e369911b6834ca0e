"""SPSS's stepwise selection, by the sweep operator, on many correlation matrices at once."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc, fdtri

from corpuskit.errors import UsageError
from corpuskit_annotation.statistics.panel import Codes, Floats, Mask, ratio

_LEAST_TOLERANCE = 1e-4
_PERFECT_FIT = 1e-12


@dataclass(frozen=True)
class Models:
    """A model for each matrix, whose last row and column are the outcome's."""

    swept: Floats
    inside: Mask
    cases: int

    @property
    def unexplained(self) -> Floats:
        """1 - R squared."""
        return np.maximum(self.swept[:, -1, -1], 0)

    @property
    def f(self) -> Floats:
        size = self.inside.sum(axis=1)
        with np.errstate(divide="ignore"):
            explained = ratio(1 - self.unexplained, size)
            return np.asarray(explained * (self.cases - size - 1) / self.unexplained)

    @property
    def p(self) -> Floats:
        """Of the whole model's F, as if it had been fixed beforehand. 1 without predictors."""
        size = self.inside.sum(axis=1)
        return np.where(size > 0, fdtrc(size, self.cases - size - 1, self.f), 1.0)


def unit_columns(values: Floats) -> Floats:
    """Centred columns of length 1, whose products are correlations. A constant one is all 0."""
    centred = values - values.mean(axis=0)
    varies = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
    return np.asarray(centred / np.where(varies, np.linalg.norm(centred, axis=0), np.inf))


def no_predictors(predictors: Floats, with_outcome: Floats) -> Models:
    """Where selection starts, from ``unit_columns`` and their correlations with many outcomes."""
    count, width = with_outcome.shape
    swept = np.ones((count, width + 1, width + 1))
    swept[:, :-1, :-1] = predictors.T @ predictors
    swept[:, :-1, -1] = swept[:, -1, :-1] = with_outcome
    return Models(swept, np.zeros((count, width), bool), len(predictors))


def steps(models: Models, enter: float, remove: float) -> Iterator[Models]:
    """Change the models in place, one predictor each a step, and yield them after each step."""
    if not 0 < enter <= remove <= 1:
        raise UsageError(
            f"The p to enter ({enter:g}) must be above 0 and at most the p to remove ({remove:g})."
        )
    width = models.inside.shape[1]
    freedom = models.cases - 1 - np.arange(width + 1)
    f_to_stay, f_to_enter = fdtri(1, freedom, 1 - remove), fdtri(1, freedom - 1, 1 - enter)
    active = np.arange(len(models.swept))
    for _ in range(2 * width):  # SPSS's limit, which ends any cycle.
        swept, inside = models.swept[active], models.inside[active]
        size, left = inside.sum(axis=1), np.maximum(swept[:, -1, -1], 0)
        pivots = np.einsum("bii->bi", swept)[:, :-1]
        change = ratio(swept[:, :-1, -1] ** 2, np.abs(pivots))
        loss = np.where(inside, change, np.inf)
        gain = np.where(~inside & _tolerated(swept, pivots, inside), change, -np.inf)
        # An exact fit has no error to test against: only what adds nothing to it goes.
        exact = left < _PERFECT_FIT
        least, most = loss.min(axis=1), gain.max(axis=1)
        with np.errstate(invalid="ignore"):
            leaves = (least * freedom[size] < f_to_stay[size] * left) | (least < _PERFECT_FIT)
            enters = ~exact & (most * (freedom[size] - 1) > f_to_enter[size] * (left - most))
        moves = leaves | enters
        if not moves.any():
            return
        which = np.where(leaves, loss.argmin(axis=1), gain.argmax(axis=1))[moves]
        active = active[moves]
        models.swept[active] = _sweep(swept[moves], which)
        models.inside[active, which] ^= True
        yield models


def _tolerated(swept: Floats, pivots: Floats, inside: Mask) -> Mask:
    """Whether a candidate has tolerance enough, and leaves enough to those already in."""
    inflation = ratio(swept[:, :-1, :-1] ** 2, pivots[:, None, :]) - pivots[:, :, None]
    worst = np.where(inside[:, :, None], inflation, 0).max(axis=1)
    return np.asarray((pivots > _LEAST_TOLERANCE) & (worst * _LEAST_TOLERANCE < 1))


def _sweep(matrices: Floats, which: Codes) -> Floats:
    """Take a predictor in or out. The block of those inside is minus their inverse."""
    each = np.arange(len(matrices))
    row, pivot = matrices[each, which], matrices[each, which, which][:, None]
    matrices = matrices - row[:, :, None] * (row / pivot)[:, None, :]
    matrices[each, which] = matrices[each, :, which] = row / np.abs(pivot)
    matrices[each, which, which] = -1 / pivot[:, 0]
    return matrices
