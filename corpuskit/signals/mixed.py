"""A linear model with a random intercept, fitted by restricted maximum likelihood."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

Floats = NDArray[np.float64]

# Of the ratio of the two variances, as logarithms. The ends are zero and infinity for any purpose.
_LOG_RATIOS = np.arange(-16.0, 17.0)


@dataclass(frozen=True)
class Fit:
    coefficients: Floats
    covariance: Floats
    group_sd: float
    residual_sd: float

    def given(self, place: int, value: float, variance: float) -> Fit:
        """After taking in an independent estimate of one coefficient."""
        row = self.covariance[place]
        gain = row / (row[place] + variance)
        coefficients = self.coefficients + gain * (value - self.coefficients[place])
        covariance = self.covariance - np.outer(gain, row)
        return replace(self, coefficients=coefficients, covariance=covariance)


def fit_mixed(design: Floats, y: Floats, groups: NDArray[Any]) -> Fit:
    """The design must be of full rank, with fewer columns than rows.

    Only the ratio of the variances is searched for: given that, taking part of each group's mean
    from its rows leaves ordinary least squares.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    both = np.column_stack([design, y])
    sums = np.zeros((len(sizes), both.shape[1]))
    np.add.at(sums, group, both)
    means, spare = (sums / sizes[:, None])[group], len(y) - design.shape[1]

    def triangle(log_ratio: float) -> Floats:
        share = 1 - (1 + sizes * np.exp(log_ratio)) ** -0.5
        return np.asarray(np.linalg.qr(both - share[group, None] * means, mode="r"))

    def deviance(log_ratio: float) -> float:
        logs = np.log(np.diag(triangle(log_ratio)) ** 2 + np.finfo(float).tiny)
        return float(spare * logs[-1] + logs[:-1].sum() + np.log1p(sizes * np.exp(log_ratio)).sum())

    near = min(_LOG_RATIOS, key=deviance)
    best = minimize_scalar(deviance, bounds=(near - 1, near + 1)).x
    r = triangle(best)
    inverse, variance = np.linalg.inv(r[:-1, :-1]), r[-1, -1] ** 2 / spare
    sds = np.sqrt([variance * np.exp(best), variance]).tolist()
    return Fit(inverse @ r[:-1, -1], variance * inverse @ inverse.T, *sds)
