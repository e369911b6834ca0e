import numpy as np
import pandas as pd
import pytest
import soundfile
from synthetic import command

import corpuskit


@pytest.fixture(scope="module")
def spoken(tmp_path_factory):
    """Twelve speakers, half of each sex, say four texts in two emotions."""
    folder = tmp_path_factory.mktemp("spoken")
    rows = [
        (f"{s}{t}{e}", f"s{s:02}", "fm"[s % 2], f"Text {t}" + "." * (s % 2), e)
        for s in range(12)
        for t in "abcd"
        for e in ("sad", "happy")
    ]
    for id, *_ in rows:
        soundfile.write(folder / f"{id}.wav", np.random.default_rng().normal(0, 0.1, 400), 16_000)
    pd.DataFrame(rows, columns=["id", "speaker", "sex", "text", "emotion"]).to_csv(
        folder / "m.csv", index=False
    )
    return folder


@pytest.fixture
def corpus(spoken):
    return corpuskit.ingest_folder(spoken, name="c").corpus


def values(fold, column):
    return [set(part.utterances[column]) for part in (fold.train, fold.validation, fold.test)]


@pytest.mark.parametrize(("speakers", "folds"), [(3, 3), (10, 10), (11, 5), (12, 5)])
def test_by_speaker(corpus, speakers, folds):
    corpus = corpus.select(speaker=[f"s{n:02}" for n in range(speakers)])
    split = corpus.split()
    assert (len(split), split.shares_speakers, split.shares_texts) == (folds, False, True)
    assert sorted(id for fold in split for id in fold.test.utterances.index) == list(
        corpus.utterances.index
    )
    for fold in split:
        sets = values(fold, "speaker")
        assert all(sets) and sum(map(len, sets)) == speakers
        assert speakers < 11 or len(values(fold, "sex")[2]) == 2


def test_by_text_whatever_its_punctuation(corpus):
    split = corpus.split("text")
    assert (len(split), split.shares_speakers, split.shares_texts) == (4, True, False)
    assert len(split[0].test) == 24


def test_at_random_by_emotion(corpus):
    (fold,) = split = corpus.split("random")
    assert fold.test.utterances["emotion"].value_counts().tolist() == [10, 10]
    assert fold.validation.utterances["emotion"].value_counts().tolist() == [4, 4]
    assert "speakers are SHARED" in repr(split)
    assert split.table.equals(corpus.split("random").table)
    assert not split.table.equals(corpus.split("random", seed=1).table)
    assert sum(len(fold.test) for fold in corpus.split("random", folds=10)) == 96


def test_from_a_file_of_folds(corpus, tmp_path):
    table = corpus.utterances["speaker"].str[1:].astype(int).floordiv(4).rename("Fold") * 5
    table.to_csv(tmp_path / "f.csv", sep=";")
    split = corpus.split_from("f.csv")
    assert [min(values(fold, "speaker")[2]) for fold in split] == ["s00", "s04", "s08"]
    assert all(sum(map(len, values(fold, "speaker"))) == 12 for fold in split)
    assert all(len(fold.validation) == 8 for fold in split)


def test_from_a_file_of_parts(corpus):
    table = pd.DataFrame(
        {"file": ["0asad.wav", "1asad", "2asad"], "split": ["Train", "dev", "TEST"]}
    )
    assert values(corpus.split_from(table)[0], "speaker") == [{"s00"}, {"s01"}, {"s02"}]
    assert len(corpus.split_from(table.assign(fold=["1", "01", "1.0"]))) == 1
    for change, cause in (
        ({"split": ["train", "test", "eval"]}, "row 3 has 'eval'"),
        ({"file": ["0asad", "1asad", "0asad"]}, "row 3 places 0asad again"),
        ({"file": ["0asad", "1asad", "x"]}, "row 3: There is no id 'x'"),
        ({"fold": ["1", "n/a", "1"]}, "row 2 has 'n/a'"),
        ({"fold": ["1", "1", "#REF!"]}, "row 3 has '#ref!'"),
        ({"split": "train"}, "to train and to test"),
    ):
        with pytest.raises(corpuskit.CorpuskitError, match=cause):
            corpus.split_from(table.assign(**change))


def test_unknown_speakers_are_not_called_apart(tmp_path):
    (tmp_path / "k").mkdir()
    for n in range(5):
        soundfile.write(f"k/{n}.wav", np.random.default_rng(n).normal(0, 0.1, 400), 16_000)
    split = corpuskit.ingest_folder("k", layout="plain").corpus.split("random")
    assert (split.shares_speakers, split.shares_texts) == (None, None)


def test_a_stored_split_stays_as_it_is(corpus):
    assert "kept apart" in command("split", "c").stdout
    stored = corpuskit.load("c").splits["speaker"]
    assert stored.table.equals(corpus.split().table)
    assert command("split", "c").returncode == 0
    assert "--replace" in command("split", "c", "--seed", 1).stderr
    sad = corpuskit.load("c").select(emotion="sad").splits["speaker"]
    assert 2 * len(sad[0].test) == len(stored[0].test)


def test_an_official_split_in_its_own_words(corpus):
    parts = corpus.utterances["speaker"].map({"s00": "Dev", "s01": "TEST"}).fillna("training")
    (fold,) = corpus.add_labels(parts.to_frame("official_split")).split("official")
    assert values(fold, "speaker")[1:] == [{"s00"}, {"s01"}] and len(fold.train) == 80
    with pytest.raises(corpuskit.CorpuskitError, match="of 0ahappy is 'held'"):
        corpus.add_labels(parts.replace("Dev", "held").to_frame("official_split")).split("official")
