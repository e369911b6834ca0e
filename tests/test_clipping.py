"""Fences, outlier rates and labels, against plain loops and figures worked by hand."""

from statistics import mean, median, stdev

import numpy as np
import pandas as pd
import pytest
from rated import PAD, analysed, long, panel

from corpuskit import CorpuskitError


def tukey(values):
    values = sorted(values)
    half = (len(values) + 1) // 2
    low, high = median(values[:half]), median(values[-half:])
    return low - 1.5 * (high - low), high + 1.5 * (high - low)


@pytest.mark.parametrize("fences", ["means", "pooled"])
@pytest.mark.parametrize(("items", "each"), [(31, None), (40, 3)])
def test_against_a_plain_loop(fences, items, each):
    table = panel(items, 6, each)
    found = analysed(table, fences=fences)
    key = ["emotion", "dimension"]
    bounds, vectors = found.fences.set_index(key), found.vectors.set_index(key)
    rates = found.outlier_rates.set_index(["rater", *key])
    for emotion, rows in table.groupby("emotion"):
        for name in PAD:
            low, high = tukey(
                rows.groupby("item")[name].mean() if fences == "means" else rows[name]
            )
            assert bounds.loc[(emotion, name), ["lower", "upper"]].tolist() == pytest.approx(
                [low, high]
            )
            clipped = rows[name].clip(low, high) if low < high else rows[name]
            right = [mean(rows[name]), stdev(rows[name]), mean(clipped), stdev(clipped)]
            own = vectors.loc[(emotion, name), ["mean", "sd", "mean_clipped", "sd_clipped"]]
            assert own.tolist() == pytest.approx(right)
            for rater, out in ((clipped - rows[name]).abs() > 1e-9).groupby(rows["rater"]):
                assert rates.at[(rater, emotion, name), "rate"] == pytest.approx(out.mean())
            for item, values in rows.groupby("item")[name]:
                own = found.labels.loc[
                    item, [name + s for s in ("", "_clipped", "_median", "_count")]
                ]
                right = [mean(values), mean(clipped[values.index]), median(values), len(values)]
                assert own.tolist() == pytest.approx(right)


def one_emotion(values, **settings):
    return analysed(long(values).assign(emotion="happy"), **settings)


def test_a_take_that_missed_its_emotion_is_pulled_towards_it_and_listed():
    found = one_emotion([[2, 2], [5, 6], [6, 6], [6, 6], [6, 7]])
    assert found.fences[["q1", "q3", "lower", "upper"]].iloc[0].tolist() == [5.5, 6, 4.75, 6.75]
    assert found.labels.loc["0", ["pleasure", "pleasure_clipped"]].tolist() == [2, 4.75]
    assert found.moved[["item", "shift"]].to_numpy().tolist() == [["0", 2.75]]


def test_a_rating_on_a_fence_is_inside_it():
    # The hinges are 3 and 11/3, so the lower fence is 2, but 2.0000000000000004 as a float.
    found = one_emotion([[2, 3, 4], [2, 3, 4], [3, 3, 4], [3, 4, 4], [3, 4, 4]])
    assert found.fences["lower"][0] == pytest.approx(2)
    assert found.outlier_rates["outliers"].sum() == 0


def test_nothing_is_clipped_where_the_iqr_is_zero():
    found = one_emotion([[6, 6], [5, 7], [6, 6], [6, 6], [1, 2]])
    assert not found.fences["applied"][0]
    assert found.labels["pleasure_clipped"].tolist() == [6, 6, 6, 6, 1.5]
    assert found.outlier_rates[["rate", "expected"]].to_numpy().sum() == 0


def test_without_emotions_nothing_is_clipped_unless_asked():
    table = long([[2, 2], [5, 6], [6, 6], [6, 6], [6, 7]])
    assert analysed(table).labels["pleasure_clipped"].tolist() == [2, 5.5, 6, 6, 6.5]
    assert analysed(table).fences.empty
    assert analysed(table, clip_unlabelled=True).labels["pleasure_clipped"].iloc[0] == 4.75


def test_the_weighted_mean_follows_each_raters_agreement():
    table = panel(30, 5)
    table.loc[table["rater"] == "r5", "pleasure"] = 8 - table["pleasure"]
    wide = table.pivot(index="item", columns="rater", values="pleasure")
    weights = [max(0, wide[one].corr(wide.drop(columns=one).mean(axis=1))) for one in wide]
    assert weights[-1] == 0
    found = analysed(table).labels["pleasure_weighted"]
    assert found.tolist() == pytest.approx(np.average(wide, axis=1, weights=weights))


def test_groups_are_table_5s_unless_given():
    table = panel(31, 4)
    found = analysed(table)
    assert {group.name: group.emotions for group in found.groups} == {
        "pleasure_high": ("happy",),
        "pleasure_low": ("anger", "sadness"),
        **{f"{name}_high": ("anger", "happy") for name in PAD[1:]},
        **{f"{name}_low": ("sadness",) for name in PAD[1:]},
    }
    rates = found.outlier_rates.query("rater == 'r2' and dimension == 'arousal'")
    right = rates.query("emotion != 'sadness'")["outliers"].sum() / 21
    assert (
        found.group_rates.set_index(["rater", "group"]).at[("r2", "arousal_high"), "rate"] == right
    )
    own = analysed(table, groups={"A_high": ["Anger"], "arousal_low": [], "arousal_mid": ["happy"]})
    arousal = {one.name: one.emotions for one in own.groups if one.dimension == "arousal"}
    assert arousal == {"arousal_high": ("anger",), "arousal_mid": ("happy",)}
    with pytest.raises(CorpuskitError, match="no emotion 'fear'"):
        analysed(table, groups={"arousal_high": ["fear"]})


@pytest.mark.parametrize("each", [2, 5, 12])
def test_the_expected_rate_is_the_honest_raters_and_not_the_bad_ones(each):
    table = panel(900, 12, each)
    bad = table["rater"].isin(["r1", "r2"])
    table.loc[bad, PAD] = np.random.default_rng(0).integers(1, 8, (bad.sum(), 3))
    raters = analysed(table).annotators
    honest = raters.drop(["r1", "r2"])["outlier_rate"].mean()
    assert raters["outlier_expected"].mean() == pytest.approx(honest, rel=0.15, abs=0.003)
    assert raters.at["r1", "outlier_rate"] > 2 * raters.at["r1", "outlier_expected"]


def test_dropping_a_rater_equals_never_having_had_them():
    table = panel(30, 6)
    found, right = analysed(table, drop=["R3"]), analysed(table.query("rater != 'r3'"))
    for name in ("labels", "reliability", "fences", "annotators"):
        pd.testing.assert_frame_equal(getattr(found, name), getattr(right, name))
    with pytest.raises(CorpuskitError, match="no rater 'r9'"):
        analysed(table, drop=["r9"])
