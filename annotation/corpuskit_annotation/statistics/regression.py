"""Stepwise regression with SPSS's tables, and a permutation test of the whole selection."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr

from corpuskit.errors import UsageError, listing
from corpuskit_annotation.statistics.panel import TOLERANCE, Floats, Mask
from corpuskit_annotation.statistics.selection import Models, no_predictors, steps, unit_columns

MOST_PERMUTATIONS = 1_000_000

_SUMMARY = ["model", "entered", "removed", "r", "r_squared", "adjusted_r_squared"]
_SUMMARY += ["standard_error", "f", "p"]
_BATCH_CELLS = 1_000_000


@dataclass(frozen=True)
class Stepwise:
    """The result of ``stepwise``. It holds none of the data."""

    params: pd.Series
    """The final model: ``const``, then its predictors in the order of X."""
    summary: pd.DataFrame
    """A row for each step's model, as in Table 6 of the STEM-E2VA paper."""
    coefficients: pd.DataFrame
    """A row for each term of each step's model, as in its Table 7. Model 0 has no predictor."""
    cases: int


def stepwise(X: pd.DataFrame, y: pd.Series, enter: float = 0.05, remove: float = 0.10) -> Stepwise:
    """Regress y on columns of X, chosen as SPSS does. Rows with a missing value are left out.

    Its p-values take no account of the choosing: see ``permutation_test``.
    """
    x, outcomes, (known,) = _numbers(X, pd.Series(y, getattr(y, "index", X.index)).to_frame())
    x, outcome = x[known], outcomes[known, 0]
    unit = unit_columns(x)
    models = no_predictors(unit, (unit_columns(outcome) @ unit)[None])
    terms, rows, before = [_terms(models, X.columns, x, outcome)], [], models.inside[0].copy()
    for number, _ in enumerate(steps(models, enter, remove), 1):
        inside, left = models.inside[0], models.unexplained[0]
        name, entered = X.columns[inside != before][0], inside.sum() > before.sum()
        error = left * (len(x) - 1) / (len(x) - inside.sum() - 1)
        fit = (np.sqrt(1 - left), 1 - left, 1 - error, np.sqrt(error) * outcome.std(ddof=1))
        change = (name, None) if entered else (None, name)
        rows.append((number, *change, *fit, models.f[0], models.p[0]))
        terms.append(_terms(models, X.columns, x, outcome))
        before = inside.copy()
    params = terms[-1].set_index("term")["b"].rename_axis(None).rename(None)
    coefficients = pd.concat(terms, keys=range(len(terms)), names=["model", None])
    coefficients = coefficients.reset_index("model").reset_index(drop=True)
    return Stepwise(params, pd.DataFrame(rows, columns=_SUMMARY), coefficients, len(x))


def _terms(models: Models, names: pd.Index, x: Floats, y: Floats) -> pd.DataFrame:
    inside, swept = np.flatnonzero(models.inside[0]), models.swept[0]
    freedom, spread = len(y) - len(inside) - 1, np.linalg.norm(y - y.mean())
    means = x[:, inside].mean(axis=0)
    scales = np.linalg.norm(x[:, inside] - means, axis=0)
    beta, inverse = swept[inside, -1], -swept[np.ix_(inside, inside)]
    slopes, vif = beta * spread / scales, np.diag(inverse)
    b = np.r_[y.mean() - means @ slopes, slopes]
    leverage = np.r_[1 / len(y) + (means / scales) @ inverse @ (means / scales), vif / scales**2]
    error = spread * np.sqrt(models.unexplained[0] / freedom * leverage)
    with np.errstate(divide="ignore", invalid="ignore"):
        t = b / error
    return pd.DataFrame(
        {
            "term": ["const", *names[inside]],
            "b": b,
            "standard_error": error,
            "beta": np.r_[np.nan, beta],
            "t": t,
            "p": 2 * stdtr(freedom, -np.abs(t)),
            "tolerance": np.r_[np.nan, 1 / vif],
            "vif": np.r_[np.nan, vif],
        }
    )


def permutation_test(
    X: pd.DataFrame,
    Y: pd.DataFrame | pd.Series,
    *,
    enter: float = 0.05,
    remove: float = 0.10,
    permutations: int = 2000,
    seed: int = 0,
) -> pd.DataFrame:
    """For each outcome, how often selection on shuffled rows finds as significant a model.

    ``p_permutation`` is for the outcome alone. ``p_corrected`` compares its model with the best of
    all outcomes in each shuffle (Westfall and Young's min-p). ``chance`` is the share of shuffles
    in which any outcome got a model.
    """
    if not 1 <= permutations <= MOST_PERMUTATIONS:
        raise UsageError(f"Permutations must be from 1 to {MOST_PERMUTATIONS:,}.")
    Y = pd.DataFrame(Y)
    x, outcomes, known = _numbers(X, Y)
    units = [
        (rows, unit_columns(x[rows]), unit_columns(outcomes[rows, i]))
        for i, rows in enumerate(known)
    ]
    batches = []
    for order in _shuffles(len(x), x.shape[1], permutations, seed):
        batch = []
        for rows, predictors, outcome in units:
            # One shuffle serves all outcomes, so that their dependence on each other is kept.
            own = (np.cumsum(rows) - 1)[order[rows[order]]].reshape(len(order), -1)
            models = no_predictors(predictors, outcome[own] @ predictors)
            for _ in steps(models, enter, remove):
                pass
            batch.append(models.p)
        batches.append(np.column_stack(batch))
    p = np.concatenate(batches)
    observed, best = p[0] * (1 + TOLERANCE), p.min(axis=1, keepdims=True)
    shares = {
        "p_permutation": (p <= observed).mean(axis=0),
        "p_corrected": (best <= observed).mean(axis=0),
        "chance": (best[1:] < 1).mean(),
    }
    return pd.DataFrame(shares, Y.columns)


def _shuffles(rows: int, width: int, count: int, seed: int) -> Iterator[Any]:
    """Batches of row orders. The first order is the data's own."""
    rng, size = np.random.default_rng(seed), max(1, _BATCH_CELLS // max(rows, width**2))
    for start in range(0, count + 1, size):
        order = rng.permuted(np.tile(np.arange(rows), (min(size, count + 1 - start), 1)), axis=1)
        if not start:
            order[0] = np.arange(rows)
        yield order


def _numbers(X: pd.DataFrame, Y: pd.DataFrame) -> tuple[Floats, Floats, list[Mask]]:
    """Both as arrays, paired by index, and for each outcome the rows that have every value."""
    if not Y.index.equals(X.index):
        if X.index.has_duplicates or Y.index.has_duplicates or len(Y.index.difference(X.index)):
            raise UsageError("X and y must have the same index, which says what rows go together.")
        Y = Y.reindex(X.index)
    if X.columns.has_duplicates or "const" in X.columns or not len(X.columns):
        raise UsageError("X needs columns with different names, and none called const.")
    if text := [name for table in (X, Y) for name in table.select_dtypes(exclude=["number", bool])]:
        raise UsageError(f"A regression needs numbers, and {listing(text)} holds something else.")
    x, y = (table.to_numpy(np.float64, na_value=np.nan) for table in (X, Y))
    if np.isinf(x).any() or np.isinf(y).any():
        raise UsageError("A regression cannot take infinite values.")
    known = [~np.isnan(x).any(axis=1) & ~np.isnan(column) for column in y.T]
    if min((rows.sum() for rows in known), default=0) < 3:
        raise UsageError("A regression needs at least 3 rows without missing values.")
    return x, y, known
