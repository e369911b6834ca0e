import os
import shutil

import numpy as np
import pandas as pd
import pytest
import scipy.io
import soundfile
from synthetic import found, sweep, write_ag501, write_stem

import corpuskit
from corpuskit import CorpuskitError
from corpuskit.ingest import plan


def counts(result):
    return result.added, result.changed, result.unchanged


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_stored_samples_equal_the_sources_which_are_untouched(source):
    signals = sweep(7)
    write_stem(source, "ABFNE07", signals)
    soundfile.write(source / "wavfiles/ABFNE07.wav", signals.mic, 48_000, "PCM_24")
    before = files(source)
    for utt in corpuskit.ingest_folder(source).corpus:
        mic, _ = soundfile.read(source / f"wavfiles/{utt.id}.wav")
        device, _ = soundfile.read(source / f"glottalwave/{utt.id}.wav", dtype="int16")
        matrix = scipy.io.loadmat(source / f"matfiles/{utt.id}.mat")[utt.id]
        np.testing.assert_array_equal(utt.audio, mic)
        np.testing.assert_array_equal(utt.egg, device[:, 1] / 32768)
        np.testing.assert_array_equal(utt.channels("egg"), device)
        np.testing.assert_array_equal(utt.ema.position, matrix.reshape(-1, 7, 6)[..., :3])
    assert files(source) == before


def test_ingesting_again_changes_nothing(source, corpus):
    before = files(corpus.path)
    assert counts(corpuskit.ingest_folder(source)) == (0, 0, 3)
    assert files(corpus.path) == before


def test_a_moved_source_is_not_stored_twice(source, corpus):
    shards = files(corpus.path / "shards")
    assert counts(corpuskit.ingest_folder(source.rename(source.with_name("moved")))) == (0, 0, 3)
    assert files(corpus.path / "shards") == shards


def test_new_and_changed_files_and_the_earlier_snapshot(source, corpus):
    shards = files(corpus.path / "shards")
    write_stem(source, "ABFNE05", seed=5)
    retake = write_stem(source, "ABFNE01", seed=6)
    result = corpuskit.ingest_folder(source)
    assert counts(result) == (1, 1, 2)
    np.testing.assert_allclose(result.corpus["ABFNE01"].audio, retake.mic, atol=1e-4)
    assert shards.items() < files(corpus.path / "shards").items()
    assert len(corpus) == 3
    np.testing.assert_allclose(corpus["ABFNE01"].audio, sweep(0).mic, atol=1e-4)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no time of last change")
def test_a_change_that_keeps_size_and_date(source, corpus):
    path = source / "wavfiles/ABFNE01.wav"
    stat = path.stat()
    path.write_bytes(path.read_bytes()[:-2] + b"\x00\x10")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert corpuskit.ingest_folder(source).corpus["ABFNE01"].audio[-1] == 0.125


def test_bad_files_are_named_and_the_rest_is_ingested(source):
    whole = files(source)
    (source / "wavfiles/ABFIA02.wav").write_bytes(whole[source / "wavfiles/ABFIA02.wav"][:9000])
    (source / "matfiles/ABFNE01.mat").write_bytes(b"")
    (source / "wavfiles/XYFNE01.wav").write_text("<html>")
    result = corpuskit.ingest_folder(source)
    causes = result.leftovers.query("unreadable").set_index("source")["cause"]
    assert "cut short" in causes["wavfiles/ABFIA02.wav"]
    assert "empty" in causes["matfiles/ABFNE01.mat"]
    assert "web page" in causes["wavfiles/XYFNE01.wav"]
    assert result.corpus.usable("audio").utterances.index.tolist() == ["ABFNE01", "CDEMIS01"]
    assert len(corpuskit.ingest_folder(source).leftovers) == 3
    for path, contents in whole.items():
        path.write_bytes(contents)
    assert found(corpuskit.ingest_folder(source).corpus) == set()


def test_a_source_that_is_damaged_or_deleted_later_loses_nothing(source, corpus):
    (source / "wavfiles/ABFNE01.wav").write_bytes(b"")
    (source / "glottalwave/ABFIA02.wav").unlink()
    for path in source.glob("*/CDE*"):
        path.unlink()
    after = corpuskit.ingest_folder(source).corpus
    assert len(after.usable("audio", "egg", "ema")) == 3
    assert after["ABFNE01"].audio.equals(corpus["ABFNE01"].audio)
    assert found(after) == {("ABFNE01", "audio", "unreadable", "warning")}


def test_a_stream_that_arrives_later_from_another_folder(source, corpus, tmp_path):
    (tmp_path / "later").mkdir()
    shutil.move(source / "glottalwave", tmp_path / "later")
    assert len(corpuskit.ingest_folder(source, name="parts").corpus.usable("egg")) == 0
    after = corpuskit.ingest_folder(tmp_path / "later", name="parts").corpus
    assert found(after) == set()
    assert after["ABFNE01"].egg.equals(corpus["ABFNE01"].egg)


def test_another_sitting_in_a_folder_of_the_same_name(tmp_path):
    write_ag501(tmp_path / "anna/day1", 1, sweep(1))
    write_ag501(tmp_path / "bob/day1", 1, sweep(2))
    corpuskit.ingest_folder(tmp_path / "anna/day1")
    with pytest.raises(CorpuskitError, match="rename its folder"):
        corpuskit.ingest_folder(tmp_path / "bob/day1")
    shutil.copytree(tmp_path / "anna", tmp_path / "copy")
    assert counts(corpuskit.ingest_folder(tmp_path / "copy/day1")) == (0, 0, 1)
    assert counts(corpuskit.ingest_folder(tmp_path / "bob/day1", replace=True)) == (0, 1, 0)


