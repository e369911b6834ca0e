"""Nothing in a run's folder can run code, or make us write or delete outside it."""

import json
import os
import pickle
import re
import shutil
import warnings
from pathlib import Path

import corpuskit_recipes as recipes
import numpy as np
import pandas as pd
import pytest
from quick import SVM, command, quick
from stored_runs import SOUNDS, stored_run

from corpuskit.errors import CorpuskitError, FileError

torch = pytest.importorskip("torch")
skops = pytest.importorskip("skops.io")

posix = pytest.mark.skipif(os.name != "posix", reason="makes links and pipes")
CODE = "import pathlib\npathlib.Path({!r}).touch()\nclass A: ...\n"


@pytest.fixture(autouse=True)
def outside(tmp_path):
    """A folder of the user's, which every test must leave as it is."""
    (folder := tmp_path / "outside").mkdir()
    (folder / "thesis.txt").write_text("mine")
    yield folder
    assert {one.name: one.read_text() for one in folder.iterdir()} == {"thesis.txt": "mine"}


def edit_json(path, changes):
    Path(path).write_text(json.dumps(json.loads(Path(path).read_text()) | changes))


def edit_config(run, old, new):
    text, count = re.subn(old, new, (run / "config.toml").read_text(), count=1, flags=re.M)
    (run / "config.toml").write_text(text)
    assert count


def edit_model(run, change):
    path = run / "model/model.skops"
    change(model := skops.load(path, trusted=skops.get_untrusted_types(file=path)))
    skops.dump(model, path)


def refused(run, message):
    with pytest.raises(CorpuskitError, match=message):
        recipes.predict(run, SOUNDS[0])


def test_a_run_from_another_scikit_learn_says_so_once(monkeypatch):
    run = stored_run("svm")
    expected = recipes.predict(run, SOUNDS[0])
    with monkeypatch.context() as earlier, warnings.catch_warnings(action="ignore"):
        earlier.setattr("sklearn.base.__version__", "0.9")
        edit_model(run, lambda _: None)
    with pytest.warns(UserWarning, match=r"from scikit-learn 0\.9, and this is 1") as said:
        pd.testing.assert_frame_equal(recipes.predict(run, SOUNDS[0]), expected)
    assert len(said) == 1


def test_estimators_may_hold_only_what_the_recipe_saves():
    from scipy.sparse import csc_matrix
    from sklearn.feature_extraction.text import CountVectorizer

    run = stored_run("svm")
    # skops itself trusts all but the first.
    for thing in (shutil.rmtree, np.exp, CountVectorizer(input="filename"), csc_matrix((2, 2))):
        skops.dump({"machine": thing}, run / "model/model.skops")
        refused(run, r"model\.skops: it is damaged, or not ours\. It names")


def test_estimators_are_not_unpacked_past_the_limit(monkeypatch):
    monkeypatch.setattr("corpuskit_recipes.core.estimators._MOST_BYTES", 10_000)
    refused(stored_run("svm"), "would unpack to")


@pytest.mark.parametrize("name", ["_intercept_", "_dual_coef_", "support_"])
def test_a_machines_sizes_do_not_reach_libsvm(name):
    expected = recipes.predict(run := stored_run("svm"), SOUNDS[0])
    edit_model(run, lambda model: setattr(model["machine"][-1], name, np.zeros(0)))
    pd.testing.assert_frame_equal(recipes.predict(run, SOUNDS[0]), expected)


def first_tree(model):
    return model["members"]["forest"].estimators_[0]


