"""Each recipe learns, and computes what its paper or a library says."""

import shutil
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
from quick import CASES, QUICK, predictions, quick

import corpuskit

torch = pytest.importorskip("torch")


@pytest.mark.parametrize("case", CASES)
def test_a_recipe_learns_and_its_folder_alone_repeats_its_predictions(case, english, encoder):
    shutil.copytree(encoder, "encoder")
    recipe, config = quick(case, "encoder")
    run = recipes.train(recipe, english, out="run", config=[*config, {"folds": 1}])
    assert run.metrics["ua"] > 0.8
    tested = predictions(run)
    shutil.rmtree("encoder")
    Path("run").rename("moved")
    files = [english.path.parent / f"wav/{id}.wav" for id in tested.index]
    for inputs in (files, english):
        again = recipes.predict("moved", inputs).loc[tested.index]
        assert list(again) == ["emotion", "p_anger", "p_neutral", "p_sadness"]
        assert again["emotion"].tolist() == tested["predicted"].tolist()
        np.testing.assert_allclose(again.iloc[:, 1:], tested[again.columns[1:]], atol=1e-5)
        np.testing.assert_allclose(again.iloc[:, 1:].sum(axis=1), 1, atol=1e-5)


@pytest.mark.usefixtures("no_page")
@pytest.mark.parametrize("case", QUICK)
def test_test_labels_cannot_reach_the_model(case, english, encoder, tmp_path):
    """With other labels on the test speaker, every prediction is the same."""
    recipe, config = quick(case, encoder)
    own = corpuskit.load(shutil.copytree(english.path, tmp_path / "copy"))
    table = own.utterances
    test = table.index.isin(own.split(folds=1)[0].test.utterances.index)
    other = table["emotion"].mask(test, np.roll(table["emotion"], 5))
    own = own.add_labels(pd.DataFrame({"id": table.index, "other": other.to_numpy()}))
    first, second = (
        predictions(recipes.train(recipe, own, out=k, config=[*config, {"folds": 1, "label": k}]))
        for k in ("emotion", "other")
    )
    assert (first["true"] != second["true"]).mean() > 0.5
    pd.testing.assert_frame_equal(first.drop(columns="true"), second.drop(columns="true"))


def test_several_corpora_use_their_shared_categories_and_get_the_language_table(english, german):
    run = recipes.train(
        "ef-ken", [english, german], out="r", config=[QUICK["ef-ken"], {"folds": 1}]
    )
    assert run.record["classes"] == ["angry", "sad"]
    assert run.record["left_out"] == {"of the class neutral": 20}
    assert set(predictions(run)["corpus"]) == {"en", "de"}
    more = run.metrics["more"]
    assert {f"ua_{a}_to_{b}" for a in ("en", "de", "all") for b in ("en", "de")} < set(more)
    assert more["ua_all_to_de"] == run.metrics["languages"]["de"]["ua"]
    own = run.metrics["languages"]["de"]
    scores = [own["ua"], own["wa"], *(one["recall"] for one in own["per_class"].values())]
    row = "".join(f"<td>{score:.1%}</td>" for score in scores)
    assert f"<th>vote, on de</th>{row}" in run.report.read_text()


def test_ef_ken_balances_languages_and_classes(english, german):
    from corpuskit_recipes.core.recipe import Job
    from corpuskit_recipes.ef_ken.recipe import EfKen

    labels = np.repeat([0, 1, 0, 1], [90, 10, 15, 25])
    table, rows = pd.DataFrame({"language": ["en"] * 100 + ["de"] * 40}), np.arange(140)
    job = Job("fold", table, labels, rows, rows[:0], 0, None, Path())
    recipe = EfKen(recipes.config_of("ef-ken"), ["a", "b"], None)
    drawn = recipe._drawn(job, rows, np.random.default_rng(0))
    cells = pd.Series(recipe._weights(job, drawn)).groupby([drawn < 100, labels[drawn]])
    assert cells.size().tolist() == [15, 25, 30, 10]
    assert cells.sum().tolist() == pytest.approx([20] * 4)


@pytest.mark.usefixtures("no_page")
def test_the_valence_grouping(english):
    run = recipes.train(
        "ef-ken", english, out="r", config=[QUICK["ef-ken"], "valence", {"folds": 1}]
    )
    groups = predictions(run).join(english.utterances["emotion"]).groupby("emotion")["true"].first()
    assert groups.to_dict() == {"anger": "negative", "neutral": "positive", "sadness": "negative"}


def test_cl_wdee_measures_the_language_in_its_embedding(english, german, encoder):
    config = [*quick("wdee", encoder)[1], "gradient-reversal", {"folds": 1}]
    run = recipes.train("wdee", [english, german], out="run", config=config)
    assert "ua_language_probe" in run.metrics["more"]
    tested = predictions(run).query("corpus == 'de'")
    again = recipes.predict(run, german).loc[tested.index]
    np.testing.assert_allclose(again["p_sad"], tested["p_sad"], atol=1e-5)


