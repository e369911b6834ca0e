"""Each rater beside the others who rated the same items."""

from __future__ import annotations

import numpy as np
import pandas as pd

from corpuskit_annotation.statistics.panel import TOLERANCE, Floats, Panel, ratio
from corpuskit_annotation.statistics.reliability import CATEGORY, main_agreement

MEASURES = ["ratings", "compared", "bias", "spread", "spread_ratio", "noise", "agreement"]
MEASURES += ["alpha_without", "alpha_change", "label_shift", "largest_label_shift"]


def measures(dimension: str, panel: Panel) -> pd.DataFrame:
    """A row for each rater. docs/ratings.md defines the columns."""
    paired, agreement = panel.paired, main_agreement(dimension, panel)
    columns = {"ratings": panel.by_rater().astype(int), "compared": paired.by_rater().astype(int)}
    if dimension == CATEGORY:
        alike = 1 - agreement.within / (paired.counts[paired.item] - 1)
        columns["agreement"] = paired.rater_means(alike)
    else:
        columns |= _beside_others(paired) | {"spread": np.sqrt(_variance(panel, panel.value))}
    if agreement.defined:
        without = agreement.alpha_without_raters()
        columns |= {"alpha_without": without, "alpha_change": without - agreement.alpha().value}
    return pd.DataFrame(columns).reindex(columns=MEASURES)


def _beside_others(panel: Panel) -> dict[str, Floats]:
    own, others = panel.value, panel.others(panel.value)
    size, mine, theirs = panel.by_rater(), _variance(panel, own), _variance(panel, others)
    apart = _variance(panel, own - others)
    # The others' single ratings of the rater's items vary more than their means do.
    singly = panel.rater_means(panel.others(own**2)) - panel.rater_means(others) ** 2
    shift = np.abs(own - others) / panel.counts[panel.item]
    largest = np.full(panel.raters, np.nan)
    np.fmax.at(largest, panel.rater, shift)
    return {
        "bias": panel.rater_means(own - others),
        "spread_ratio": np.sqrt(ratio(mine * ratio(size - 1, size), _or_zero(singly))),
        "noise": np.sqrt(apart),
        "agreement": np.clip(ratio(mine + theirs - apart, 2 * np.sqrt(mine * theirs)), -1, 1),
        "label_shift": panel.rater_means(shift),
        "largest_label_shift": largest,
    }


def _variance(panel: Panel, values: Floats) -> Floats:
    squares = panel.by_rater((values - panel.rater_means(values)[panel.rater]) ** 2)
    return _or_zero(ratio(squares, panel.by_rater() - 1))


def _or_zero(variance: Floats) -> Floats:
    return np.where(variance < TOLERANCE**2, 0, variance)
