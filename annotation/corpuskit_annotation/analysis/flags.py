"""Which raters deserve a look, and why. No check uses outlier rates, which follow the design."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import fdtrc, ndtr

from corpuskit_annotation.reading.values import Scale
from corpuskit_annotation.statistics.reliability import CATEGORY

Flag: TypeAlias = tuple[str, str, str]
"""The rater, the check and a message."""

LEAST_ITEMS = 10

_LEAST_RATERS = 3
_FALSE_ALARMS = 0.05
_CLEAR_AGREEMENT = 0.2


def flags(
    measures: pd.DataFrame, habits: pd.DataFrame, scales: Mapping[str, Scale]
) -> pd.DataFrame:
    """A row for each rater and check that they fail."""
    found = [*_straight_lining(habits), *_fast(habits), *_inconsistent(habits)]
    judged = measures[measures["compared"] >= LEAST_ITEMS].set_index("rater")
    if judged.index.nunique() >= _LEAST_RATERS:
        # Each check is both large and too unlikely for chance, given how many raters there are.
        p = _FALSE_ALARMS / judged.index.nunique()
        numeric = judged[judged["dimension"] != CATEGORY]
        found += _low_agreement(numeric, p)
        found += _low_category_agreement(judged[judged["dimension"] == CATEGORY], p)
        explained = {rater for rater, check, _ in found if check not in ("fast", "inconsistent")}
        for dimension, rows in numeric.groupby("dimension", sort=False):
            found += (one for one in _erratic(rows, dimension, p) if one[0] not in explained)
            found += _biased(rows, dimension, scales[dimension], p)
    table = pd.DataFrame(found, columns=["rater", "check", "message"], dtype="str")
    return table.sort_values(
        "rater", key=habits.index.get_indexer, kind="stable", ignore_index=True
    )


def _straight_lining(habits: pd.DataFrame) -> Iterator[Flag]:
    """Answers that stay the same where the other raters' do not."""
    usual = habits["repeats"].median()
    for one in habits[habits["items"] >= LEAST_ITEMS].itertuples():
        chance = one.items * max(usual, 0.3) ** (one.longest_run - 1)
        if one.same_answer >= 0.9 and not one.others_same_answer >= 0.5:
            message = f"gave one and the same answer to {one.same_answer:.0%} of the items"
        elif one.longest_run >= LEAST_ITEMS and chance < 1e-6 and one.others_in_run < 0.25:
            message = f"gave the same answer to {one.longest_run:,} items in a row"
        elif "flat" in habits and one.flat >= 0.9 and one.others_flat < 0.5:
            message = f"gave the three dimensions one value on {one.flat:.0%} of the items"
        else:
            continue
        yield one.Index, "straight_lining", message


def _fast(habits: pd.DataFrame) -> Iterator[Flag]:
    if "fast" in habits:
        hasty = habits[(habits["fast"] >= 0.25) & (habits["items"] >= LEAST_ITEMS)]
        for rater, share in hasty["fast"].items():
            yield rater, "fast", f"answered implausibly fast on {share:.0%} of the items"


def _inconsistent(habits: pd.DataFrame) -> Iterator[Flag]:
    """Under half the median rater's consistency, and too far under it for so few repeats."""
    if "consistency" not in habits:
        return
    judged = habits[habits["repeated"] >= LEAST_ITEMS].dropna(subset="consistency")
    if len(judged) < _LEAST_RATERS:
        return
    own, usual = judged["consistency"], judged["consistency"].median()
    times = (1 - own) / max(1 - usual, 1e-9)
    chance = fdtrc(judged["repeated"], judged["repeated"].sum(), times)
    for rater, one in own[(own < usual / 2) & (chance < _FALSE_ALARMS / len(judged))].items():
        beside = f"(consistency {one:z.2f}; the median rater has {usual:.2f})"
        yield rater, "inconsistent", f"answers repeated clips differently {beside}"


def _low_agreement(rows: pd.DataFrame, p: float) -> Iterator[Flag]:
    """Under half the median rater's correlation: over all dimensions, or else on one."""
    usual = rows.groupby("dimension")[["agreement", "noise"]].transform("median")
    # Whoever rated only alike items has a low correlation too, but is not far from the others.
    rows = rows.assign(
        agreement=rows["agreement"].fillna(0),
        usual=usual["agreement"],
        noisy=rows["noise"] / usual["noise"].clip(lower=1e-9),
        freedom=rows["compared"] - 3,
    )[usual["agreement"] >= _CLEAR_AGREEMENT]
    single = _far_below(rows, p / max(1, rows["dimension"].nunique()))
    turned = (single["agreement"] < -0.75 * single["usual"]).to_numpy()
    for one in single[turned].itertuples():
        yield one.Index, "reversed", f"seems to have reversed {one.dimension} {_beside(one)}"
    means = dict.fromkeys(["agreement", "usual", "noisy"], "mean")
    whole = rows.groupby("rater").agg(means | {"freedom": "sum"})
    overall = _far_below(whole.drop(single.index[turned]), p)
    for one in overall.itertuples():
        yield one.Index, "low_agreement", f"hardly agrees with the others {_beside(one)}"
    for one in single[~turned].drop(overall.index, errors="ignore").itertuples():
        yield one.Index, "low_agreement", f"hardly agrees on {one.dimension} {_beside(one)}"


def _far_below(rows: pd.DataFrame, p: float) -> pd.DataFrame:
    own, usual = (np.arctanh(rows[name].clip(-0.999, 0.999)) for name in ("agreement", "usual"))
    unlikely = ndtr((own - usual) * np.sqrt(rows["freedom"])) < p
    return rows[unlikely & (rows["agreement"] < rows["usual"] / 2) & (rows["noisy"] > 1.2)]


def _beside(row: Any) -> str:
    return f"(r = {row.agreement:z.2f}; the median rater has {row.usual:.2f})"


def _low_category_agreement(rows: pd.DataFrame, p: float) -> Iterator[Flag]:
    usual = rows["agreement"].median()
    error = np.sqrt(usual * (1 - usual) / rows["compared"]) + 1e-9
    low = (rows["agreement"] < usual / 2) & (ndtr((rows["agreement"] - usual) / error) < p)
    for rater, share in rows.loc[low, "agreement"].items():
        message = f"chose the others' category {share:.0%} of the time (the median is {usual:.0%})"
        yield rater, "low_agreement", message


def _erratic(rows: pd.DataFrame, dimension: str, p: float) -> Iterator[Flag]:
    usual = rows["noise"].median()
    if usual > 0:
        times = rows["noise"] / usual
        unlikely = fdtrc(rows["compared"] - 1, rows["compared"].sum(), times**2) < p
        for rater, one in times[(times > 2) & unlikely].items():
            yield (
                rater,
                "erratic",
                f"strays {one:.1f} times as far as the median rater on {dimension}",
            )


def _biased(rows: pd.DataFrame, dimension: str, scale: Scale, p: float) -> Iterator[Flag]:
    """By a sixth of the scale, and far outside the differences between the other raters."""
    bias = rows["bias"]
    between = 1.4826 * (bias - bias.median()).abs().median()
    noise = rows["noise"].clip(lower=rows["noise"].median())
    error = np.hypot(between, noise / np.sqrt(rows["compared"])) + 1e-9
    unlikely = 2 * ndtr(-(bias - bias.median()).abs() / error) < p / 3
    for rater, one in bias[(bias.abs() > (scale[1] - scale[0]) / 6) & unlikely].items():
        side = "above" if one > 0 else "below"
        yield rater, "biased", f"rates {dimension} {abs(one):.1f} {side} the others"
