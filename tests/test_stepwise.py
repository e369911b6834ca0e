import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from corpuskit_annotation import permutation_test, stepwise
from corpuskit_annotation.statistics.regression import _shuffles
from statsmodels.stats.outliers_influence import variance_inflation_factor

from corpuskit import CorpuskitError


def problem(seed, rows=25, width=7):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2)) @ rng.normal(size=(2, width)) + rng.normal(3, 0.6, (rows, width))
    x = pd.DataFrame(x, columns=[f"x{n}" for n in range(width)])
    return x, x @ (rng.normal(size=width) * (rng.random(width) < 0.5)) + rng.normal(size=rows)


def fitted(x, y, names):
    return sm.OLS(y, x[names].assign(const=1.0)[["const", *names]]).fit()


def by_refitting(x, y, enter=0.05, remove=0.10):
    """SPSS's rule, spelled out over statsmodels."""
    inside, moves = [], []
    while True:
        p = fitted(x, y, inside).pvalues.drop("const")
        if len(p) and p.max() > remove:
            inside.remove(p.idxmax())
            moves.append(f"-{p.idxmax()}")
            continue
        p = pd.Series({n: fitted(x, y, [*inside, n]).pvalues[n] for n in x if n not in inside})
        if p.empty or p.min() >= enter:
            return [name for name in x if name in inside], moves
        inside.append(p.idxmin())
        moves.append(f"+{p.idxmin()}")


def moves(result):
    return (("+" + result.summary["entered"]).fillna("-" + result.summary["removed"])).tolist()


def test_halds_cement(data):
    table = pd.read_csv(data / "ratings/textbook/hald_cement.csv")
    x, y = table.drop(columns="y"), table["y"]
    right = {"const": 103.097382, "x1": 1.439958, "x4": -0.613954}
    params = stepwise(x, y).params
    assert (list(params.index), params.to_dict()) == (list(right), pytest.approx(right, abs=5e-7))
    loose = stepwise(x, y, enter=0.15, remove=0.15)
    right = {"const": 52.577349, "x1": 1.468306, "x2": 0.662250}
    assert loose.params.to_dict() == pytest.approx(right, abs=5e-7)
    assert moves(loose) == ["+x4", "+x1", "+x2", "-x4"]


def test_selection_is_that_of_refitting_every_model():
    removals = 0
    for seed in range(40):
        x, y = problem(seed)
        names, right = by_refitting(x, y, 0.2, 0.2)
        result = stepwise(x, y, 0.2, 0.2)
        assert (list(result.params.index[1:]), moves(result) if right else []) == (names, right)
        removals += any(move[0] == "-" for move in right)
    assert removals > 0


def test_the_tables():
    x, y = problem(4)
    result = stepwise(x, y)
    names = list(result.params.index[1:])
    assert len(names) > 1
    right, last = fitted(x, y, names), result.summary.iloc[-1]
    assert last[["r", "r_squared", "adjusted_r_squared", "standard_error", "f", "p"]].tolist() == (
        pytest.approx(
            [
                *(right.rsquared**0.5, right.rsquared, right.rsquared_adj),
                *(right.scale**0.5, right.fvalue, right.f_pvalue),
            ]
        )
    )
    terms = result.coefficients.query("model == @last.model")
    for column, values in {
        "b": "params",
        "standard_error": "bse",
        "t": "tvalues",
        "p": "pvalues",
    }.items():
        assert terms[column].tolist() == pytest.approx(getattr(right, values).tolist())
    beta = right.params[names] * x[names].std() / y.std()
    vif = [variance_inflation_factor(right.model.exog, i + 1) for i in range(len(names))]
    assert terms["beta"][1:].tolist() == pytest.approx(beta.tolist())
    assert terms["vif"][1:].tolist() == pytest.approx(vif)
    assert (terms["tolerance"] * terms["vif"])[1:].tolist() == pytest.approx([1] * len(names))


def test_tolerance_guards_the_candidate_and_those_already_in():
    rng = np.random.default_rng(0)
    a, b, tiny = np.linalg.qr(np.c_[np.ones(30), rng.normal(size=(30, 3))])[0].T[1:]
    noise = rng.normal(0, 0.001, 30)
    twins = pd.DataFrame({"a": a, "b": a + 0.005 * tiny, "flat": 0.1, "copy": a})
    assert len(stepwise(twins, pd.Series(5 * a + tiny + noise)).params) == 2
    # With a and c in, b keeps a tolerance of .01, but would leave them under .0001.
    x = pd.DataFrame({"a": a, "b": b, "c": a + 0.05 * (b + 0.1 * tiny)})
    assert len(stepwise(x, pd.Series(5 * a + b + tiny + noise)).params) == 3


def test_exact_fits_constants_and_gaps():
    x, y = problem(4)
    exact = stepwise(x, 2 + 3 * x["x1"] - x["x4"]).params
    assert exact.to_dict() == pytest.approx({"const": 2, "x1": 3, "x4": -1})
    assert stepwise(x, y * 0 + 0.1).params.to_dict() == pytest.approx({"const": 0.1})
    assert len(stepwise(x[:3], y[:3], 1, 1).params) == 2
    gaps = x.mask(x == x.iat[0, 0])
    right = stepwise(x[1:], y[1:]).params
    pd.testing.assert_series_equal(stepwise(gaps, y.sample(frac=1, random_state=0)).params, right)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda x, y: (x, y, 0.2, 0.1), "at most"),
        (lambda x, y: (x.assign(name="a"), y), "name holds"),
        (lambda x, y: (x, y.set_axis(y.index + 100)), "same index"),
        (lambda x, y: (x[:2], y[:2]), "3 rows"),
        (lambda x, y: (x, y / 0), "infinite"),
    ],
)
def test_mistakes(change, cause):
    with pytest.raises(CorpuskitError, match=cause):
        stepwise(*change(*problem(0)))


def test_each_permutation_reruns_the_whole_selection():
    x, _ = problem(0, 15, 4)
    rng = np.random.default_rng(5)
    outcomes = pd.DataFrame(
        {name: x["x1"] / x["x1"].std() * 0.7 + rng.normal(size=15) for name in "ab"}
    )

    def p_of(y):
        names, _ = by_refitting(x, y)
        return fitted(x, y, names).f_pvalue if names else 1

    (orders,) = _shuffles(15, 4, 60, seed=0)
    p = np.array([[p_of(outcomes[c].to_numpy()[order]) for c in "ab"] for order in orders])
    found = permutation_test(x, outcomes, permutations=60)
    assert p[0].min() < 1
    assert found["p_permutation"].tolist() == pytest.approx((p <= p[0]).mean(axis=0))
    assert found["p_corrected"].tolist() == pytest.approx([(p.min(1) <= q).mean() for q in p[0]])


@pytest.mark.parametrize("gaps", [0, 0.15])
def test_noise_is_rejected_at_the_nominal_rate(gaps):
    rng, rejected, chance = np.random.default_rng(0), [], []
    for seed in range(400):
        x = pd.DataFrame(rng.gamma(2, size=(20, 9)))
        y = pd.DataFrame(rng.beta(1, 8, (20, 6))).mask(rng.random((20, 6)) < gaps)
        found = permutation_test(x, y, permutations=99, seed=seed)
        rejected.append(found["p_corrected"].min() <= 0.05)
        chance.append(found["chance"][0])
    assert 0.02 < np.mean(rejected) < 0.08
    assert np.mean(chance) > 0.8
