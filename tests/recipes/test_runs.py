"""What every recipe shares: splits, scores, and the run's folder."""

import shutil
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
from quick import SVM, command, predictions, quick

import corpuskit
from corpuskit.errors import UsageError


@pytest.mark.usefixtures("no_page")
def test_shuffled_labels_lose_the_classes(english):
    scores = [
        recipes.train(
            "baselines", english, out=f"{seed}", config=SVM | {"shuffle_labels": True, "seed": seed}
        ).metrics["ua"]
        for seed in range(2)
    ]
    assert np.mean(scores) < 0.6


def test_the_default_split_keeps_speakers_apart_and_tests_everything_once(svm, english):
    split = pd.read_csv(svm.path / "split.csv").join(english.utterances["speaker"], "id")
    assert (split.groupby(["fold", "speaker"])["part"].nunique() == 1).all()
    assert sorted(predictions(svm).index) == sorted(english.utterances.index)
    assert svm.metrics["shares_speakers"] is False
    assert svm.record["corpora"][0]["hash"] == english.hash
    assert "Speakers are shared" not in svm.report.read_text()
    assert not (svm.path / "work").exists()


def test_a_random_split_says_that_speakers_are_shared(english):
    said = command("train", "baselines", english.path, "--config", "random-80-20", "--out", "run",
                   "--set", "features=ef-ken")  # fmt: skip
    run = recipes.load_run("run")
    assert "SHARED" in said and "Speakers are shared" in run.report.read_text()
    assert run.metrics["n"] == len(english) // 5


@pytest.mark.usefixtures("no_page")
def test_folds_from_a_file(english):
    table = english.utterances["speaker"].isin(["s0", "s3"]).map({True: 1, False: 2})
    table[english.utterances["speaker"] == "s4"] = 3
    table.rename("fold").to_csv("folds.csv")
    command("train", "baselines", english.path, "--folds", "folds.csv", "--out", "run",
            "--set", "features=ef-ken")  # fmt: skip
    assert predictions(recipes.load_run("run"))["fold"].to_dict() == table.to_dict()


def test_scores_equal_scikit_learns():
    from corpuskit_recipes.runs.evaluation import evaluate
    from sklearn import metrics

    rng, classes = np.random.default_rng(0), ["a", "b", "c", "d"]
    true = rng.choice(classes, 400, p=[0.6, 0.2, 0.1, 0.1])
    said = np.where(rng.random(400) < 0.6, true, rng.choice(classes, 400))
    said[said == "d"] = "a"
    table = pd.DataFrame({"true": true, "predicted": said, "fold": np.arange(400) % 2 + 1})
    got = evaluate(table.assign(corpus="x", language="en", speaker=None), classes)
    assert got["ua"] == pytest.approx(metrics.balanced_accuracy_score(true, said))
    assert got["wa"] == pytest.approx(metrics.accuracy_score(true, said))
    assert got["folds"][1]["wa"] == pytest.approx(metrics.accuracy_score(true[1::2], said[1::2]))
    assert got["confusion"] == metrics.confusion_matrix(true, said).tolist()
    expected = metrics.precision_recall_fscore_support(true, said, zero_division=np.nan)
    np.testing.assert_allclose(pd.DataFrame(got["per_class"], dtype=float), expected)
    assert got["interval"] is None


def test_the_interval_resamples_speakers_and_not_utterances():
    from corpuskit_recipes.runs.evaluation import evaluate
    from scipy.stats import binom

    speaker, true = np.repeat(np.arange(20), 100), np.tile(["a", "b"], 1000)
    table = pd.DataFrame({"true": true, "predicted": np.where(speaker < 10, true, true[::-1])})
    got = evaluate(table.assign(corpus="x", language="en", speaker=speaker, fold=1), ["a", "b"])
    assert got["interval"]["ua"] == pytest.approx(binom.ppf([0.025, 0.975], 20, 0.5) / 20, abs=0.03)


@pytest.mark.usefixtures("no_page")
def test_a_test_corpus_is_only_scored(english, german):
    run = recipes.train("baselines", english, test=german, out="run", config=SVM)
    parts = pd.read_csv("run/split.csv").groupby("corpus")["part"].agg(set)
    assert parts.to_dict() == {"de": {"test"}, "en": {"train", "validation"}}
    assert (run.metrics["n"], run.metrics["ua"]) == (len(german), 1)
    with pytest.raises(UsageError, match="same recordings"):
        recipes.train("baselines", english, test=english[:9], out="other", config=SVM)


@pytest.mark.usefixtures("no_page")
def test_a_run_that_is_killed_goes_on_to_the_same_result(english, monkeypatch):
    from corpuskit_recipes.core import loop

    config = quick("cnn", None)[1] + [{"folds": 3, "network": {"epochs": 4}}]
    epochs, real = [], loop._epoch

    def counted(*args, **options):
        epochs.append(1)
        if len(epochs) == 16 + 7:
            raise KeyboardInterrupt
        return real(*args, **options)

    monkeypatch.setattr(loop, "_epoch", counted)
    whole = recipes.train("baselines", english, out="whole", config=config)
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", -1e9)
    with pytest.raises(KeyboardInterrupt):
        recipes.train("baselines", english, out="cut", config=config)
    with pytest.raises(UsageError, match="has not finished"):
        recipes.predict("cut", english)
    recipes.train("baselines", english, out="cut", config=config)
    assert len(epochs) == 16 + 16 + 1
    for name in ("predictions.csv", "history.csv", "model/weights.safetensors"):
        assert (whole.path / name).read_bytes() == Path("cut", name).read_bytes()


@pytest.mark.usefixtures("no_page")
def test_nothing_is_overwritten_unasked(english, svm):
    shutil.copytree(svm.path, "run")
    before = Path("run/predictions.csv").read_bytes()
    with pytest.raises(UsageError, match="another config"):
        recipes.train("baselines", english, out="run", config=SVM | {"folds": 1})
    with pytest.raises(UsageError, match="holds something else"):
        recipes.predict("run", english, out="run/predictions.csv")
    assert Path("run/predictions.csv").read_bytes() == before
    Path("run/notes.txt").write_text("mine")
    run = recipes.train("baselines", english, out="run", config=SVM | {"folds": 1}, overwrite=True)
    assert len(run.metrics["folds"]) == 1 and Path("run/notes.txt").exists()
    Path("mine/model").mkdir(parents=True)
    with pytest.raises(UsageError, match=r"files of yours .*\(model\)"):
        recipes.train("baselines", english, out="mine", config=SVM)


def test_labels_stay_text_in_the_report_and_tables(english, tmp_path):
    own = corpuskit.load(shutil.copytree(english.path, tmp_path / "copy"))
    names = own.utterances["emotion"].map({"anger": "<script>", "neutral": "=1+1", "sadness": "$a"})
    own = own.add_labels(names.rename("odd").reset_index())
    run = recipes.train("baselines", own, out="run", config=SVM | {"label": "odd", "folds": 1})
    assert "<script>" not in run.report.read_text() and "&lt;script&gt;" in run.report.read_text()
    assert set(predictions(run)["true"]) == {"<script>", "'=1+1", "$a"}
