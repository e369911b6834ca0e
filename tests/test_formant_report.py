"""The comparison of emotions and languages, and its report."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.multitest import multipletests
from synthetic import command
from voices import write_corpus

import corpuskit
from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.measures.comparison.model import Model, Outcome, differences, holm
from corpuskit.signals.mixed import fit_mixed


def simulated(seed, *, group="g", speakers=10, effect=0.0, slope=0.0, level=0.0, sexes=None):
    """Anger raises f0 by an octave, and has more of the open vowel. Speakers differ in anger."""
    rng = np.random.default_rng(seed)
    who, angry = np.repeat(np.arange(speakers), 40), np.tile(np.repeat([0, 1], 20), speakers)
    sex = np.array(sexes or ["male", "female"])[who % len(sexes or "mf")]
    opened = rng.random(len(who)) < 0.3 + 0.4 * angry
    octaves = angry + rng.normal(0, 0.2, len(who))
    own = rng.normal(0, 0.05, speakers)[who] + rng.normal(0, 0.03, speakers)[who] * angry
    log = level + 0.15 * (sex == "female") + own + 0.6 * opened + effect * angry + slope * octaves
    columns = {
        "group": group,
        "voice": who,
        "sex": sex,
        "emotion": np.where(angry, "angry", "neutral"),
        "item": np.where(opened, "a", "i"),
        "f0": 120 * 2**octaves,
        "f1": 400 * np.exp(log + rng.normal(0, 0.03, len(who))),
    }
    return pd.DataFrame(columns)


def effect_in(tokens, *, adjusted):
    return next(Model(tokens, Outcome("f1", adjusted)).effects("neutral"))


def test_the_mixed_model_is_that_of_statsmodels():
    rng = np.random.default_rng(1)
    groups = rng.integers(0, 9, 70)
    design = np.column_stack([np.ones(70), rng.normal(size=70), groups % 2])
    y = design @ [1, 2, 3] + rng.normal(0, 1.5, 9)[groups] + rng.normal(size=70)
    ours, theirs = fit_mixed(design, y, groups), sm.MixedLM(y, design, groups).fit(gtol=1e-9)
    np.testing.assert_allclose(ours.coefficients, theirs.fe_params, rtol=1e-4)
    np.testing.assert_allclose(np.diag(ours.covariance) ** 0.5, theirs.bse_fe, rtol=0.01)
    sds = np.sqrt([theirs.cov_re[0, 0], theirs.scale])
    np.testing.assert_allclose([ours.group_sd, ours.residual_sd], sds, rtol=1e-3)
    p = pd.Series([0.01, 0.04, np.nan, 0.03, 0.6])
    np.testing.assert_allclose(holm(p).dropna(), multipletests(p.dropna(), method="holm")[1])


def test_two_emotions_give_the_paired_t_test_of_the_speakers():
    tokens = simulated(0, effect=0.03).query("item == 'a'")
    means = np.log(tokens["f1"]).groupby([tokens["emotion"], tokens["voice"]]).mean()
    expected = stats.ttest_rel(means["angry"], means["neutral"])
    found = effect_in(tokens, adjusted=False)
    assert found["p"] == pytest.approx(expected.pvalue, rel=1e-3)
    limits = 100 * np.expm1(expected.confidence_interval())
    np.testing.assert_allclose([found["low"], found["high"]], limits, rtol=1e-3)
    assert found["g_z"] == pytest.approx(expected.statistic / 10**0.5 * 0.914, rel=1e-3)
    cells = pd.get_dummies(tokens["emotion"] + tokens["voice"].astype(str), dtype=float)
    among_tokens = sm.OLS(np.log(tokens["f1"]), cells).fit().scale ** 0.5
    assert found["d"] == pytest.approx((means["angry"] - means["neutral"]).mean() / among_tokens)


def test_a_change_that_pitch_or_the_vowels_made_is_not_put_down_to_emotion():
    tokens = simulated(0, slope=0.2)
    assert effect_in(tokens, adjusted=False)["estimate"] == pytest.approx(22.1, abs=3)
    assert effect_in(tokens, adjusted=True)["estimate"] == pytest.approx(0, abs=3)
    both = effect_in(simulated(0, slope=0.2, effect=0.1), adjusted=True)
    assert 0 < both["low"] < 10.5 < both["high"]
    p = np.array([effect_in(simulated(i, slope=0.2), adjusted=True)["p"] for i in range(40)])
    assert (p < 0.05).sum() <= 5


def test_corpora_are_compared_at_equal_sex():
    tokens = simulated(1, group="a", speakers=30)
    women = simulated(2, group="b", speakers=30, level=0.1, effect=0.05, sexes=["female"])
    models = [Model(one, Outcome("f1", True)) for one in (tokens, women)]
    found = pd.DataFrame(differences(models, "neutral")).set_index(["of", "emotion"])
    assert found.loc[("level", "neutral"), "low"] < 10.5 < found.loc[("level", "neutral"), "high"]
    assert found.loc[("shift", "angry"), "estimate"] == pytest.approx(5.1, abs=3)


def acted(speakers="ABC", **labels):
    return [
        {
            "id": f"{speaker}{emotion}{take}{labels.get('language', '')}",
            "speaker": speaker,
            "sex": "male",
            "emotion": emotion,
            "f0": 90 + 7 * take + 3 * i,
            "f1": (1.25 if emotion == "anger" else 1) * (1 + 0.03 * i),
            **labels,
        }
        for i, speaker in enumerate(speakers)
        for emotion in ("neutral", "anger")
        for take in range(2)
    ]


def test_the_report_on_a_labelled_and_an_unlabelled_corpus(tmp_path):
    write_corpus(tmp_path / "one", acted(language="de"))
    write_corpus(tmp_path / "two", acted(language="<b>en"), labelled=False)
    done = command("formants", "one", "two", "--out", "out")
    assert "Language and corpus cannot be told apart" in done.stdout, done.stderr
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Language and corpus cannot be told apart" in page
    assert "<b>en" not in page
    assert not re.search(r"[ >]nan\b", page)
    assert page.count("<img") == len(list(tmp_path.glob("out/*.svg"))) == 7
    f1 = pd.read_csv("out/effects.csv").query("measure == 'f1' and adjusted_for_f0")
    assert f1[["token", "group"]].to_numpy().tolist() == [
        ["utterance", "one (de)"],
        ["utterance", "two (<b>en)"],
        ["vowel", "one (de)"],
    ]
    np.testing.assert_allclose(f1["estimate"], 25, atol=4)
    between = pd.read_csv("out/differences.csv")
    assert set(between["token"]) == {"utterance"}
    assert set(between["differ_in"]) == {"language and corpus"}
    assert set(between["measure"]) == {"f0", "f1", "f2", "f3"}


def test_two_languages_in_one_corpus_are_not_confounded_nor_normalised_levels_compared(tmp_path):
    rows = acted(language="de", gain=1.9) + acted(language="ko", gain=1.9)
    found = corpuskit.compare_formants(
        write_corpus(tmp_path / "both", rows, labelled=False), voice=False
    )
    assert (found.confounds, set(found.differences["differ_in"])) == ([], {"language"})
    assert set(found.effects["measure"]) == {"f0", "f1", "f2", "f3"}
    assert "intensity is not compared in 24 peak-normalised files" in repr(found)


def test_one_speaker_is_described_but_not_tested(tmp_path):
    corpus = write_corpus(tmp_path / "alone", [*acted("A"), {"id": "x", "speaker": "A"}])
    found = corpuskit.compare_formants(corpus, "out", reference="Anger", voice=False)
    row = found.effects.query("token == 'vowel' and measure == 'f1' and adjusted_for_f0").iloc[0]
    assert (row["emotion"], row["estimate"]) == ("neutral", pytest.approx(-20, abs=3))
    assert found.effects["p"].isna().all()
    assert "are not tested" in repr(found)
    with pytest.raises(UnknownNameError, match="Choices: angry, neutral"):
        corpuskit.compare_formants(corpus, reference="joy")

    bare = write_corpus(tmp_path / "bare", [{"id": "a"}, {"id": "b", "f0": 220}], labelled=False)
    found = corpuskit.compare_formants(bare, "out")
    assert found.effects.empty
    assert "no emotions" in repr(found)
    assert "pitch set the ceiling" in repr(found)
    assert not list(tmp_path.glob("out/vowels*")), "the earlier report's files are gone"


def test_each_corpus_takes_the_vowels_that_it_has(tmp_path):
    corpora = [write_corpus(tmp_path / one, [{"id": "a", "vowels": one}]) for one in ("ia", "eo")]
    found = corpuskit.compare_formants(corpora, vowels=["i", "o"], voice=False)
    assert found.vowels[["corpus", "vowel"]].to_numpy().tolist() == [["ia", "i"], ["eo", "o"]]
    with pytest.raises(UnknownNameError, match="'y'"):
        corpuskit.compare_formants(corpora, vowels=["i", "y"])


def test_a_users_file_is_not_replaced_and_the_work_not_started(tmp_path):
    corpus = write_corpus(tmp_path / "one", acted("A"), labelled=False)
    (tmp_path / "vowels.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"files of yours .*vowels\.csv"):
        corpuskit.compare_formants(corpus, tmp_path)
    assert (tmp_path / "vowels.csv").read_text() == "mine"
    assert not list(corpus.cache.rglob("*.arrow"))