def in_boosting(old, new):
    def change(model):
        model["members"]["boosting"] = re.sub(old, new, model["members"]["boosting"], count=1)

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: np.put(first_tree(model).tree_.children_left, 0, 10**9), "forest is uns"),
        (lambda model: np.put(first_tree(model).tree_.children_right, 0, 0), "forest is unsound"),
        (lambda model: np.put(first_tree(model).tree_.feature, 0, -(10**9)), "forest is unsound"),
        (lambda model: model["members"].update(perceptron=first_tree(model)), "something else"),
        (in_boosting(r"left_child=1", "left_child=99999999"), "trees are unsound"),
        (in_boosting(r"left_child=1", "left_child=0"), "trees are unsound"),
        (in_boosting(r"right_child=-2", "right_child=-99999999"), "trees are unsound"),
        (in_boosting(r"split_feature=\d+", "split_feature=200"), "trees are unsound"),
        (in_boosting(r"decision_type=2", "decision_type=1"), "trees are unsound"),
        (in_boosting(r"threshold=", "threshold=1 "), "trees are unsound"),
        (in_boosting(r"Tree=0", ""), "do not fit its classes"),
    ],
)
def test_trees_cannot_point_outside_themselves(change, message):
    edit_model(run := stored_run("ef-ken"), change)
    refused(run, message)


def test_the_counts_in_lightgbms_text_are_not_believed():
    expected = recipes.predict(run := stored_run("ef-ken"), SOUNDS[0])
    for key in ("num_class", "num_tree_per_iteration", "tree_sizes", "num_leaves", "num_cat"):
        edit_model(run, in_boosting(rf"\n{key}=\d+", f"\n{key}=99999999"))
    pd.testing.assert_frame_equal(recipes.predict(run, SOUNDS[0]), expected)


def test_names_in_a_run_are_never_imported_or_opened(outside):
    run = stored_run("svm")
    (run / "own.py").write_text(CODE.format(str(outside / "ran")))
    edit_config(run, r"^features = .*", 'features = "run/own.py:A"')
    refused(run, "no feature set")
    edit_json(run / "run.json", {"recipe": "run.own"})
    refused(run, "no recipe")


def test_only_the_sizes_and_switches_of_an_encoders_config_are_read(outside):
    expected = recipes.predict(run := stored_run("layer-pool"), SOUNDS[0])
    (run / "model/encoder/own.py").write_text(CODE.format(str(outside / "ran")))
    code = {"auto_map": dict.fromkeys(["AutoConfig", "AutoModel", "AutoFeatureExtractor"], "own.A")}
    edit_json(
        run / "model/encoder/preprocessor_config.json", code | {"feature_extractor_type": "A"}
    )
    code |= {"transformers_weights": "own.py", "quantization_config": {"quant_method": "awq"}}
    edit_json(run / "model/encoder/config.json", code | {"_attn_implementation_internal": "./own"})
    edit_config(run, r"^encoder = .*", f"encoder = '{outside.as_posix()}'")
    pd.testing.assert_frame_equal(recipes.predict(run, SOUNDS[0]), expected)
    (run / "model/encoder/adapter_config.json").write_text("{}")
    refused(run, "has an adapter")


def test_pickled_weights_run_nothing(outside, english):
    class Touch:
        def __reduce__(self):
            return Path.touch, (outside / "ran",)

    folder = stored_run("layer-pool") / "model/encoder"
    (folder / "model.safetensors").rename(folder / "spare")
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Touch(), 2))
    refused("run", r"lacks model\.safetensors")
    with pytest.raises(CorpuskitError, match="Cannot load the encoder"):
        recipes.encode(english[:1], folder)


@pytest.mark.parametrize("key", ["num_hidden_layers", "intermediate_size"])
def test_an_encoder_is_not_built_larger_than_its_weights(key):
    edit_json(stored_run("layer-pool") / "model/encoder/config.json", {key: 10**8})
    refused("run", "far larger model than its weights")


def test_a_network_is_not_built_larger_than_its_weights():
    edit_config(run := stored_run("mmcl-pad"), "^width = 16", "width = 20000")
    with pytest.raises(FileError, match="do not fit") as caught:
        recipes.predict(run, SOUNDS[0])
    assert "far larger" in str(caught.value.__cause__)


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("run.json", {"classes": ["a", "a", "b"]}),
        ("run.json", {"classes": list(map(str, range(1000)))}),
        ("run.json", {"corpora": [{"name": 1}]}),
        ("metrics.json", {"ua": "high"}),
        ("metrics.json", {"interval": {"ua": [0]}}),
        ("metrics.json", {"more": {"x": "=1+1"}}),
    ],
)
def test_damaged_records_are_named(file, changes):
    edit_json(stored_run("svm") / file, changes)
    with pytest.raises(FileError, match=f"{file}: it is damaged at {next(iter(changes))}"):
        recipes.compare("run")


