import os
from pathlib import Path

import matplotlib
import pytest
from synthetic import write_stem

import corpuskit
from corpuskit.demo.recording import write_recording

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSKIT_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("CORPUSKIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def data():
    """Real recordings, which are not part of the repository."""
    folder = os.environ.get("CORPUSKIT_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("CORPUSKIT_TEST_DATA names no folder")
    return Path(folder)


@pytest.fixture(scope="session")
def demo_source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "recordings"
    return folder, write_recording(folder)


@pytest.fixture(scope="session")
def demo(demo_source):
    """The demo corpus. Tests must not change it."""
    folder, _ = demo_source
    return corpuskit.ingest_folder(folder, out=folder.with_name("corpus")).corpus


@pytest.fixture
def source(tmp_path):
    """Three healthy synthetic utterances in STEM-E2VA's layout."""
    for seed, id in enumerate(["ABFNE01", "ABFIA02", "CDEMIS01"]):
        write_stem(tmp_path / "source", id, seed=seed)
    return tmp_path / "source"


@pytest.fixture
def corpus(source):
    return corpuskit.ingest_folder(source).corpus
