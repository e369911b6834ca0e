"""One measure by emotion and group, with speakers as the unit.

A group is one language of one corpus. Each corpus has a model of its own, so that one's noise is
not charged to another. It is fitted to each speaker's mean for each emotion: fitted to single
tokens, it would take a speaker's many tokens for as many speakers' evidence.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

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
_LEAST_SPARE = 3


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


class Part(NamedTuple):
    """One corpus's share of a contrast."""

    estimate: float
    variance: float
    df: int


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
        self.cells["sex"] = self.cells["sex"].astype(float).fillna(0)
        self.speakers = self.cells.groupby(["group", "emotion"]).size()
        self.terms: list[Any] = list(self.speakers.index)
        self.within = self.tokens[["y", "x"]] - grouped[["y", "x"]].transform("mean")
        self.slope, variance = self._slope_within() if outcome.adjusted else (0.0, math.nan)
        self.fit = self._fit()
        if self.fit and outcome.adjusted:
            # Emotion and pitch go together so closely that the means alone say little of the slope.
            place = self.terms.index("x")
            self.fit = self.fit.given(place, self.slope, variance) if variance > 0 else self.fit
            self.slope = self.fit.coefficients[place]

    def summary(self) -> Record:
        """The terms other than group and emotion."""
        terms = dict(zip(self.terms, self.fit.coefficients, strict=True)) if self.fit else {}
        return {
            "speakers": self.tokens["voice"].nunique(),
            "means": len(self.cells),
            "per_octave_of_f0": self.outcome.shown(self.slope) if self.outcome.adjusted else None,
            "female_to_male": self.outcome.shown(terms.get("sex", math.nan)),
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
            tested = _tested(self.outcome, [self.part({pair[0]: 1, pair[1]: -1})])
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

    def _fit(self) -> Fit | None:
        if self.tokens["voice"].nunique() < LEAST_SPEAKERS:
            return None
        which = self.speakers.index.get_indexer(self.cells.index.droplevel("voice"))
        design = np.eye(len(self.terms))[which]
        for name in ["x"] * self.outcome.adjusted + ["sex"]:
            wider = np.column_stack([design, self.cells[name]])
            if np.linalg.matrix_rank(wider) > design.shape[1]:
                design = wider
                self.terms.append(name)
        if len(design) <= design.shape[1] or ("x" in self.terms) != self.outcome.adjusted:
            return None
        return fit_mixed(design, self.cells["y"].to_numpy(), self.cells.index.codes[-1])

    def _slope_within(self) -> tuple[float, float]:
        """Of y on octaves of f0 among the tokens of one speaker and emotion; and its variance."""
        y, x = self.within["y"], self.within["x"]
        slope = _ratio(x @ y, x @ x)
        items = self.tokens.groupby(["group", "item"], dropna=False).ngroups
        spare = len(y) - len(self.cells) - items
        if spare < _LEAST_SPARE:
            return math.nan, math.nan
        return slope, _ratio(((y - slope * x) ** 2).sum() / spare, x @ x)

    def part(self, weights: Mapping[Any, float]) -> Part:
        """A weighted sum of terms. One that the model lacks counts for nothing.

        It has the degrees of freedom of a t test on the speakers, which errs on the safe side.
        """
        if self.fit is None:
            return Part(math.nan, math.nan, 0)
        vector = np.array([weights.get(term, 0) for term in self.terms])
        df = min(self.speakers[term] for term in weights if isinstance(term, tuple)) - 1
        return Part(vector @ self.fit.coefficients, vector @ self.fit.covariance @ vector, df)


def differences(models: Sequence[Model], reference: str) -> Iterator[Record]:
    """Between two groups: in an emotion's level, and in its shift from the reference."""
    groups = [
        (name, one) for one in models if one.fit for name in one.speakers.index.unique("group")
    ]
    for (other, second), (group, first) in combinations(groups, 2):
        shared = first.speakers[group].index.intersection(second.speakers[other].index)
        # A corpus of one sex is compared with that sex in the other.
        sex = next(
            (one.cells["sex"].mean() for one in (first, second) if "sex" not in one.terms), 0
        )
        for emotion in shared:
            both = [first.cells.loc[group, emotion], second.cells.loc[other, emotion]]
            level = {emotion: 1}, {"x": pd.concat(both)["x"].mean(), "sex": sex}
            kinds = {"level": level}
            if emotion not in (reference, UNLABELLED) and reference in shared:
                kinds["shift"] = {emotion: 1, reference: -1}, {}
            for kind, (emotions, further) in kinds.items():
                weights: dict[Model, Counter[Any]] = {first: Counter(), second: Counter()}
                for model, name, sign in ((first, group, 1), (second, other, -1)):
                    terms = {(name, one): weight for one, weight in emotions.items()} | further
                    weights[model].update({term: sign * one for term, one in terms.items()})
                tested = _tested(first.outcome, [one.part(weights[one]) for one in weights])
                yield {"group": group, "other": other, "emotion": emotion, "of": kind} | tested


def _tested(outcome: Outcome, parts: Sequence[Part]) -> Record:
    """The sum of independent parts, with Satterthwaite's degrees of freedom."""
    estimate, variance = sum(one.estimate for one in parts), sum(one.variance for one in parts)
    result = {"estimate": outcome.shown(estimate)}
    if min(one.df for one in parts) >= LEAST_SPEAKERS - 1 and variance > 0:
        df = 1 / sum((one.variance / variance) ** 2 / one.df for one in parts)
        reach = math.sqrt(variance) * special.stdtrit(df, 0.975)
        low, high = (outcome.shown(estimate + one) for one in (-reach, reach))
        p = 2 * special.stdtr(df, -abs(_ratio(estimate, math.sqrt(variance))))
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