def test_a_model_that_does_not_fit_its_classes_is_named():
    edit_json(stored_run("svm") / "run.json", {"classes": ["a", "b"]})
    refused("run", "run: it may be damaged")


def test_names_stay_text_in_tables_and_the_terminal():
    run, odd = stored_run("svm"), "=1+1\x1b[2J"
    edit_json(run / "metrics.json", {"more": {odd: 0.5, "ua": 0.0, "run": 1.0, "test": 1.0}})
    edit_json(run / "run.json", {"classes": [odd, "../outside/b", "c"]})
    assert "\x1b" not in command("compare", run, "--out", "a.csv") + command(
        "predict", run, SOUNDS[0]
    )
    table = pd.read_csv("a.csv", index_col="run")
    assert table.columns[-1] == f"'{odd}" and table.at["run", "ua"] > 0.5


@posix
def test_a_pipe_is_not_read():
    (path := stored_run("cnn") / "model/weights.safetensors").unlink()
    os.mkfifo(path)
    refused("run", "not an ordinary file")


@pytest.fixture
def unfinished(svm):
    """Anyone can make the run that a published command on a public corpus would go on with."""
    shutil.copytree(svm.path, "run", ignore=shutil.ignore_patterns("metrics.json", ".lock"))
    return Path("run")


@posix
@pytest.mark.parametrize("link", ["work", "work/fold", ".lock"])
def test_going_on_follows_no_link(unfinished, english, outside, link):
    (unfinished / link).parent.mkdir(exist_ok=True)
    (unfinished / link).symlink_to(outside / "thesis.txt" if link == ".lock" else outside)
    with pytest.raises(FileError, match="it is a link"):
        recipes.train("baselines", english, out=unfinished, config=SVM)


@posix
@pytest.mark.parametrize("overwrite", [False, True])
def test_links_in_place_of_results_are_replaced(unfinished, english, outside, overwrite):
    shutil.rmtree(unfinished / "model")
    for name in ["model", "work"][: 1 + overwrite]:
        (unfinished / name).symlink_to(outside)
    for name in ("report.html", "predictions.csv", "config.toml", "split.csv"):
        (unfinished / name).unlink()
        (unfinished / name).symlink_to(outside / "thesis.txt")
    edit_json(unfinished / "run.json", {"left_out": {"by a stranger": 1}})
    run = recipes.train("baselines", english, out=unfinished, config=SVM, overwrite=overwrite)
    assert not any(one.is_symlink() for one in unfinished.iterdir())
    assert "stranger" not in run.report.read_text()


@posix
def test_a_set_of_runs_follows_no_link(english, outside):
    Path("all").mkdir()
    Path("all/audio-dnn").symlink_to(outside)
    with pytest.raises(FileError, match="audio-dnn: it is a link"):
        recipes.ablate("baselines", "audio", english, out="all", config=SVM, overwrite=True)


def test_a_folds_result_is_not_unpickled(unfinished, english):
    from corpuskit.files import digest

    (unfinished / "work").mkdir()
    np.savez(unfinished / f"work/{digest('fold 1')}.npz", notes=np.array([{}]))
    with pytest.raises(FileError, match="train that fold again"):
        recipes.train("baselines", english, out=unfinished, config=SVM)


def test_a_checkpoint_must_fit_its_network(english, monkeypatch):
    from corpuskit_recipes.core import loop, weights

    def damaging(path, tensors):
        weights.write_tensors(path, tensors | {"0/exp_avg": torch.zeros(1)})
        raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", -1e9)
    monkeypatch.setattr(loop, "write_tensors", damaging)
    with pytest.raises(KeyboardInterrupt):
        recipes.train("baselines", english, out="run", config=quick("dnn", None)[1])
    with pytest.raises(FileError, match="train that stage again"):
        recipes.train("baselines", english, out="run", config=quick("dnn", None)[1])
