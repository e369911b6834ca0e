"""Corpora as released versions stored them, from synthetic signals. Never write these again."""

import shutil
from pathlib import Path

import pytest

import corpuskit


def test_version_1_opens_whole_and_takes_changes(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("stored") / "version-1", tmp_path / "old")
    assert corpuskit.verify(folder).ok
    corpus = corpuskit.load(folder)
    utt = corpus["a"]
    assert (utt.audio[100], utt.egg[200]) == (1234 / 32768, -4321 / 32768)
    assert utt.ema.position.sel(sensor="lower_lip")[10].values.tolist() == [58, 0, -58.5]
    assert utt.alignment.offset == pytest.approx(0.05, abs=2e-5)
    assert (utt.video.frame_rate, utt.video.width) == (25, 160)
    assert utt.labels[["speaker", "category", "clarity", "age"]].tolist() == [
        "S1",
        "angry",
        4.5,
        24,
    ]
    assert corpus.status.loc["a"].tolist() == ["excluded", "usable", "usable", "usable"]
    cleared = corpus.override("a", "audio", "clear", reason="test")
    assert next(cleared.batches(["audio", "egg", "ema"]))["id"] == ["a"]


def test_version_1_with_ratings_tiers_a_split_and_a_preparation(tmp_path):
    """Its folder holds only the files that it does not share with the other."""
    for name in ("version-1", "version-1-annotated"):
        shutil.copytree(
            Path(__file__).with_name("stored") / name, tmp_path / "old", dirs_exist_ok=True
        )
    assert corpuskit.verify("old").ok
    corpus = corpuskit.load("old")
    utt = corpus["a"]
    assert corpus.ratings[["rater", "pleasure", "category"]].to_numpy().tolist() == [
        ["x", 2, "sad"],
        ["y", 3, "sad"],
    ]
    assert (utt.labels["pleasure"], utt.labels["perceived"]) == (2.5, "sad")
    assert utt.findings.set_index("check").at["expressiveness", "value"] == 1.5
    assert corpus.segments("phone", "ʃ")[0].span == (0.1, 0.2)
    assert corpus.splits["mine"][0].test[0].id == "a"
    highest = utt.ema.position.sel(sensor="lower_lip").values[:, 2].max()
    assert utt.palate.values[:, 2].max() == pytest.approx(highest, abs=1e-3)
