"""What every recipe shares, on a synthetic corpus whose emotions differ in pitch."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from tiny import FAMILIES, PITCHES, tiny_corpus, tiny_encoder, tiny_model, voice
from typer.testing import CliRunner

import corpuskit
from corpuskit.cli import add_outer_commands, app
from corpuskit.errors import CorpuskitError, FileError, UsageError

torch = pytest.importorskip("torch")
pytest.importorskip("transformers")

SVM = {"features": "ef-ken"}
QUICK = {
    "layer-pool": {"views": ["lower"]},
    "ef-ken": {
        "forest": {"n_estimators": [10]},
        "boosting": {"n_estimators": [5, 10], "learning_rate": [0.3]},
        "perceptron": {"hidden_layer_sizes": [16], "alpha": [0.01]},
        "logistic": {"C": [1, 10]},
    },
    "wdee": {
        "crop_s": 0.3,
        "hidden": 16,
        "width": 8,
        "dropout": 0.0,
        "extractor": {"epochs": 15, "learning_rate": 0.01},
        "classifier": {"epochs": 8, "learning_rate": 0.001},
    },
    "baselines": SVM,
}
CASES = {name: (name, {}) for name in QUICK} | {
    "lstm": ("wdee", {"input": "lld", "embed": False, "network": "lstm"}),
    "dnn": ("baselines", {"model": "dnn", "network": {"epochs": 10}}),
    "cnn": ("baselines", {"model": "cnn", "features": "log-mel", "crop_frames": 40}),
}


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    return tmp_path_factory.mktemp("recipes")


@pytest.fixture(autouse=True)
def one_cache_and_core(own_folders, shelf, monkeypatch):
    monkeypatch.setenv("CORPUSKIT_CACHE", str(shelf / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    torch.set_num_threads(1)


@pytest.fixture(scope="module")
def english(shelf):
    return tiny_corpus(shelf / "english", speakers=5, takes=4)


@pytest.fixture(scope="module")
def german(shelf):
    return tiny_corpus(shelf / "german", language="de", emotions=["anger", "sadness"], seed=1)


@pytest.fixture(scope="module")
def encoder(shelf):
    return tiny_encoder(shelf / "encoder", "whisper")


@pytest.fixture(scope="module")
def svm(shelf, english):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSKIT_CACHE", str(shelf / "cache"))
        return recipes.train("baselines", english, out=shelf / "svm", config=SVM)


def quick(case, encoder):
    recipe, changes = CASES[case]
    named = {"encoder": encoder} if recipe in ("layer-pool", "wdee") else {}
    return recipe, [QUICK[recipe], changes, named]


def predictions(run):
    return pd.read_csv(run.path / "predictions.csv", index_col="id")


def command(*words):
    add_outer_commands()
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False).stdout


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


def test_a_test_corpus_is_only_scored(english, german):
    run = recipes.train("baselines", english, test=german, out="run", config=SVM)
    parts = pd.read_csv("run/split.csv").groupby("corpus")["part"].agg(set)
    assert parts.to_dict() == {"de": {"test"}, "en": {"train", "validation"}}
    assert (run.metrics["n"], run.metrics["ua"]) == (len(german), 1)
    with pytest.raises(UsageError, match="same recordings"):
        recipes.train("baselines", english, test=english[:9], out="other", config=SVM)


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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epochs = 3", "no setting epochs. Did you mean extractor.epochs, classifier.epochs"),
        ("width = 999", "width cannot be 999"),
        ("[classifier]\nlearning_rate = nan", "classifier.learning_rate cannot be nan"),
        ("layer = ", "not valid TOML"),
    ],
)
def test_a_wrong_config_is_named(text, message):
    Path("mine.toml").write_text(text)
    with pytest.raises(CorpuskitError, match=f"mine.toml: .*{message}"):
        recipes.config_of("wdee", "mine.toml")


def test_configs_lie_over_the_papers_values():
    Path("mine.toml").write_text("[classifier]\r\nepochs = 3\r\n", encoding="utf-16")
    config = recipes.config_of("wdee", ["no-context", "mine.toml"])
    assert (config.context, config.classifier.epochs) == (0, 3)
    assert (config.classifier.learning_rate, config.encoder) == (1e-4, "microsoft/wavlm-base-plus")


@pytest.mark.parametrize("recipe", QUICK)
def test_every_named_config_is_valid(recipe):
    from corpuskit_recipes.runs.configs import catalogue

    named, sets = catalogue(recipe).values()
    assert all(recipes.config_of(recipe, name) for name in named)
    assert {name for names in sets.values() for name in names} <= set(named)


def test_a_set_of_configs_is_tabulated(english, svm):
    said = command("ablate", "ef-ken", "ablations", english.path, "--out", "all", "--folds", "1",
                   *(f"--set={name}.{key}={values}" for name, grid in QUICK["ef-ken"].items()
                     for key, values in grid.items()))  # fmt: skip
    table = pd.read_csv("all/ablations.csv", index_col="run")
    assert table["test"].to_dict() == {"paper": "A", "unbalanced": "A", "valence": "B"}
    assert (
        table.at["valence", "ua"] == json.loads(Path("all/valence/metrics.json").read_text())["ua"]
    )
    assert "same letter" in said
    assert list(recipes.compare(["all", svm]).index) == [*table.index, "svm"]


def test_predict_takes_any_rate_stereo_and_long_files(english, encoder):
    recipe, config = quick("layer-pool", encoder)
    run = recipes.train(recipe, english, out="run", config=[*config, {"folds": 1}])
    sound = voice("sadness", 1)
    Path("in").mkdir()
    soundfile.write("in/plain.wav", sound, 16_000, "FLOAT")
    soundfile.write("in/quiet.wav", sound / 30, 16_000, "FLOAT")
    soundfile.write("in/44k.flac", soxr.resample(sound, 16_000, 44_100), 44_100)
    soundfile.write("in/right.wav", np.c_[0 * sound, sound], 16_000, "FLOAT")
    soundfile.write("in/opposed.wav", np.c_[sound, -sound], 16_000, "FLOAT")
    soundfile.write("in/long.wav", np.r_[np.zeros(80 * 16_000), np.tile(sound, 100)], 16_000)
    soundfile.write("in/silent.wav", 0 * sound, 16_000)
    soundfile.write("in/click.wav", sound[:160], 16_000)
    Path("in/broken.wav").write_text("not sound")
    with pytest.warns(UserWarning) as caught:
        table = recipes.predict(run, "in", out="out.csv")
    assert [Path(str(one.message).split(": ")[0]).stem for one in caught] == [
        *("broken", "click", "silent")
    ]
    assert table.loc[["broken", "click", "silent"]].isna().all(axis=None)
    assert table["emotion"].dropna().tolist() == ["sadness"] * 6
    for same in ("quiet", "right", "opposed"):
        assert table.at[same, "p_anger"] == pytest.approx(table.at["plain", "p_anger"], abs=1e-4)
    assert pd.read_csv("out.csv")["id"].tolist() == table.index.tolist()
    with pytest.raises(UsageError, match=r"broken\.wav"):
        recipes.predict(run, "in/broken.wav")


def test_predict_in_a_new_process(svm, english):
    words = [sys.executable, "-m", "corpuskit", "predict", svm.path, english.path.parent / "wav"]
    subprocess.run([*words, "--out", "out.csv"], check=True)
    here = recipes.predict(svm, english)
    pd.testing.assert_frame_equal(pd.read_csv("out.csv", index_col="id"), here, atol=1e-9)


def test_files_with_one_name_are_told_apart(svm):
    for emotion in PITCHES:
        Path(emotion).mkdir()
        soundfile.write(f"{emotion}/01.wav", voice(emotion, 5), 16_000)
    table = recipes.predict(svm, ".")
    assert table["emotion"].to_dict() == {f"{name}/01.wav": name for name in PITCHES}


def test_a_model_that_names_code_is_refused(svm, english):
    import skops.io

    shutil.copytree(svm.path, "run")
    skops.io.dump({"machine": shutil.rmtree}, "run/model/model.skops")
    with pytest.raises(FileError, match=r"model\.skops"):
        recipes.predict("run", english)


def test_labels_stay_text_in_the_report_and_tables(english, tmp_path):
    own = corpuskit.load(shutil.copytree(english.path, tmp_path / "copy"))
    names = own.utterances["emotion"].map({"anger": "<script>", "neutral": "=1+1", "sadness": "$a"})
    own = own.add_labels(names.rename("odd").reset_index())
    run = recipes.train("baselines", own, out="run", config=SVM | {"label": "odd", "folds": 1})
    assert "<script>" not in run.report.read_text() and "&lt;script&gt;" in run.report.read_text()
    assert set(predictions(run)["true"]) == {"<script>", "'=1+1", "$a"}


@pytest.mark.parametrize("family", FAMILIES)
def test_encoder_outputs_equal_transformers(family, english):
    import transformers

    model, some = tiny_model(family), english[:3]
    model.save_pretrained("model")
    got = recipes.encode(some, "model", precision="float32")
    for utterance in some:
        sound = utterance.audio.values
        if family == "whisper":
            # transformers takes only as many frames as the model has positions.
            inner, frames = model.model.encoder, len(sound) // 320
            every = tiny_model(family).model.encoder.embed_positions.weight
            positions = torch.nn.Embedding.from_pretrained(every[:frames])
            inner.embed_positions, inner.config.max_source_positions = positions, frames
            read = transformers.WhisperFeatureExtractor()
            given = read(sound, sampling_rate=16_000, padding=False, return_tensors="pt")
        else:
            inner, read = model.base_model, transformers.Wav2Vec2FeatureExtractor()
            given = read(sound, sampling_rate=16_000, return_tensors="pt")
        with torch.no_grad():
            output = inner(**given, output_hidden_states=True)
        expected = torch.stack([*output.hidden_states[:-1], output.last_hidden_state], 2)[0]
        np.testing.assert_allclose(got[utterance.id], expected, atol=2e-4)
    id = some[1].id
    alone = recipes.encode(some[[id]], "model", layers=[2, 0], precision="float32")[id]
    np.testing.assert_array_equal(alone, got[id][:, [2, 0]])
    mixed = recipes.encode(some[[id]], "model", precision="bfloat16")[id]
    assert 0 < np.linalg.norm(mixed - got[id]) < 0.03 * np.linalg.norm(got[id])


def test_encoder_outputs_are_cached_by_weights_and_not_by_name(german, monkeypatch):
    from corpuskit_recipes.encoders.encoder import Encoder

    model = tiny_model("hubert")
    model.save_pretrained("model")
    first = recipes.encode(german[:2], "model", stride=4)
    model.hubert.feature_projection.projection.bias.data += torch.randn(32)
    del model.hubert.masked_spec_embed  # As in published checkpoints.
    model.save_pretrained("model")
    second = recipes.encode(german[:2], "model", stride=4)
    assert not any(np.allclose(first[id], second[id]) for id in first)
    monkeypatch.delattr(Encoder, "pieces")
    again = recipes.encode(german[:2], shutil.copytree("model", "copy"), stride=4)
    assert all(np.array_equal(again[id], second[id]) for id in first)


def test_an_encoder_that_cannot_be_had_is_an_error_and_leaves_nothing(english, encoder):
    from safetensors.torch import load_file, save_file

    with pytest.raises(UsageError, match="Cannot load the encoder"):
        recipes.train("wdee", english, out="run", config={"encoder": str(Path.cwd() / "a/none")})
    weights = load_file(Path(shutil.copytree(encoder, "part")) / "model.safetensors")
    del weights["model.encoder.layers.0.fc1.weight"]
    save_file(weights, "part/model.safetensors")
    with pytest.raises(UsageError, match=r"lacks weights: layers\.0\.fc1\.weight"):
        recipes.train("wdee", english, out="run", config={"encoder": "part"})
    with pytest.raises(UsageError, match="has layers 0 to 3, and no layer 9"):
        recipes.train("wdee", english, out="run", config={"encoder": encoder, "layer": 9})
    assert not Path("run").exists()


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


@pytest.mark.parametrize("recipe", ["layer-pool", "ef-ken"])
def test_a_stored_run_still_says_what_it_said(recipe):
    """Runs of format version 1. This also fails if the features that they learnt from change."""
    stored = Path(__file__).parent / "stored/runs-1"
    got = recipes.predict(stored / recipe, sorted(stored.glob("*.flac")))
    expected = pd.read_csv(stored / f"{recipe}.csv", index_col="id")
    assert got["emotion"].to_dict() == expected["emotion"].to_dict()
    np.testing.assert_allclose(
        np.log(got.iloc[:, 1:]), np.log(expected.iloc[:, 1:]), rtol=0.03, atol=0.01
    )


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("family", ["wavlm", "whisper"])
def test_packed_weights_change_no_output(family):
    """In float32, which every processor can run."""
    from corpuskit_recipes.core.hardware import Hardware
    from corpuskit_recipes.encoders.encoder import Encoder
    from corpuskit_recipes.encoders.tuning import _pack_linears

    encoder = Encoder(tiny_encoder("model", family), Hardware.of("cpu", "float32"))
    (expected,) = encoder.pieces(voice("anger", 0))
    _pack_linears(encoder._runner)
    assert not any(isinstance(one, torch.nn.Linear) for one in encoder._runner.modules())
    torch.testing.assert_close(*encoder.pieces(voice("anger", 0)), expected, atol=1e-4, rtol=0)
