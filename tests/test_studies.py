"""A study over its life: settings, raters and the corpus all change."""

import io
import os
import shutil
import socket
import sqlite3
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from corpuskit_annotation import analyse, rate, read_ratings, store, study_answers
from corpuskit_annotation.collecting.wording import wording
from studies import PAD, Visitor
from synthetic import write_stem
from typer.testing import CliRunner

import corpuskit
from corpuskit import CorpuskitError
from corpuskit.cli import add_outer_commands, app

PLAIN = {"port": 0, "practice": 0, "repeats": 0}


def run(*words):
    add_outer_commands()
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


def rate_all(server, **values):
    for link in server.links.values():
        Visitor(link).rate(**values)


def test_orders_follow_the_seed_and_the_rater(demo):
    def orders(folder, **settings):
        with rate(demo, study=folder, raters=2, **PLAIN, **settings) as server:
            rate_all(server, most=6)
            return server.answers().groupby("rater")["item"].agg(list).tolist()

    first = orders("a", seed=1)
    assert first[0] != first[1]
    assert first == orders("b", seed=1) != orders("c", seed=2)
    assert orders("d") != orders("e")


def test_a_study_lies_outside_the_corpus_and_the_cache(demo, tmp_path):
    before = sorted(demo.path.rglob("*"))
    rate(demo, port=0).stop()
    folder = tmp_path / "home/_studies" / demo.name
    assert [path.name for path in folder.glob("[!.]*")] == ["study.sqlite"]
    assert (sorted(demo.path.rglob("*")), corpuskit.corpora()) == (before, [])
    if os.name == "posix":
        assert [path.stat().st_mode & 0o77 for path in (folder, folder / "study.sqlite")] == [0, 0]
    with pytest.raises(CorpuskitError, match="is in a corpus"):
        rate(demo, port=0, study=demo.path / "study")


def test_a_second_server_and_a_busy_port_change_nothing(demo):
    with rate(demo, port=0) as server:
        with pytest.raises(CorpuskitError, match="being served already"):
            rate(demo, port=0, raters=["x"])
        links = server.links
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(CorpuskitError, match=f"Port {port} is in use"):
            rate(demo, port=port, raters=["x"])
    with rate(demo, new_lead_link=True) as again:
        assert again.links == links


def test_a_failed_start_leaves_no_study(demo):
    Path("mine").mkdir()
    for folder in ("mine", "new"):
        with pytest.raises(CorpuskitError, match=r"tasks: .*, not 'PAD'"):
            rate(demo, study=folder, port=0, tasks="PAD")
    assert (list(Path("mine").iterdir()), Path("new").exists()) == ([], False)
    with pytest.raises(CorpuskitError, match="--rater ann --rater bo"):
        run("rate", demo.path, "--rater", "ann,bo")


