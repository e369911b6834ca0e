import numpy as np
import pandas as pd
import pytest
from corpuskit_annotation import Settings, analyse, read_ratings, store
from synthetic import found, write_stem

import corpuskit

IDS = ["ABFIA02", "ABFNE01", "CDEMIS01"]


def table(ids=IDS, raters="xy", **values):
    rows = pd.MultiIndex.from_product([ids, list(raters)], names=["item", "rater"])
    return rows.to_frame(index=False).assign(**values)


FIRST = table(P=[1, 2, 4, 4, 2, 3], category=list("aaabcc"), rt=[1.5, 2, 3, 4, 5, 6])


def stored(ratings, reapply=False, **settings):
    read = read_ratings(ratings, corpus="stem-e2va")
    return store(analyse(read, settings=Settings(**settings)), reapply=reapply)


def test_ratings_and_labels_are_stored(corpus):
    stored(FIRST.assign(item=FIRST["item"].str.lower() + ".wav"))
    after = corpuskit.load("stem-e2va")
    labels = after.utterances
    assert labels["pleasure"].tolist() == labels["pleasure_clipped"].tolist() == [1.5, 4, 2.5]
    assert labels["perceived"].fillna("").tolist() == ["a", "", "c"]
    assert labels["category"].equals(corpus.utterances["category"])
    assert after.ratings.to_numpy().tolist() == FIRST.to_numpy().tolist()
    assert len(after.select(speaker="AB").ratings) == 4
    assert corpus.ratings.empty
    assert corpuskit.verify(after.path).ok


def test_the_corpus_gives_the_emotions(corpus):
    assert read_ratings(FIRST, corpus=corpus).emotions.tolist() == ["anger", "neutral", "grief"]


def test_an_unknown_item_is_named_with_its_row(corpus, tmp_path):
    table([IDS[0], "practice1"], P=4).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(corpuskit.CorpuskitError, match=r"t.csv: row 4: .*'practice1'.*2 rows"):
        read_ratings("t.csv", corpus=corpus)
    assert list(read_ratings("t.csv", corpus=corpus, skip_unknown=True).items) == IDS[:1]


def test_the_same_file_again_changes_nothing(corpus):
    stored(FIRST)
    before = (corpus.path / "manifest.json").read_bytes()
    assert stored(FIRST).superseded == 0
    assert (corpus.path / "manifest.json").read_bytes() == before


def test_later_ratings_supersede_and_nothing_is_lost(corpus):
    stored(FIRST)
    result = stored(table(IDS[:1], "xz", P=[1, 7], A=5))
    assert result.superseded == 1
    labels, history = result.corpus.utterances, result.corpus.rating_history
    assert labels["pleasure"].tolist() == [4, 4, 2.5]
    assert labels["arousal"].fillna(0).tolist() == [5, 0, 0]
    assert history.dropna(subset="superseded")[["rater", "value"]].to_numpy().tolist() == [["y", 2]]
    assert result.corpus.ratings.groupby("utterance")["pleasure"].mean().tolist() == [4, 4, 2.5]


def test_a_dropped_rater_is_stored_but_not_counted(corpus):
    stored(FIRST)
    after = stored(FIRST[:5], drop=["x"]).corpus
    assert after.utterances["pleasure"].fillna(0).tolist() == [2, 4, 0]
    history = after.rating_history
    assert not history.query("rater == 'x'")["counted"].any()
    assert history.query("rater == 'x' and dimension == 'pleasure'")["value"].tolist() == [1, 4, 2]


def test_the_listening_screen(corpus):
    ratings = table(clarity=[2, 3, 4, 4, 2, 2], expressiveness=[2, 2, 1, 1, 2, 3])
    after = stored(ratings).corpus
    assert found(after) - found(corpus) == {
        ("ABFIA02", "audio", "expressiveness", "error"),
        ("CDEMIS01", "audio", "clarity", "error"),
    }
    assert after.findings.query("check == 'clarity'")[["value", "limit"]].to_numpy().tolist() == [
        [2, 2.5]
    ]
    assert list(after.usable("audio").utterances.index) == ["ABFNE01"]
    assert len(after.usable("ema")) == 3
    assert len(after.override("ABFIA02", "audio", "keep", reason="fine").usable("audio")) == 2
    assert "listeners found" in corpuskit.write_report(after, "r.html").read_text(encoding="utf-8")
    assert len(stored(FIRST).corpus.usable("audio")) == 2
    assert len(stored(table(IDS[2:], clarity=4)).corpus.usable("audio")) == 3


def test_a_retake_puts_ratings_out_of_use_until_it_is_rated(corpus, source):
    ratings = FIRST.assign(clarity=[1, 1, 4, 4, 4, 4])
    assert len(stored(ratings).corpus.usable("audio")) == 2
    write_stem(source, "ABFIA02", seed=9)
    corpuskit.ingest_folder(source)
    again = stored(ratings)
    assert again.retaken == ["ABFIA02"]
    assert np.isnan(again.corpus.utterances.at["ABFIA02", "pleasure"])
    assert found(again.corpus) == {("ABFIA02", "audio", "outdated_label", "warning")}
    assert (len(again.corpus.ratings), len(again.corpus.rating_history)) == (4, 18)
    fresh = stored(table(IDS[:1], P=6, clarity=5, category=["a", "b"])).corpus
    assert (fresh.utterances.at["ABFIA02", "pleasure"], found(fresh)) == (6, set())
    assert len(fresh.rating_history) == 24


def test_old_ratings_can_be_applied_to_a_retake(corpus, source):
    stored(FIRST)
    write_stem(source, "ABFIA02", seed=9)
    corpuskit.ingest_folder(source)
    assert stored(FIRST, reapply=True).corpus.utterances.at["ABFIA02", "pleasure"] == 1.5


def test_ratings_follow_a_renamed_utterance(corpus, source):
    stored(FIRST.assign(clarity=[1, 1, 4, 4, 4, 4]))
    for path in source.glob("*/ABFIA02.*"):
        path.rename(path.with_stem("ABFIA03"))
    after = corpuskit.ingest_folder(source).corpus
    assert after.select(id="ABFIA03").ratings["pleasure"].tolist() == [1, 2]
    assert ("ABFIA03", "audio", "clarity", "error") in found(after)


def test_a_rating_cannot_overwrite_a_column_of_the_corpus(corpus):
    read = read_ratings(table(Q1=[1, 2] * 3), columns={"duration": "Q1"}, corpus=corpus)
    with pytest.raises(corpuskit.CorpuskitError, match="duration is a column"):
        store(analyse(read))
