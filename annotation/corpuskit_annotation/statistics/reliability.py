"""Every reliability coefficient that a dimension's ratings allow, as one table."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
import pandas as pd

from corpuskit_annotation.statistics.agreement import LEVELS, Agreement, Estimate, allows_ratio
from corpuskit_annotation.statistics.icc import intraclass
from corpuskit_annotation.statistics.panel import Panel

CATEGORY = "category"
"""The one dimension whose values are names, not numbers."""

_COLUMNS = ["dimension", "statistic", "value", "lower", "upper", "items", "raters"]


def main_agreement(dimension: str, panel: Panel) -> Agreement:
    """At the level by which a dimension is judged."""
    return Agreement(panel, "nominal" if dimension == CATEGORY else "interval")


def reliability(panels: Mapping[str, Panel]) -> pd.DataFrame:
    """A row for each dimension and statistic. What the design does not allow has no row."""
    rows = [
        {"dimension": dimension, "statistic": name, **asdict(estimate)}
        for dimension, panel in panels.items()
        for name, estimate in _estimates(dimension, panel).items()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS).replace([np.inf, -np.inf], np.nan)


def _estimates(dimension: str, panel: Panel) -> dict[str, Estimate]:
    if not (main := main_agreement(dimension, panel)).defined:
        return {}
    if dimension == CATEGORY:
        return {"alpha_nominal": main.alpha(), "fleiss_kappa": main.kappa()}
    levels = [level for level in LEVELS if level != "ratio" or allows_ratio(panel)]
    alphas = {f"alpha_{level}": Agreement(panel, level).alpha() for level in levels}
    return alphas | intraclass(panel)
