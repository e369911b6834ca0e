import pandas as pd
import pytest
from synthetic import found, write_stem

import corpuskit
from corpuskit import CorpuskitError


def sheet(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_text(text, encoding=encoding)
    return tmp_path / "t.csv"


def test_labels_are_stored_and_can_be_selected(corpus, source, tmp_path):
    text = "Round 1\nFile;Speaker;clarity;code\nabfne01.wav;AB;4,5;007\nABFIA02;AB;3;012\n"
    changed = corpus.add_labels(sheet(tmp_path, text))
    assert "clarity" not in corpus.utterances
    corpuskit.ingest_folder(source)
    for opened in (changed, corpuskit.load("stem-e2va")):
        assert opened.utterances.loc["ABFNE01", ["clarity", "code"]].tolist() == [4.5, "007"]
        assert pd.isna(opened.utterances.loc["CDEMIS01", "clarity"])
        assert opened.select(code="012")[0].id == "ABFIA02"


def test_a_later_table_changes_only_its_own_cells(corpus, tmp_path):
    corpus.add_labels(pd.DataFrame({"n": [1, 2]}, ["ABFIA02", "ABFNE01"]))
    after = corpus.add_labels(sheet(tmp_path, "id,N\nABFIA02,\nABFNE01,5\nCDEMIS01,6.5\n"))
    assert after.utterances["n"].tolist() == [1, 5, 6.5]


def test_a_corrected_emotion_gets_its_category(corpus, tmp_path):
    after = corpus.add_labels(sheet(tmp_path, "id,Emotion,text\nABFNE01,Grief,02\nABFIA02,Fear,\n"))
    assert after.utterances[["emotion", "category", "text"]].to_numpy().tolist() == [
        ["fear", "fearful", "02"],
        ["grief", "sad", "02"],
        ["grief", "sad", "01"],
    ]


def test_speaker_metadata_reaches_later_utterances(corpus, source, tmp_path):
    corpus.add_labels(sheet(tmp_path, "被试,年龄,方言\nAB,24,太原话\n", "gbk"), by="speaker")
    write_stem(source, "ABFNE05", seed=5)
    after = corpuskit.ingest_folder(source).corpus
    assert after.utterances.loc["ABFNE05", ["年龄", "方言"]].tolist() == [24, "太原话"]
    assert after.speakers.loc["AB", ["sex", "年龄", "utterances"]].tolist() == ["female", 24, 3]


def test_after_a_retake_labels_are_kept_but_not_applied(corpus, source, tmp_path):
    corpus.add_labels(sheet(tmp_path, "id,clarity\nABFNE01,4\nABFIA02,3\n"))
    write_stem(source, "ABFNE01", seed=9)
    after = corpuskit.ingest_folder(source).corpus
    assert after.utterances["clarity"].dropna().to_dict() == {"ABFIA02": 3}
    assert found(after) == {("ABFNE01", "audio", "outdated_label", "warning")}
    write_stem(source, "ABFNE01", seed=0)
    assert corpuskit.ingest_folder(source).corpus.utterances.loc["ABFNE01", "clarity"] == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("id,n\nABFNE01,1\nABFNE09,2\n", "row 3: There is no id 'ABFNE09'"),
        ("id,n\nABFNE01,1\nABFNE01,2\n", "rows 2, 3 give ABFNE01 different"),
        ("clip,n\nABFNE01,1\n", "clip, n"),
        ("id,speaker,n\nABFNE01,XY,1\n", "speaker 'XY'"),
        ("id,duration\nABFNE01,1\n", "no values to add"),
    ],
)
def test_a_wrong_table_changes_nothing(corpus, tmp_path, text, cause):
    before = (corpus.path / "manifest.json").read_bytes()
    with pytest.raises(CorpuskitError, match=f"t.csv: .*{cause}"):
        corpus.add_labels(sheet(tmp_path, text))
    assert (corpus.path / "manifest.json").read_bytes() == before


def test_another_key_and_unknown_rows_on_request(corpus, tmp_path):
    path = sheet(tmp_path, "clip,n\nABFNE01,1\nother,2\n")
    after = corpus.add_labels(path, key="clip", skip_unknown=True)
    assert after.utterances["n"].dropna().to_dict() == {"ABFNE01": 1}