def test_the_command_says_what_is_new_and_what_is_left_out(demo, monkeypatch):
    monkeypatch.setattr("corpuskit_annotation.RatingServer.wait", lambda _: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    first = run("rate", demo.path, "--port", 0, "--only", "emotion=anger")
    assert "a new study" in first
    assert "27 utterances not selected" in first
    assert "27 utterances not selected" in run("rate", demo.path)
    last = run("rate", demo.path, "--all")
    assert "which has 0 answers.\nRating 35 clips" in last
    assert "Left out: 1 utterance without usable audio" in last
    assert "not selected" not in last


def test_settings_stay_and_some_cannot_change_once_answered(demo):
    anger = demo.select(emotion="anger").usable("audio")
    rate(anger, tasks="listening", **PLAIN).stop()
    with rate(demo.path, tasks="category") as server:
        rater = Visitor(server.links["r01"])
        choices = ["anger", "happy", "neutral", "sadness", "other"]
        assert rater.get("session").json()["questions"] == {"category": choices}
        rater.rate(2, category="happy")
        lead = server.lead_link
    for change in ({"tasks": "pad"}, {"categories": ["a", "b"]}, {"repeats": 0.5}, {"seed": 1}):
        with pytest.raises(CorpuskitError, match=f"must keep {next(iter(change))} = .*--study"):
            rate(demo.path, raters=["x"], **change)
    with rate(demo.path, tasks="category", language="zh", new_lead_link=True) as server:
        assert server.progress().raters["total"].tolist() == [len(anger)] * 3
        assert Visitor(lead).get("progress").status_code == 401
    with rate(demo) as server:
        assert server.progress().raters["total"].tolist() == [35] * 3


def test_another_corpus_of_the_same_name_is_refused(demo, corpus):
    with rate(corpus, study="s", **PLAIN) as server:
        rate_all(server, most=1)
    with pytest.raises(CorpuskitError, match="of another corpus"):
        rate(demo, study="s")
    # Its answers would all be written as outdated.
    with pytest.raises(CorpuskitError, match="of another corpus"):
        run("rate", demo.path, "--study", "s", "--export", "out.csv")
    moved = shutil.move(corpus.path, "elsewhere")
    assert study_answers(study="s")["presentation"].tolist() == ["first"] * 3
    with rate(moved, study="s") as server:
        assert server.progress().raters["total"].tolist() == [3] * 3


def test_each_clip_keeps_k_raters_while_raters_come_and_go(demo):
    with rate(demo, raters=list("abc"), per_clip=2, port=0) as server:
        assert sorted(server.progress().raters["total"]) == [3 + 23 + 3] * 2 + [3 + 24 + 3]
        rate_all(server, most=8)
        b = Visitor(server.links["b"])
        on_screen = b.hear()
        server.retire("a")
        server.add_rater("d")
        assert b.send_answer(on_screen).status_code == 200
        rate_all(server)
        firsts = server.answers().query("presentation == 'first'")
        assert firsts.groupby("item")["rater"].agg(["size", "nunique"]).eq(2).all(axis=None)
        assert firsts["item"].nunique() == 35
        assert Visitor(server.lead_link).get("progress").json()["complete"] == 35
        loads = firsts["rater"].value_counts().drop("a")
        assert loads.max() - loads.min() <= 2


@pytest.mark.parametrize("name", ["", "R01", "Mean", "a\x00", "x" * 61])
def test_names_that_a_table_would_not_keep_are_refused(demo, name):
    with pytest.raises(CorpuskitError, match="rater"):
        rate(demo, port=0, raters=["r01", name])


def test_the_export_keeps_names_as_text(corpus):
    names = ["=1+1", "李雷", 'a,"b"', "007", "NA"]
    with rate(corpus, raters=names, **PLAIN) as server:
        rate_all(server)
        data = Visitor(server.lead_link).get("export").content
        assert "15 answers" in run("rate", corpus.path, "--export", "out.csv")
    assert data == Path("out.csv").read_bytes()
    assert "'=1+1" in set(pd.read_csv(io.BytesIO(data))["rater"])
    ratings = read_ratings("out.csv")
    assert (set(ratings.raters), ratings.notes) == (set(names), [])
    with pytest.raises(CorpuskitError, match="name a new"):
        run("rate", corpus.path, "--export", "out.csv")


def test_a_retake_mislabels_nothing(corpus, source):
    with rate(corpus, raters=1, **PLAIN) as server:
        rate_all(server)
        server.answers().to_csv("before.csv", index=False)
        store(analyse(read_ratings("before.csv", corpus=corpus)))
        write_stem(source, "ABFIA02", seed=9)
        corpus = corpuskit.ingest_folder(source).corpus
        for answers, named in (("before.csv", corpus), (server.answers(), None)):
            ratings = read_ratings(answers, corpus=named)
            assert list(ratings.items) == ["ABFNE01", "CDEMIS01"]
            assert "earlier take of ABFIA02" in ratings.notes[0]
            assert len(read_ratings(answers, corpus=named, reapply=True).items) == 3
        # The new take is offered at once. That it gets the same answers is no reason to doubt them.
        assert Visitor(server.links["r01"]).rate()["done"] == 4
        answers = server.answers()
    assert answers.query("item == 'ABFIA02'")["presentation"].tolist() == [
        "outdated_first",
        "first",
    ]
    stored = store(analyse(read_ratings(answers, corpus=corpus, reapply=True)))
    assert stored.corpus.utterances["pleasure"].tolist() == [2, 2, 2]


def test_answers_follow_recordings_whose_names_were_swapped(corpus, source):
    with rate(corpus, raters=1, **PLAIN) as server:
        for value in (1, 2, 3):
            rate_all(server, most=1, **PAD | {"pleasure": value})
        before = server.answers()
    for path in list(source.glob("wavfiles/ABFIA02.*")):
        other = path.with_stem("ABFNE01")
        data = path.read_bytes(), other.read_bytes()
        other.write_bytes(data[0])
        path.write_bytes(data[1])
    corpus = corpuskit.ingest_folder(source).corpus
    said = before.set_index("item")["pleasure"]
    for answers in (before, study_answers(corpus)):
        labels = analyse(read_ratings(answers, corpus=corpus)).labels
        assert labels["pleasure"].tolist() == said[["ABFNE01", "ABFIA02", "CDEMIS01"]].tolist()
        assert labels["emotion"].tolist() == ["anger", "neutral", "grief"]


def test_a_selection_follows_a_renamed_utterance(corpus, source):
    with rate(corpus.select(id="ABFIA02"), **PLAIN) as server:
        for path in list(source.glob("*/ABFIA02.*")):
            path.rename(path.with_stem("ABFIA03"))
        corpuskit.ingest_folder(source)
        rate_all(server)
        assert server.answers()["item"].tolist() == ["ABFIA03"] * 3


def test_the_manuals_config(corpus):
    manual = (Path(__file__).parents[1] / "docs/rating-page.md").read_text(encoding="utf-8")
    Path("lab.toml").write_text(manual.split("```toml")[1].split("```")[0], encoding="utf-8")
    with rate(corpus, port=0, config="lab.toml", repeats=0.5) as server:
        assert (len(server.study.design.questions), server.study.design.repeats) == (4, 0.5)


def test_an_excluded_clip_is_withdrawn_at_once(corpus):
    with rate(corpus, raters=1, **PLAIN) as server:
        rater = Visitor(server.links["r01"])
        answer = rater.hear()
        for id in corpus.utterances.index:
            corpus = corpus.override(id, "audio", "exclude", reason="consent was withdrawn")
        assert rater.get(f"audio/{answer['trial']}").status_code == 409
        assert rater.send_answer(answer).status_code == 409
        corpus.override("ABFNE01", "audio", "clear", reason="in error")
        rater.rate()
        assert server.answers()["item"].tolist() == ["ABFNE01"]


def test_an_early_report_does_not_keep_a_clip_from_its_other_listeners(corpus):
    with rate(corpus, raters=2, tasks="listening", **PLAIN) as server:
        Visitor(server.links["r01"]).rate(clarity=1, expressiveness=1)
        corpus = store(analyse(read_ratings(server.answers(), corpus=corpus))).corpus
        assert len(corpus.usable("audio")) == 0
        assert Visitor(server.links["r02"]).rate(clarity=5, expressiveness=5)["done"] == 3
    with pytest.raises(CorpuskitError, match="nothing to rate"):
        rate(corpus, study="pad", port=0)


def test_the_screen_says_when_it_cannot_tell_neutral_speech():
    rows = "item,rater,clarity,expressiveness,emotion\na,x,5,1,\nb,x,5,1,anger\nc,x,5,1,neutral\n"
    Path("heard.csv").write_text(rows, encoding="utf-8")
    said = " ".join(run("ratings", "heard.csv", "--out", "out").split())
    assert "2 of 3 utterances failed" in said
    assert "1 of those that failed in expressiveness may be neutral" in said


def test_both_languages_have_every_text():
    def keys(words):
        return {k: keys(v) if isinstance(v, dict) else type(v) for k, v in words.items()}

    english, chinese = (keys(one | {"categories": {}}) for one in wording({}).values())
    assert english == chinese
    assert wording(tomllib.loads(run("rate", "--show-wording"))["wording"]) == wording({})


def test_a_lab_changes_the_wording(demo):
    text = 'language = "ko"\n[wording.ko]\nstart = "시작"\n[wording.zh.arousal]\ntitle = "唤醒度"'
    Path("lab.toml").write_text(text, encoding="utf-16")
    with rate(demo, port=0, config="lab.toml") as server:
        session = Visitor(server.links["r01"]).get("session").json()
    korean, chinese = session["wording"]["ko"], session["wording"]["zh"]
    assert (session["language"], korean["start"], korean["cancel"]) == ("ko", "시작", "Cancel")
    assert (chinese["arousal"]["title"], chinese["pleasure"]["title"]) == ("唤醒度", "愉悦度")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("repeats = 10", "repeats: .*less than or equal to 1"),
        ("repeat = 0.1", "no setting 'repeat'"),
        ('tasks = ["vad"]', "tasks: .*'pad'"),
        ('categories = ["Sad", "sad"]', "each of them once"),
        ('categories = ["sad", "N/A"]', "read as no answer"),
        ('language = "fr"', "no language 'fr'"),
        ('[wording.en]\nwelcom = "x"', "Did you mean welcome"),
        ("[wording.en.arousal]\nanchors = ['a']", "needs 7 texts"),
        ("[wording.en]\nstart = 1", "must be a text"),
        ("start = ", "not valid TOML"),
    ],
)
def test_a_bad_config_is_explained(demo, tmp_path, text, cause):
    Path("lab.toml").write_text(text, encoding="utf-8")
    with pytest.raises(CorpuskitError, match=f"lab.toml: .*{cause}"):
        rate(demo, port=0, config="lab.toml")
    assert not (tmp_path / "home").exists()


