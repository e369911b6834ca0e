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
