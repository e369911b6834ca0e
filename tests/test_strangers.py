"""Corpora and studies from someone who means harm, or whose tools do."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from corpuskit_annotation import rate, study_answers
from crafted import manifest_of, set_column, set_manifest, set_table, stored_corpus, table_of
from remains import files

import corpuskit
from corpuskit.errors import StoreError
from corpuskit.export.run import FORMATS

posix = pytest.mark.skipif(os.name == "nt", reason="needs links")


@pytest.fixture
def folder(tmp_path):
    return stored_corpus(tmp_path / "theirs")


@pytest.fixture
def precious(tmp_path):
    """A folder of the user's, with files named as a corpus's are."""
    (path := tmp_path / "precious").mkdir()
    for name in ("thesis", f"{'0' * 32}.h5", f"{'0' * 32}.parquet"):
        (path / name).write_text("mine")
    before = files(path)
    yield path
    assert files(path) == before


def use(folder):
    corpus = corpuskit.load(folder)
    utt = corpus[0]
    return corpus.utterances, corpus.findings, utt.audio, utt.egg, utt.ema, utt.video


def test_names_lead_into_no_other_folder(folder, tmp_path):
    """Every id, speaker, sitting, label, tier, split and sensor is called by a way out."""
    evil, deep = "../../evil", tmp_path / "out/a/b"
    named = ["id", "utterance", "key", "speaker", "sitting", "emotion", "tier", "label", "name"]
    for name in manifest_of(folder)["tables"]:
        for column in set(named) & set(table_of(folder, name).column_names):
            set_column(folder, name, column, evil)
    set_column(folder, "overrides", "action", "keep")
    set_column(folder, "sittings", "sensors", json.dumps({evil: 1, str(tmp_path / "evil"): 2}))
    set_column(folder, "videos", "path", str(tmp_path / "evil.mp4"))
    set_table(folder, f"label:{evil}", table_of(folder, "label:clarity"))
    before, corpus = files(folder), corpuskit.load(folder)
    for format in FORMATS:
        done = corpuskit.export_corpus(corpus, deep / format, format=format)
        assert done.files == len(files(deep / format)) > 0
    corpuskit.write_report(corpus, deep / "report.html", plots=0)
    assert next(corpus.batches(["audio", "ema"]))["id"] == [evil]
    assert len(corpuskit.features(corpus, "log-mel")) == 1
    assert set(corpuskit.kinematics(corpus)["id"]) == {evil}
    assert files(folder) == before
    assert corpuskit.remove_speaker(corpus, evil).rows["utterances"] == 1
    elsewhere = {path for path in tmp_path.rglob("*") if deep not in (path, *path.parents)}
    assert not [path for path in elsewhere if "evil" in path.name]


@pytest.mark.parametrize(
    ("name", "column", "value", "cause"),
    [
        ("utterances", "id", ..., "id is missing"),
        ("utterances", "id", 7, "id holds int64"),
        ("utterances", "speaker", ["a"], "speaker holds list"),
        ("utterances", "duration", 1e12, "the duration"),
        ("utterances", "duration", 5e5, "audio does not fit"),
        ("utterances", "sitting", "other", "no sitting"),
        ("streams", "stream", "../x", "the stream '../x'"),
        ("streams", "stream", "egg", "egg twice"),
        ("streams", "start", -1, "the start -1"),
        ("streams", "stop", 10**11, "does not fit"),
        ("streams", "channel", 9, "does not fit"),
        ("streams", "recording", "x", "in no recording"),
        ("recordings", "shard", "../../x", "not a hash"),
        ("recordings", "dtype", "O", "not a type of sample"),
        ("recordings", "frames", 10**11, "does not fit"),
        ("recordings", "rate", 0.0, "the rate 0"),
        ("recordings", "rate", float("nan"), "the rate nan"),
        ("recordings", "header", "[1]", "the header"),
        ("sittings", "sensors", "{", "cannot be decoded"),
        ("sittings", "sensors", '{"lip": -1}', "the sensors"),
        ("preparations", "settings", '{"rotation": [[1]]}', "preparation"),
        ("preparations", "settings", '{"lowpass_hz": "x"}', "preparation"),
        ("label:clarity", "key", None, "key is missing, or has gaps"),
    ],
)
def test_wrong_contents_get_our_own_error(folder, name, column, value, cause):
    set_column(folder, name, column, value)
    with pytest.raises(StoreError, match=cause):
        use(folder)


@pytest.mark.parametrize(
    "fields",
    [
        {"id": "../../x"},
        {"id": "*"},
        {"utterances": 2},
        {"utterances": 10**15},
        {"utterances": "1"},
        {"tables": ["utterances"]},
        {"shards": {"0" * 32: None}},
        {"unfinished": [1]},
        {"version": "1"},
    ],
)
def test_a_wrong_manifest(folder, fields):
    set_manifest(folder, **fields)
    with pytest.raises(StoreError, match=r"is damaged|miscounts"):
        use(folder)


def test_parquet_that_we_did_not_write(folder):
    table = table_of(folder, "utterances")
    pickled = {"ARROW:extension:name": "arrow.py_extension_type", "ARROW:extension:metadata": "x"}
    typed = table.cast(table.schema.set(0, table.field(0).with_metadata(pickled)))
    many = pa.table({f"c{i}": pa.nulls(3_100_000) for i in range(100)})
    for crafted, options, cause in (
        (b"PAR1 and so on", {}, "cannot be decoded"),
        (typed, {"store_schema": True}, "has metadata|cannot be decoded"),
        (table.to_pandas().to_parquet(), {}, "has metadata"),
        (pa.concat_tables([table, table]), {}, "not in the order"),
        (many, {}, "over 300,000,000 values"),
    ):
        set_table(folder, "utterances", crafted, **options)
        with pytest.raises(StoreError, match=cause):
            use(folder)
        assert "utterances table" in corpuskit.verify(folder).problems[0]


def test_no_table_is_stored_that_could_not_be_read(folder):
    labels = {"x": pd.Series([1, 2], ["a", "a"])}
    ratings = pd.DataFrame([{"utterance": "a", "rater": "r", "dimension": "x", "value": 1}])
    with pytest.raises(StoreError, match="two rows have one key"):
        corpuskit.load(folder).add_ratings(ratings, labels=labels)
    assert "x" not in use(folder)[0]


def test_another_corpus_with_the_same_id_and_hashes_cannot_fill_our_cache(folder, tmp_path):
    ours = corpuskit.load(stored_corpus(tmp_path / "ours"))
    right = ours[0].egg.values
    (shard,) = folder.glob("shards/*")
    shard.write_bytes(bytes(shard.stat().st_size))
    assert not corpuskit.load(folder).signals("egg")["a"].any()
    assert ours.signals("egg")["a"].std() == pytest.approx(right.std(), rel=0.2)


@posix
@pytest.mark.parametrize("name", [".lock", ".incoming", "shards", "tables", "hard"])
def test_links_are_refused(folder, precious, name):
    if name == "hard":
        (folder / ".lock").hardlink_to(precious / "thesis")
    else:
        shutil.rmtree(folder / name, ignore_errors=True)
        (folder / name).symlink_to(precious / "thesis" if name == ".lock" else precious)
    for change in (corpuskit.reclaim, lambda folder: corpuskit.remove_speaker(folder, "S1")):
        with pytest.raises(StoreError, match="is a link"):
            change(folder)


@posix
def test_deleting_follows_no_link_and_no_stored_path(folder, precious):
    (folder / ".incoming").mkdir()
    (folder / ".incoming/x").symlink_to(precious)
    for kind, path in (("shards", "1" * 32 + ".h5"), ("tables", "1" * 32 + ".parquet")):
        (folder / kind / path).symlink_to(precious / path.replace("1", "0"))
    (folder / f"tables/{'2' * 32}.parquet").symlink_to(precious)
    set_column(folder, "videos", "path", str(precious / "thesis"))
    set_column(folder, "streams", "root", str(precious))
    set_column(folder, "streams", "source", "thesis")
    corpuskit.reclaim(folder)
    assert corpuskit.remove_speaker(folder, "S1").source_files == (precious / "thesis",)
    assert not any(path.is_symlink() for path in folder.rglob("*"))


def test_a_shard_named_by_a_path_is_not_deleted(folder, precious):
    set_manifest(folder, shards=manifest_of(folder)["shards"] | {f"../../precious/{'0' * 32}": 4})
    with pytest.raises(StoreError, match="not a hash"):
        corpuskit.reclaim(folder)


@pytest.fixture
def study(folder):
    return Path(shutil.copytree(Path(__file__).with_name("stored") / "study-1", "study")).resolve()


def refused(folder, study, cause):
    for call in (rate, study_answers):
        with pytest.raises(StoreError, match=cause):
            call(folder, study=study)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("CREATE TRIGGER t AFTER INSERT ON facts BEGIN DELETE FROM answers; END", "triggers"),
        (
            "DROP TABLE clips; CREATE VIEW clips AS WITH RECURSIVE c(id) AS "
            "(SELECT 1 UNION ALL SELECT id + 1 FROM c) SELECT * FROM c",
            "tables of a study",
        ),
        ("UPDATE answers SET json = '['", "malformed JSON"),
        ("UPDATE answers SET saved = 1e300", "its answers"),
        ("UPDATE trials SET clip = 99", "its trials"),
        ("UPDATE facts SET json = '\"\"' WHERE name = 'lead'", "its facts"),
        ("UPDATE facts SET json = '{\"practice\": 1e9}' WHERE name = 'design'", "its settings"),
    ],
)
def test_a_study_with_a_program_or_wrong_values(folder, study, script, cause):
    with closing(sqlite3.connect(study / "study.sqlite")) as db:
        db.executescript(script)
    refused(folder, study, cause)


@posix
@pytest.mark.parametrize("name", ["study.sqlite", "study.sqlite-wal", ".lock"])
def test_a_study_of_links(folder, study, precious, name):
    (study / name).unlink(missing_ok=True)
    (study / name).symlink_to(precious / "thesis")
    with pytest.raises(StoreError, match="is a link"):
        rate(folder, study=study)


def test_a_journal_that_has_sqlite_delete_a_file(folder, study, precious):
    """After a rollback, SQLite deletes the "super-journal" that the journal's end names."""
    mark, name = bytes.fromhex("d9d505f920a163d7"), bytes(precious / "thesis")
    head = mark + b"".join(n.to_bytes(4) for n in (0, 0, 11, 512, 1024))
    tail = bytes(4) + name + len(name).to_bytes(4) + sum(name).to_bytes(4) + mark
    (study / "study.sqlite-journal").write_bytes(head.ljust(512, b"\0") + tail)
    refused(folder, study, "not this study's own")