def test_without_the_extra(demo, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastapi", None)
    with pytest.raises(CorpuskitError, match=r'pip install ".\[rate\]"'):
        rate(demo, port=0)


def test_format_1_opens_and_goes_on():
    """As a released version stored it, from synthetic answers. Never write it again."""
    for name in ("version-1", "study-1"):
        shutil.copytree(Path(__file__).with_name("stored") / name, name)
    shown = ["item", "rater", "presentation", "pleasure", "clarity", "category", "replays"]
    assert study_answers(study="study-1")[[*shown, "corrections"]].to_numpy().tolist() == [
        ["a", "ann", "practice", 1, 4, "sad", 0, 0],
        ["a", "ann", "first", 2, 4, "sad", 0, 0],
        ["a", "ann", "repeat", 7, 4, "sad", 2, 1],
        ["a", "李雷", "practice", 1, 4, "sad", 0, 0],
    ]
    corpus = corpuskit.load("version-1").override("a", "audio", "clear", reason="test")
    with rate(corpus, study="study-1", port=0) as server:
        rater = Visitor(f"{server.url}#{'2' * 32}")
        assert rater.get("session").json()["wording"]["zh"]["arousal"]["title"] == "唤醒度"
        assert rater.rate(**PAD, clarity=3, expressiveness=3, category="glad")["done"] == 3
        assert len(read_ratings(server.answers(), corpus=corpus).table) == 2


def test_a_newer_or_foreign_file_is_left_alone(demo):
    rate(demo, study="s", port=0).stop()
    file = Path("s/study.sqlite")
    for change, cause in (
        ("user_version = 2", "has format 2"),
        ("application_id = 1", "not a study"),
    ):
        with closing(sqlite3.connect(file)) as db:
            db.execute(f"PRAGMA {change}")
        before = file.read_bytes()
        for call in (rate, study_answers):
            with pytest.raises(CorpuskitError, match=cause):
                call(demo, study="s")
        assert file.read_bytes() == before
    file.write_text("item,rater\n" * 50)
    with pytest.raises(CorpuskitError, match="not a database"):
        rate(demo, study="s")
