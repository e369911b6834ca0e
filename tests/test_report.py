import base64
import io
import os
import re
from html.parser import HTMLParser

import pandas as pd
import pytest
import soundfile
from synthetic import sweep

import corpuskit
from corpuskit.demo.writers import write_wav


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows, self.text, self._in_cell = [], [], "", False
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "tr":
            self.rows.append([])
        if tag in ("td", "th"):
            self.rows[-1].append("")
            self._in_cell = True

    def handle_endtag(self, tag):
        self._in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._in_cell:
            self.rows[-1][-1] += data

    def sources(self, name):
        return [attributes["src"] for tag, attributes in self.tags if tag == name]


def report(corpus, **options):
    return Page(corpuskit.write_report(corpus, "r.html", **options).read_text(encoding="utf-8"))


def test_the_demos_report(demo):
    page = report(demo)
    assert "Synthetic data" in page.text
    for row in (
        ["material", "neutral", "anger", "happy", "sadness", "total"],
        ["syllables", "9", "9", "9", "9", "36"],
        ["with nothing excluded", "7", "8", "7", "7", "29"],
        ["egg_absent", "EGG", "no channel holds an EGG", "1", "0"],
        ["S2", "12", "1 (8%)", "1 (8%)", "2 (17%)", "0"],
        ["neutral", "9", "0", "2 (22%)", "0", "0"],
    ):
        assert row in page.rows
    assert len(page.sources("img")) == 2 + 11
    links = [value for _, a in page.tags for key, value in a.items() if key in ("src", "href")]
    anchors = {f"#{attributes.get('id')}" for _, attributes in page.tags}
    assert all(link.startswith("data:") or link in anchors for link in links)


def test_no_voices_and_no_full_paths_unless_asked(demo, demo_source):
    page = report(demo, plots=2)
    assert (page.sources("audio"), len(page.sources("img"))) == ([], 4)
    assert "2 of 11" in page.text
    assert str(demo_source[0].parent) not in page.text
    audio, _ = report(demo.select(id="S1_0003"), sound=True).sources("audio")
    samples, rate = soundfile.read(io.BytesIO(base64.b64decode(audio.partition(",")[2])))
    assert len(samples) / rate == pytest.approx(demo["S1_0003"].duration, abs=1e-3)


@pytest.mark.skipif(os.name == "nt", reason="Windows allows no such names")
def test_html_in_names_and_labels_stays_text(tmp_path):
    name, label = "<img src=x onerror=alert(1)>", "</td><script>alert(2)</script>$\\bad{$ {{7*7}}"
    write_wav(tmp_path / f"s/{name}.wav", 30 * sweep().mic, 48_000)
    (tmp_path / "s/<b>broken.wav").touch()
    (tmp_path / "s/corpuskit.toml").write_text(
        '[files]\naudio = "{id}"\n[labels]\nspeaker = "{id}"'
    )
    corpus = corpuskit.ingest_folder(tmp_path / "s").corpus
    corpus = corpus.add_labels(pd.DataFrame({"id": [name], "emotion": [label]}))
    corpus = corpus.override(name, "audio", "exclude", reason=label)
    for page in (report(corpus), Page(corpus._repr_html_()), Page(corpus[0]._repr_html_())):
        assert name in page.text
        assert label in page.text
        assert "script" not in {tag for tag, _ in page.tags}
        assert not any("onerror" in attributes for _, attributes in page.tags)
    assert "<b>broken.wav" in report(corpus).text
    corpus[0].plot().savefig(io.BytesIO())


def test_a_clean_corpus_and_a_wrong_target(corpus, tmp_path):
    assert re.search("Screening excluded nothing", report("stem-e2va").text)
    (tmp_path / "ratings.csv").write_text("mine")
    with pytest.raises(corpuskit.CorpuskitError, match=r"must end in \.html"):
        corpuskit.write_report(corpus, "ratings.csv")
    assert (tmp_path / "ratings.csv").read_text() == "mine"


def test_a_plot_shows_nothing_of_the_one_before(demo):
    pairs = (["S1_0003", "S1_0009"], ["S2_0009", "S2_0012"])
    together = report(demo[[id for pair in pairs for id in pair]]).sources("img")
    alone = report(demo[[second for _, second in pairs]]).sources("img")
    assert len(together) == 6 and set(alone[2:]) < set(together)
