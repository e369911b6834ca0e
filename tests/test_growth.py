"""What makes a large corpus quick must give what the plain way gives."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import corpuskit
from corpuskit.formats.cells import loose_key
from corpuskit.keys import places, run_of, within

NAMES = st.lists(st.text("aAß语😀 0", max_size=3), max_size=12)


def write_sounds(folder, names, same=False):
    for name in names:
        path = folder / f"{name}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        seed = 0 if same else list(name.encode())
        soundfile.write(path, np.random.default_rng(seed).normal(0, 0.1, 4000), 16_000)


def write_folder(folder, speakers, count=3):
    for speaker in speakers:
        names = [f"{speaker}_{i}" for i in range(count)]
        write_sounds(folder / speaker, names)
        sheet = pd.DataFrame({"file": names, "speaker": speaker, "age": len(speaker)})
        sheet.to_csv(folder / speaker / "sheet.csv", index=False)


@given(NAMES, NAMES)
@settings(derandomize=True, database=None, deadline=None)
def test_keys_are_found_as_in_a_list(keys, others):
    assert within(keys, others).tolist() == [key in others for key in keys]
    first = [others.index(key) if key in others else -1 for key in keys]
    assert places(pd.Series(keys, dtype="str"), pd.Index(others, dtype="str")).tolist() == first
    ordered = pd.Series(others, dtype="str").sort_values(ignore_index=True)
    for key in keys:
        assert list(run_of(key, ordered)) == [i for i, one in enumerate(ordered) if one == key]


@pytest.mark.parametrize(
    ("cell", "key"),
    [
        ("C:\\data/S1\\Take 1.WAV", "take 1"),
        ("0021.pos", "21"),
        ("021.0", "21"),
        ("000", "0"),
        ("２１", "21"),
        ("1.25", "1.25"),
        ("a.b", "a.b"),
        ("s01.TextGrid", "s01.textgrid"),
    ],
)
def test_loose_keys(cell, key):
    assert loose_key(cell) == key


def test_adding_rewrites_no_shard_and_equals_one_ingest(tmp_path):
    write_folder(tmp_path / "source", ["b", "语"])
    first = corpuskit.ingest_folder(tmp_path / "source", name="grown").corpus
    shards = {path: path.stat() for path in first.path.glob("shards/*")}
    write_folder(tmp_path / "source", ["A", "c"])
    grown = corpuskit.ingest_folder(tmp_path / "source", name="grown")
    assert (grown.added, grown.changed, grown.unchanged) == (6, 0, 6)
    for path, before in shards.items():
        assert (path.stat().st_ino, path.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)
    whole = corpuskit.ingest_folder(tmp_path / "source", name="whole").corpus
    pd.testing.assert_frame_equal(grown.corpus.utterances, whole.utterances)
    for id in whole.utterances.index:
        stored, _ = soundfile.read(tmp_path / f"source/{id[0]}/{id}.wav", dtype="float32")
        assert (grown.corpus[id].audio.values == stored).all()
    chosen = grown.corpus.select(speaker=["A", "语"])
    assert [id in chosen for id in ("A_0", "b_0", "语_2", "语_3", 0)] == [1, 0, 1, 0, 0]


def test_a_sheet_for_each_of_many_speakers_is_recognised(tmp_path):
    write_folder(tmp_path / "source", [f"s{i}" for i in range(45)], count=2)
    table = corpuskit.check_folder(tmp_path / "source").utterances
    assert table["speaker"].tolist() == [id.partition("_")[0] for id in table.index]
    assert len(table) == 90


def test_an_id_in_another_case_is_the_stored_one(tmp_path):
    write_sounds(tmp_path / "one", ["Straße", "Ab", "ÉTÉ"])
    write_sounds(tmp_path / "two", ["STRASSE", "aB", "été"])
    corpuskit.ingest_folder(tmp_path / "one", layout="plain", name="c")
    done = corpuskit.ingest_folder(tmp_path / "two", layout="plain", name="c")
    assert list(done.corpus.utterances.index) == ["Ab", "Straße", "ÉTÉ"]
    assert (done.added, done.changed) == (0, 3)


def test_each_of_many_duplicates_names_three_others(tmp_path):
    write_sounds(tmp_path / "source", "abcdef", same=True)
    findings = corpuskit.check_folder(tmp_path / "source", layout="plain").findings
    messages = findings[findings["check"] == "duplicate"].set_index("utterance")["message"]
    others = {"a": "b, c, d", "b": "a, c, d", "c": "a, b, d"} | dict.fromkeys("def", "a, b, c")
    assert messages.to_dict() == {
        id: f"Its audio is identical to that of {three} and 2 more." for id, three in others.items()
    }
