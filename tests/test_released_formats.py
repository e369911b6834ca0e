"""Corpora as released versions stored them, from synthetic signals. Never write these again."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from crafted import manifest_of, stored_corpus, table_of
from remains import held, runs, seen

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
    stored_corpus(tmp_path / "old")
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


def test_every_sample_and_cell_of_version_1_is_read(tmp_path):
    """Against HDF5's and Arrow's own reading of the files."""
    corpus = corpuskit.load(folder := stored_corpus(tmp_path / "old"))
    for name in manifest_of(folder)["tables"]:
        right, table = table_of(folder, name), corpus.catalog.table(name)
        cells = table[right.column_names].astype(object)
        assert cells.where(cells.notna(), None).to_dict("list") == right.to_pydict()
    utt, (path,) = corpus["a"], folder.glob("shards/*")
    with xr.open_dataset(path, engine="h5netcdf") as shard:
        arrays = {str(k).partition("_")[0]: v.values for k, v in shard.items() if v.ndim > 1}
    for stream in ("audio", "egg"):
        np.testing.assert_array_equal(utt.channels(stream), arrays.pop(stream))
    channels = [channel - 1 for channel in corpus.sittings.at["S1", "sensors"].values()]
    np.testing.assert_array_equal(utt.raw_ema.position, arrays.pop("ema")[:, channels, :3])
    assert not arrays


def test_version_1_is_reclaimed_and_its_speaker_removed(tmp_path):
    corpus = corpuskit.load(folder := stored_corpus(tmp_path / "old"))
    before, traces = seen(corpus), [*runs(corpus["a"].channels("audio").values), "S1"]
    assert [(one.what, one.count) for one in corpuskit.reclaim(folder).freed] == [("old tables", 1)]
    assert seen(corpuskit.load(folder)) == before and held(traces, folder) == 1
    corpuskit.remove_speaker(folder, "S1")
    assert held(traces, folder) == 0 and corpuskit.verify(folder).ok
    assert manifest_of(folder)["version"] == 1
    left = {name for name in manifest_of(folder)["tables"] if len(table_of(folder, name))}
    assert left == {"withdrawals"}
