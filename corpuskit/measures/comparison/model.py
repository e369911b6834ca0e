"""One measure by emotion and group, with speakers as the unit.

A group is one language of one corpus. The model is fitted to each speaker's mean for each emotion:
fitted to single tokens, it would take a speaker's many tokens for as many speakers' evidence.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from corpuskit.signals.mixed import Fit, fit_mixed

Record = dict[str, Any]

UNLABELLED = "unlabelled"
LEAST_SPEAKERS = 3

_CELL = ["group", "emotion", "voice"]
_SEX = {"female": 0.5, "male": -0.5}
_ROUNDS = 100


@dataclass(frozen=True)
class Outcome:
    """A measure. Those in dB are compared by difference, and the rest by ratio."""

    name: str
    adjusted: bool

    @property
    def unit(self) -> str:
        return "dB" if self.name.endswith("_db") else "%"

    def shown(self, difference: float) -> float:
        return difference if self.unit == "dB" else 100 * math.expm1(min(difference, 100))


class Model:
    """y ~ group:emotion + sex + log f0 + (1 | speaker); f0 only if the outcome is ``adjusted``.

    Tokens have the columns group, emotion, voice, sex, item and f0.
    """

    def __init__(self, tokens: pd.DataFrame, outcome: Outcome) -> None:
        self.outcome = outcome
        y = tokens[outcome.name]
        y = y if outcome.unit == "dB" else np.log(y.where(y > 0))
        tokens = tokens.assign(y=y, x=np.log2(tokens["f0"])).dropna(subset=["y", "x", "voice"])
        self.tokens = tokens.assign(y=_less_items(tokens, "y"), x=_less_items(tokens, "x"))
        grouped = self.tokens.groupby(_CELL)
        self.cells = grouped[["y", "x"]].mean().assign(sex=grouped["sex"].first().map(_SEX))
        self.speakers = self.cells.groupby(["group", "emotion"]).size()
        self.terms: list[Any] = list(self.speakers.index)
        self.fit = self._fit()
        self.within = self.tokens[["y", "x"]] - grouped[["y", "x"]].transform("mean")
        self.slope = self._slope()

    def summary(self) -> Record:
        """The terms other than group and emotion."""
        sex = self._contrast({"sex": 1}, 0)["estimate"] if "sex" in self.terms else math.nan
        return {
            "speakers": self.tokens["voice"].nunique(),
            "means": len(self.cells),
            "per_octave_of_f0": self.outcome.shown(self.slope) if self.outcome.adjusted else None,
            "female_to_male": sex,
            "speaker_sd": self.outcome.shown(self.fit.group_sd) if self.fit else math.nan,
            "residual_sd": self.outcome.shown(self.fit.residual_sd) if self.fit else math.nan,
        }

    def effects(self, reference: str) -> Iterator[Record]:
        """Each emotion against the reference, within each group."""
        cells = self.cells["y"] - self.slope * self.cells["x"]
        squares = (self.within["y"] - self.slope * self.within["x"]) ** 2
        squares = squares.groupby([self.tokens["group"], self.tokens["emotion"]])
        sums, spare = squares.sum(), squares.size() - self.speakers
        for group, emotion in self.speakers.index:
            pair = [(group, emotion), (group, reference)]
            if emotion in (reference, UNLABELLED) or pair[1] not in self.speakers:
                continue
            paired = (cells[pair[0]] - cells[pair[1]]).dropna()
            df = self.speakers[pair].min() - 1
            tested = self._contrast(dict(zip(pair, (1, -1), strict=True)), df)
            among_tokens = math.sqrt(_ratio(sums[pair].sum(), spare[pair].sum()))
            unbiasing = 1 - 3 / (4 * len(paired) - 5) if len(paired) >= LEAST_SPEAKERS else math.nan
            yield {
                "group": group,
                "emotion": emotion,
                "speakers": len(paired),
                **tested,
                **({} if self.fit else {"estimate": self.outcome.shown(paired.mean())}),
                "d": _ratio(paired.mean(), among_tokens),
                "g_z": unbiasing * _ratio(paired.mean(), paired.std()),
            }

    def differences(self, reference: str) -> Iterator[Record]:
        """Between two groups: in an emotion's level, and in its shift from the reference."""
        groups = self.speakers.index.unique("group") if self.fit else ()
        for other, group in combinations(groups, 2):
            shared = self.speakers[group].index.intersection(self.speakers[other].index)
            for emotion in shared:
                level = {(group, emotion): 1, (other, emotion): -1}
                kinds = {"level": level}
                if emotion not in (reference, UNLABELLED) and reference in shared:
                    kinds["shift"] = level | {(group, reference): -1, (other, reference): 1}
                for kind, weights in kinds.items():
                    fewest = self.speakers[list(weights)].groupby("group").min()
                    df = (fewest - 1).sum() if fewest.min() > 1 else 0
                    about = {"group": group, "other": other, "emotion": emotion, "of": kind}
                    yield about | self._contrast(weights, df)

    def _fit(self) -> Fit | None:
        if self.tokens["voice"].nunique() < LEAST_SPEAKERS:
            return None
        which = self.speakers.index.get_indexer(self.cells.index.droplevel("voice"))
        design = np.eye(len(self.terms))[which]
        for name in ["x"] * self.outcome.adjusted + ["sex"]:
            wider = np.column_stack([design, self.cells[name].astype(float).fillna(0)])
            if np.linalg.matrix_rank(wider) > design.shape[1]:
                design = wider
                self.terms.append(name)
        if len(design) <= design.shape[1] or ("x" in self.terms) != self.outcome.adjusted:
            return None
        return fit_mixed(design, self.cells["y"].to_numpy(), self.cells.index.codes[-1])

    def _slope(self) -> float:
        """Of y on octaves of f0. With too few speakers for the model, among each one's tokens."""
        if not self.outcome.adjusted:
            return 0.0
        if self.fit:
            return float(self.fit.coefficients[self.terms.index("x")])
        return _ratio(self.within["x"] @ self.within["y"], self.within["x"] @ self.within["x"])

    def _contrast(self, weights: dict[Any, int], df: int) -> Record:
        """With the degrees of freedom of a t test on the speakers, which errs on the safe side."""
        result = dict.fromkeys(["estimate", "low", "high", "df", "p"], math.nan)
        if self.fit is None:
            return result
        vector = np.array([weights.get(term, 0) for term in self.terms])
        estimate = vector @ self.fit.coefficients
        error = math.sqrt(vector @ self.fit.covariance @ vector)
        result["estimate"] = self.outcome.shown(estimate)
        if df >= LEAST_SPEAKERS - 1:
            reach = error * special.stdtrit(df, 0.975)
            low, high = (self.outcome.shown(estimate + one) for one in (-reach, reach))
            p = 2 * special.stdtr(df, -abs(_ratio(estimate, error)))
            result |= {"low": low, "high": high, "df": df, "p": p}
        return result


def holm(p: pd.Series) -> pd.Series:
    """Corrected for the number of tests."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def _less_items(tokens: pd.DataFrame, name: str) -> pd.Series:
    """Less the effect of what was said: least squares on cells and items, each fitted in turn.

    Otherwise an emotion with more of one vowel or sentence would seem to change the formants.
    """
    values = tokens[name].to_numpy(float)
    cell = tokens.groupby(_CELL).ngroup().to_numpy()
    item = tokens.groupby(["group", "item"], dropna=False).ngroup().to_numpy()

    def means(of: Any, by: Any) -> Any:
        return (np.bincount(by, of) / np.bincount(by))[by]

    effects = np.zeros(len(values))
    for _ in range(_ROUNDS):
        effects = means(values - means(values - effects, cell), item)
    return tokens[name] - effects


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > 1e-12 else math.nan
