import numpy as np
import pytest
from rated import PAD, analysed, panel


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_measures_against_pandas():
    table = panel(60, 8, 4)
    found = analysed(table).annotator_dimensions.set_index(["rater", "dimension"])
    wide = table.pivot(index="item", columns="rater", values="arousal")
    wide = wide[wide["r3"].notna()]
    own, others = wide["r3"], wide.drop(columns="r3").mean(axis=1)
    shift = (wide.mean(axis=1) - others).abs()
    right = {
        "ratings": len(own),
        "bias": (own - others).mean(),
        "spread": own.std(),
        "spread_ratio": own.std(ddof=0) / wide.drop(columns="r3").stack().std(ddof=0),
        "noise": (own - others).std(),
        "agreement": own.corr(others),
        "label_shift": shift.mean(),
        "largest_label_shift": shift.max(),
    }
    assert found.loc[("r3", "arousal"), list(right)].to_dict() == pytest.approx(right)


def later(rows, value):
    rows.iloc[30:, 3:6] = value
    return rows


FAULTS = {
    "low_agreement": lambda r: r.assign(
        **{name: r[name].sample(frac=1, random_state=i).array for i, name in enumerate(PAD)}
    ),
    "straight_lining": lambda r: r.assign(**dict.fromkeys(PAD, 4)),
    "straight_lining, later": lambda r: later(r, 4),
    "straight_lining, across": lambda r: r.assign(arousal=r["pleasure"], dominance=r["pleasure"]),
    "reversed": lambda r: r.assign(dominance=8 - r["dominance"]),
    "biased": lambda r: r.assign(arousal=(r["arousal"] - 2).clip(1, 7)),
    "fast": lambda r: r.assign(rt=r["rt"] / 8),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found_in_its_rater_alone(fault, rng):
    table = panel(60, 10).assign(rt=rng.lognormal(1.5, 0.4, 600))
    own = table["rater"] == "r4"
    table[own] = FAULTS[fault](table[own].copy())
    flags = analysed(table).flags
    assert set(flags["rater"]) == {"r4"}
    assert fault.partition(",")[0] in flags["check"].array


def test_an_erratic_rater(rng):
    table = panel(90, 10)
    own = table["rater"] == "r4"
    table[PAD] = table[PAD].astype(float)
    table.loc[own, "pleasure"] += rng.normal(0, 2, own.sum())
    flags = analysed(table, scale=(-10, 20)).flags
    assert flags[["rater", "check"]].to_numpy().tolist() == [["r4", "erratic"]]


@pytest.mark.parametrize(("items", "raters", "each"), [(30, 20, None), (300, 60, 3), (12, 3, None)])
def test_honest_raters_are_not_flagged(items, raters, each):
    assert sum(len(analysed(panel(items, raters, each, seed)).flags) for seed in range(5)) == 0


def test_a_block_of_neutral_speech_is_not_straight_lining(rng):
    table = panel(90, 8)
    neutral = table["item"] >= "050"
    table.loc[neutral, PAD] = np.where(rng.random((neutral.sum(), 3)) < 0.1, 5, 4)
    table.loc[neutral & (table["rater"] == "r1"), PAD] = 4
    found = analysed(table)
    assert found.annotators.at["r1", "longest_run"] >= 40
    assert found.flags.empty


def test_someone_who_guesses_categories(rng):
    table = panel(90, 6)[["item", "rater", "emotion"]]
    guessed = (table["rater"] == "r2") | (rng.random(len(table)) < 0.1)
    table.loc[guessed, "emotion"] = rng.choice(["happy", "anger", "sadness", "fear"], guessed.sum())
    assert analysed(table).flags[["rater", "check"]].to_numpy().tolist() == [
        ["r2", "low_agreement"]
    ]


def test_what_dropping_the_flagged_would_do():
    table = panel(60, 6)
    table.loc[table["rater"] == "r4", PAD] = 4
    found, rest = analysed(table), analysed(table, drop=["r4"])
    alphas = rest.reliability.query("statistic == 'alpha_interval'")["value"]
    assert found.without_flagged["alpha"].tolist() == pytest.approx(alphas.tolist())
    shifts = (found.labels[PAD] - rest.labels[PAD]).abs().mean()
    assert found.without_flagged["label_shift"].tolist() == pytest.approx(shifts.tolist())