def test_wdees_context_is_a_matrix_on_eleven_stacked_frames():
    from corpuskit_recipes.wdee.networks import Extractor, reversed_gradient

    extractor = Extractor(6, recipes.config_of("wdee"), shared=False).eval()
    frames, conv = torch.randn(1, 20, 6), extractor.context
    stacked = conv.weight.mT.flatten(1) @ frames[0, 4:15].flatten() + conv.bias
    torch.testing.assert_close(extractor.trunk(frames)[0, 9], stacked.sigmoid())
    values = torch.tensor([2.0], requires_grad=True)
    (3 * (same := reversed_gradient(values, 0.5))).backward()
    assert (same.item(), values.grad.item()) == (2, -1.5)


def test_layer_pools_ridge_equals_scikit_learns(monkeypatch):
    from corpuskit_recipes.core.hardware import Hardware
    from corpuskit_recipes.core.recipe import Job
    from corpuskit_recipes.layer_pool import ridge
    from sklearn.linear_model import Ridge

    rng, rows = np.random.default_rng(0), np.arange(60)
    labels, speakers = rng.choice(3, 60, p=[0.5, 0.3, 0.2]), rows % 4
    views = (rng.normal(size=(2, 60, 1, 90)) + np.eye(90)[labels, None] * 3).astype(np.float32)
    table = pd.DataFrame({"corpus": "x", "id": rows, "speaker": speakers})
    job = Job("fold", table, labels, rows, rows[:0], 0, Hardware.of("cpu"), Path())
    monkeypatch.setattr(ridge, "_BAND", 32)
    model = ridge.fitted(views, 0.5, 3, job)
    scaled = model.scaled(torch.tensor(views).flatten(0, 2)).numpy()
    targets, weights = np.tile(np.eye(3)[labels] - 1 / 3, (2, 1)), 10 / np.bincount(labels)[labels]

    def reference(scales, kept):
        scales = scales / np.sqrt(np.square(scaled * scales).sum(1).mean())
        features, kept = np.c_[scaled * scales, np.ones(120)], np.tile(kept, 2)
        fit = Ridge(0.5, fit_intercept=False)
        fit.fit(features[kept], targets[kept], np.tile(weights, 2)[kept])
        return fit.predict(features[:60]), np.linalg.norm(fit.coef_[:, :-1], axis=0)

    problem, groups = ridge._Problem(model, views, rows, 0.5, job), [rows[i::4] for i in range(4)]
    problem.solved(torch.ones(90))
    apart = np.stack([reference(1, speakers != one)[0] for one in range(4)])[speakers, rows]
    np.testing.assert_allclose(problem.held_out(groups), apart, atol=1e-4)
    expected, _ = reference(reference(1, rows >= 0)[1], rows >= 0)
    got = model(torch.tensor(views[0])) / problem.sharpness(groups)
    np.testing.assert_allclose(got, expected, atol=1e-4)
    monkeypatch.setattr(ridge, "_MOST_VECTORS", 60)
    in_parts = ridge.fitted(views, 0.5, 3, job)(torch.tensor(views[0]))
    assert (in_parts.argmax(1).numpy() == labels).mean() > 0.9


@pytest.mark.parametrize("classes", [2, 4])
def test_the_svm_equals_scikit_learns_and_is_fitted_in_parts_when_large(classes, monkeypatch):
    from corpuskit_recipes.baselines import svm
    from corpuskit_recipes.core.recipe import Job

    rng, rows = np.random.default_rng(0), np.arange(600)
    labels = np.r_[0, rng.integers(classes > 2, classes, 599)]
    vectors = (rng.normal(size=(600, 8)) + 3 * np.eye(8)[labels]).astype(np.float32)
    job = Job("fold", pd.DataFrame(), labels, rows[:300], rows[300:400], 0, None, Path())
    (machine,) = svm.fitted_svm(vectors, [1], classes, job)["machines"]
    expected = machine.decision_function(vectors[400:])
    expected = expected if classes > 2 else np.c_[-expected, expected] / 2
    np.testing.assert_allclose(svm._margins([machine], vectors[400:], classes), expected, atol=1e-4)
    monkeypatch.setattr(svm, "_MOST_EXAMPLES", 100)
    parts = svm.fitted_svm(vectors, [1], classes, job)
    assert [one[-1].shape_fit_[0] for one in parts["machines"]] == pytest.approx([100] * 3, abs=3)
    said = svm.svm_probabilities(parts, vectors[400:], classes).argmax(1)
    assert (said == labels[400:]).mean() > 0.93


@pytest.mark.parametrize("classes", [2, 3])
def test_boosted_trees_say_the_same_once_their_text_is_rewritten(classes):
    import lightgbm
    from corpuskit_recipes.ef_ken import members, stored

    features = np.random.default_rng(0).random((60, 20))
    features[::7, 0] = np.nan
    sample = members.Sample(features, (features[:, 1] * classes).astype(int), np.ones(60))
    point = {"learning_rate": 0.5, "max_depth": 3, "max_features": 5, "n_estimators": 200}
    booster = members._boosted(point, sample, 0)
    text = booster.model_to_string()
    assert classes == 2 or "num_leaves=1\n" in text
    again = lightgbm.Booster(model_str=stored._rewritten(text, 20, classes))
    np.testing.assert_array_equal(again.predict(features), booster.predict(features))