def test_worker_processes_and_many_commits_give_the_same_corpus(demo, demo_source, monkeypatch):
    monkeypatch.setattr(plan, "_SHARD_TAKES", 5)
    monkeypatch.setattr("corpuskit.ingest.run._COMMIT_EVERY_S", 0)
    other = corpuskit.ingest_folder(demo_source[0], workers=2).corpus
    assert len(list((other.path / "shards").iterdir())) == 8
    pd.testing.assert_frame_equal(other.utterances, demo.utterances)
    pd.testing.assert_frame_equal(other.findings, demo.findings)
    assert all(utt.egg.equals(demo[utt.id].egg) for utt in other)


def test_nothing_readable_makes_no_corpus(tmp_path):
    (tmp_path / "s/wavfiles").mkdir(parents=True)
    (tmp_path / "s/wavfiles/ABFNE01.wav").touch()
    with pytest.raises(CorpuskitError, match=r"ABFNE01\.wav: the file is empty"):
        corpuskit.ingest_folder(tmp_path / "s")
    assert corpuskit.corpora() == []
    write_stem(tmp_path / "s", "ABFNE01")
    assert corpuskit.ingest_folder(tmp_path / "s").added == 1


def test_where_a_corpus_may_go(source, demo_source, corpus):
    with pytest.raises(CorpuskitError, match="holds other files"):
        corpuskit.ingest_folder(source, out=source)
    with pytest.raises(CorpuskitError, match="cannot be a corpus's name"):
        corpuskit.ingest_folder(source, name="../up")
    with pytest.raises(CorpuskitError, match="synthetic and real"):
        corpuskit.ingest_folder(demo_source[0], name="stem-e2va")
    corpuskit.ingest_folder(source, out=source / "语料 库")
    assert corpuskit.ingest_folder(source, out=source / "语料 库").leftovers.empty


OWN = '[ema]\nsensors = { tip = 7 }\n[files]\naudio = "wav/{id}"\nema = "pos/{id}"\n'


@pytest.mark.parametrize("target", [{"name": "mine"}, {}])
def test_a_forgotten_layout_option_changes_nothing(tmp_path, target):
    write_ag501(tmp_path / "s", 1)
    (tmp_path / "ag501.toml").write_text(OWN)
    corpuskit.ingest_folder(tmp_path / "s", layout="ag501.toml", **target)
    assert counts(corpuskit.ingest_folder(tmp_path / "s", **target)) == (0, 0, 1)
    write_ag501(tmp_path / "next", 2)
    after = corpuskit.ingest_folder(tmp_path / "next", **target).corpus
    assert after["0002"].ema.sensor.values.tolist() == ["tip"]


def test_a_lost_sheet_stops_the_ingest(tmp_path):
    write_ag501(tmp_path / "s", 1)
    (sheet := tmp_path / "s/metadata.csv").write_text("sweep,emotion\n1,anger\n")
    corpuskit.ingest_folder(tmp_path / "s")
    sheet.unlink()
    with pytest.raises(CorpuskitError, match=r"metadata\.csv gave this corpus its labels"):
        corpuskit.ingest_folder(tmp_path / "s")
    assert corpuskit.load("ag501")[0].labels["emotion"] == "anger"
    assert counts(corpuskit.ingest_folder(tmp_path / "s", replace=True)) == (0, 1, 0)


def test_renamed_files_keep_their_labels_and_leave_no_twin(source, corpus):
    corpus.add_labels(pd.DataFrame({"clarity": [4]}, ["ABFIA02"]))
    corpus.override("ABFIA02", "ema", "exclude", reason="wire")
    for path in list(source.glob("*/ABFIA02.*")):
        path.rename(path.with_stem("ABFMA02"))
    result = corpuskit.ingest_folder(source)
    assert (counts(result), result.renamed) == ((0, 0, 2), 1)
    assert result.corpus.utterances.index.tolist() == ["ABFMA02", "ABFNE01", "CDEMIS01"]
    assert result.corpus["ABFMA02"].labels[["emotion", "clarity"]].tolist() == ["indifference", 4]
    assert found(result.corpus) == {("ABFMA02", "ema", "override", "error")}


def test_ingesting_the_folder_above_renames(tmp_path):
    write_ag501(tmp_path / "lab/anna/day1", 1)
    write_ag501(tmp_path / "lab/bob/day1", 2)
    corpuskit.ingest_folder(tmp_path / "lab/anna/day1")
    with pytest.raises(CorpuskitError, match="rename its folder"):
        corpuskit.ingest_folder(tmp_path / "lab/bob/day1")
    after = corpuskit.ingest_folder(tmp_path / "lab").corpus
    assert after.utterances.index.tolist() == ["anna_day1_0001", "bob_day1_0002"]


def test_a_copy_from_another_folder_removes_nothing(source, corpus, tmp_path):
    shutil.rmtree(source)
    write_stem(tmp_path / "other", "XYFNE01", seed=0)
    assert len(corpuskit.ingest_folder(tmp_path / "other").corpus) == 4


@pytest.mark.parametrize("grown", [False, True])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_bytes(b"x")])
def test_repair(source, corpus, harm, grown):
    right = corpus.override("ABFNE01", "egg", "exclude", reason="kept")["ABFNE01"].egg
    harm(next(corpus.path.glob("shards/*")))
    if grown:
        write_stem(source, "ABFNE05", seed=5)
    assert "--repair" in corpuskit.verify(corpus.path).problems[0]
    after = corpuskit.ingest_folder(source, repair=True).corpus
    assert corpuskit.verify(corpus.path).ok
    assert after["ABFNE01"].egg.equals(right)
    assert (len(after.overrides), len(list(corpus.path.glob("shards/*")))) == (1, 1)
