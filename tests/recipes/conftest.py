"""Synthetic corpora whose emotions differ in pitch, a tiny encoder, and one finished run."""

import corpuskit_recipes as recipes
import pytest
from quick import SVM
from tiny import tiny_corpus, tiny_encoder


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    pytest.importorskip("transformers")
    return tmp_path_factory.mktemp("recipes")


@pytest.fixture(autouse=True)
def one_cache_and_core(own_folders, shelf, monkeypatch):
    monkeypatch.setenv("CORPUSKIT_CACHE", str(shelf / "cache"))
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    pytest.importorskip("torch").set_num_threads(1)


@pytest.fixture
def no_page(monkeypatch):
    """Drawing a run's report takes longer than training it."""
    monkeypatch.setattr("corpuskit_recipes.runs.training.write_report", lambda *_: None)


@pytest.fixture(scope="session")
def english(shelf):
    return tiny_corpus(shelf / "english", speakers=5, takes=4)


@pytest.fixture(scope="session")
def german(shelf):
    return tiny_corpus(shelf / "german", language="de", emotions=["anger", "sadness"], seed=1)


@pytest.fixture(scope="session")
def encoder(shelf):
    return tiny_encoder(shelf / "encoder", "whisper")


@pytest.fixture(scope="session")
def svm(shelf, english):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CORPUSKIT_CACHE", str(shelf / "cache"))
        return recipes.train("baselines", english, out=shelf / "svm", config=SVM)
