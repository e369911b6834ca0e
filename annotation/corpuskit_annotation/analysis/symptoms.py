"""Whether raters' SCL-90 factors predict their outlier rates (section 3.3.2 of the paper)."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from corpuskit.errors import UsageError, listing
from corpuskit_annotation.analysis.settings import Settings
from corpuskit_annotation.scl90.scoring import FACTORS
from corpuskit_annotation.statistics.regression import Stepwise, permutation_test, stepwise

LEAST_RATERS = 8
"""A model of fewer would be worthless, and would come close to giving their scores away."""
LEAST_RATINGS = 5
LEVEL = 0.05


@dataclass(frozen=True)
class Symptoms:
    """The regressions. Nothing here is any one person's."""

    raters: int
    """Those with a whole questionnaire."""
    overview: pd.DataFrame
    """By group: the final model's predictors, fit and p-values."""
    models: dict[str, Stepwise] = field(default_factory=dict)
    chance: float = float("nan")
    """How often shuffled questionnaires gave a model for at least one group."""
    unflagged: Symptoms | None = None
    """The same without the flagged raters, any one of whom can make or mask an effect."""

    @property
    def found(self) -> pd.DataFrame:
        """The groups whose model is not explained by chance."""
        return self.overview[self.overview["p_corrected"] < LEVEL]


def symptoms(
    scores: pd.DataFrame, rates: pd.DataFrame, flagged: Collection[str], settings: Settings
) -> Symptoms:
    """``scores`` is by rater, and ``rates`` has a row for each rater and group."""
    if lacking := [name for name in FACTORS if name not in scores]:
        raise UsageError(f"The SCL-90 scores lack {listing(lacking)}. Use read_scl90.")
    enough = rates[rates["ratings"] >= LEAST_RATINGS]
    outcomes = enough.pivot(index="rater", columns="group", values="rate")[enough["group"].unique()]
    factors = scores[list(FACTORS)].dropna()
    count = int(factors.index.isin(rates["rater"]).sum())
    factors = factors.reindex(outcomes.index).dropna()
    outcomes = outcomes.loc[factors.index]
    outcomes = outcomes.loc[:, outcomes.count() >= LEAST_RATERS]
    columns = ["raters", "predictors", "r_squared", "adjusted_r_squared", "p"]
    if outcomes.empty:
        return Symptoms(count, pd.DataFrame(columns=[*columns, "p_permutation", "p_corrected"]))
    limits = settings.enter, settings.remove
    models = {group: stepwise(factors, outcomes[group], *limits) for group in outcomes}
    test = permutation_test(
        factors,
        outcomes,
        enter=settings.enter,
        remove=settings.remove,
        permutations=settings.permutations,
        seed=settings.seed,
    )
    rows = [
        {"raters": one.cases, "predictors": " ".join(one.params.index[1:])}
        | (one.summary.iloc[-1].to_dict() if len(one.params) > 1 else {})
        for one in models.values()
    ]
    overview = pd.DataFrame(rows, outcomes.columns, columns).join(test.drop(columns="chance"))
    rest = None
    if factors.index.isin(flagged).any():
        rest = symptoms(scores, rates[~rates["rater"].isin(flagged)], (), settings)
    return Symptoms(count, overview, models, test["chance"].iloc[0], rest)
