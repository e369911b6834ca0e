"""Against published answers, and against pingouin, krippendorff and statsmodels."""

import krippendorff
import numpy as np
import pandas as pd
import pingouin
import pytest
from corpuskit_annotation import analyse, read_ratings
from rated import PAD, analysed, long, panel, statistics
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

ICCS = ["icc_1_1", "icc_2_1", "icc_3_1", "icc_1_k", "icc_2_k", "icc_3_k"]
LEVELS = ["nominal", "ordinal", "interval", "ratio"]


def six_digits(values):
    return pytest.approx(values, abs=5e-7)


def matrix(table, dimension="pleasure"):
    return table.pivot(index="rater", columns="item", values=dimension)


def test_emobank(data):
    found = analysed(data / "ratings/emobank-pilot.csv", scale=(1, 9)).reliability
    values = found.set_index(["statistic", "dimension"])["value"]
    assert values["alpha_interval"][PAD].tolist() == six_digits([0.302167, 0.142056, 0.057304])
    assert values["icc_2_1"][PAD].tolist() == six_digits([0.308792, 0.147582, 0.062357])


def textbook(data, name):
    read = read_ratings(data / f"ratings/textbook/{name}.csv", dimension="P", scale=(1, 10))
    return statistics(analyse(read))["value"]


def test_shrout_and_fleiss(data):
    right = [0.165742, 0.289764, 0.714841, 0.442797, 0.620051, 0.909316]
    assert textbook(data, "shrout_fleiss_1979")[ICCS].tolist() == six_digits(right)


def test_krippendorff(data):
    values = textbook(data, "krippendorff_2011")[[f"alpha_{level}" for level in LEVELS]]
    assert values.tolist() == six_digits([0.743421, 0.815388, 0.849107, 0.797403])


def test_fleiss(data):
    counts = pd.read_csv(data / "ratings/textbook/fleiss_counts.csv")
    votes = long([counts.columns.repeat(row) for row in counts.to_numpy()], "category")
    found = statistics(analysed(votes), "category")
    assert found.at["fleiss_kappa", "value"] == six_digits(0.209931)


@pytest.mark.parametrize("missing", [0, 9])
def test_iccs_and_their_intervals(missing, monkeypatch):
    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    table = panel(40, 5)
    table = table.drop(table.sample(missing, random_state=0).index)
    right = pingouin.intraclass_corr(table, "item", "rater", "pleasure", nan_policy="omit")
    right = right.set_axis(ICCS).drop(["icc_1_1", "icc_1_k"] if missing else [])
    found = statistics(analysed(table)).loc[right.index]
    assert found["value"].tolist() == pytest.approx(right["ICC"].tolist())
    assert found[["lower", "upper"]].to_numpy() == pytest.approx(np.stack(right["CI95"]))
    assert (found["items"] == matrix(table).notna().all().sum()).all()


@pytest.mark.parametrize("each", [None, 2, 4])
def test_alpha_of_complete_and_sparse_designs(each):
    table = panel(50, 15, each).sample(frac=0.85, random_state=1)
    found = statistics(analysed(table))
    for level in LEVELS:
        right = krippendorff.alpha(matrix(table), level_of_measurement=level)
        row = found.loc[f"alpha_{level}"]
        assert row["lower"] < row["value"] == pytest.approx(right)
        assert row["value"] < row["upper"] < 1
    assert [name for name in found.index if "icc" in name] == ["icc_1_1", "icc_1_k"]


def test_the_one_way_icc_of_unequal_groups():
    # By hand: MSB 19.2, MSW 4/3, k0 2.4.
    found = statistics(analysed(long([[1, 2, 3], [5, 7, None]])))["value"]
    assert found["icc_1_1"] == pytest.approx((19.2 - 4 / 3) / (19.2 + 1.4 * 4 / 3))
    assert found["icc_1_k"] == pytest.approx(1 - 4 / 3 / 19.2)


def test_alphas_interval_is_the_jackknifes():
    table = panel(12, 3)
    values = matrix(table)
    alphas = [krippendorff.alpha(values.drop(columns=item)) for item in [[], *values]]
    z = np.log((1 + 2 * np.array(alphas)) / (1 - np.array(alphas)))
    ends = np.exp(z[0] + np.array([-1, 1]) * 2.200985 * np.sqrt(11 * z[1:].var()))
    row = statistics(analysed(table)).loc["alpha_interval"]
    assert [row["lower"], row["upper"]] == pytest.approx((ends - 1) / (ends + 2), abs=1e-6)


@pytest.mark.parametrize("dimension", ["pleasure", "category"])
def test_alpha_without_each_rater(dimension):
    table = panel(40, 7, 3).sample(frac=0.8, random_state=0)[["item", "rater", "pleasure"]]
    table = table.rename(columns={"pleasure": dimension})
    found = analysed(table).annotator_dimensions.set_index("rater")["alpha_without"]
    level = "nominal" if dimension == "category" else "interval"
    for rater, alpha in found.items():
        rest = matrix(table, dimension).drop(rater)
        assert alpha == pytest.approx(krippendorff.alpha(rest, level_of_measurement=level))


def test_kappa_and_votes():
    votes = np.random.default_rng(0).choice(["a", "b", "c"], (30, 4), p=[0.6, 0.3, 0.1])
    votes[:3] = [list("aaab"), list("abab"), list("ccab")]
    found = analysed(long(votes, "perceived"))
    right = fleiss_kappa(aggregate_raters(votes)[0])
    assert statistics(found, "category").at["fleiss_kappa", "value"] == pytest.approx(right)
    labels = found.labels.loc[["0", "1", "2"]]
    assert labels["perceived"].fillna("tie").tolist() == ["a", "tie", "c"]
    assert labels["perceived_share"].tolist() == [0.75, 0.5, 0.5]


def test_perfect_agreement_is_one():
    found = statistics(analysed(long([[1, 1], [4, 4], [6, 6], [7, 7]])))
    assert len(found) == 10
    assert found["value"].tolist() == pytest.approx([1] * 10)


@pytest.mark.parametrize("values", [[[4, 4], [4, 4]], [[1], [2]], [[1, None], [None, 2]]])
def test_what_cannot_be_measured_has_no_row(values):
    found = analysed(long(values))
    assert found.reliability.empty
    assert found.labels["pleasure"].tolist() == np.nanmean(np.array(values, float), 1).tolist()
