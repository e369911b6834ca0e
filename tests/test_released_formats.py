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
