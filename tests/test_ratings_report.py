import re
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from corpuskit_annotation import analyse, read_ratings, read_scl90, write_report
from corpuskit_annotation.demo import BAD_RATER, PLANTED_FACTOR, add_to_demo
from corpuskit_annotation.report.conclusions import conclusions
from corpuskit_annotation.report.emotion_figures import ellipsoid
from rated import PAD, analysed, answers, long, panel
from synthetic import command

import corpuskit


def said(analysis):
    return " ".join(f"{one.headline} {one.detail}" for one in conclusions(analysis))


def everything(folder):
    return "".join(path.read_text(encoding="utf-8") for path in folder.iterdir())


def test_the_demo_finds_what_it_planted(demo, tmp_path):
    corpus = corpuskit.load(shutil.copytree(demo.path, tmp_path / "corpus"))
    add_to_demo(corpus, tmp_path)
    page = (tmp_path / "synthetic-pad/report.html").read_text(encoding="utf-8")
    opening = page[: page.index("<img")]
    assert f"should be looked at: {BAD_RATER}." in opening
    assert f"high pleasure rises with {PLANTED_FACTOR} " in opening
    assert "Synthetic" in opening
    assert pd.read_csv("synthetic-pad/regression.csv").query("p_corrected < 0.05")[
        "group"
    ].tolist() == ["pleasure_high"]
    assert not re.search(r'<script|(src|href)="(?!data:|#)', page)
    assert page.count("<img") == len(list(tmp_path.glob("synthetic-pad/*.svg"))) == 5
    after = corpuskit.load(corpus.path)
    assert after.status.equals(demo.status)
    assert after.findings["check"].tolist().count("clarity") == 1
    assert after.utterances["pleasure_count"].eq(30).all()


def test_the_command_keeps_the_questionnaire_to_itself(corpus, tmp_path):
    table = panel(3, 12).drop(columns="emotion")
    table["item"] = table["item"].map(
        dict(zip(table["item"].unique(), corpus.utterances.index, strict=True))
    )
    table.to_excel("few.xlsx", index=False)
    panel(60, 12).to_csv("many.csv", index=False)
    questionnaire = answers(13).rename(columns=lambda name: f"{name[1:]}、SECRET wording")
    questionnaire.assign(姓名="SECRET name", 来自IP="SECRET address").to_excel("SECRET.xlsx")
    asked = ["--scl90", "SECRET.xlsx", "--out"]
    runs = [
        command("ratings", "few.xlsx", "--corpus", "stem-e2va", *asked, "few"),
        command("ratings", "many.csv", *asked, "many", "--scl90-scores", "scores.csv"),
    ]
    assert [(run.returncode, run.stderr) for run in runs] == [(0, "")] * 2
    assert "could not be analysed" in runs[0].stdout
    assert "no evidence that SCL-90" in runs[1].stdout
    scores = pd.read_csv("scores.csv", dtype=str)
    assert scores["gsi"].astype(float).tolist() == pytest.approx(answers(12).mean(axis=1).tolist())
    tables = [pd.read_parquet(path).to_csv() for path in corpus.path.glob("tables/*")]
    outputs = "".join([*(run.stdout for run in runs), *tables, everything(tmp_path / "few")])
    outputs += re.sub(r"base64,[^\"]+", "", everything(tmp_path / "many"))
    assert "SECRET" not in outputs
    assert "r13" not in re.sub(r"base64,[^\"]+", "", outputs)
    assert not any(value in outputs for value in scores["psdi"] if len(value) > 9)
    assert not any("somatization" in one for one in tables)
    assert corpuskit.load("stem-e2va").utterances["arousal_count"].tolist() == [12] * 3
    inside = command("ratings", "many.csv", *asked, "many", "--scl90-scores", "many/scores.csv")
    assert (inside.returncode, "keep SCL-90 scores out" in inside.stderr) == (1, True)


def test_the_commands_options(tmp_path):
    panel(30, 5).rename(columns={"item": "Klip"}).to_csv("t.csv", index=False)
    options = "--column item=Klip --drop r5 --group arousal_high=anger,sadness --scale 0 9"
    assert command("ratings", "t.csv", "--out", "o", *options.split()).returncode == 0
    rates = pd.read_csv("o/group_rates.csv").query("group == 'arousal_high'")
    assert rates[["rater", "ratings"]].to_numpy().tolist() == [[f"r{n}", 20] for n in (1, 2, 3, 4)]
    wrong = command("ratings", "t.csv", "--out", "never", "--column", "item=Klip", "--scale", 1, 5)
    assert (wrong.returncode, wrong.stderr[:18]) == (1, "Error: t.csv: row ")
    assert not (tmp_path / "never").exists()
    assert "ratings" in command("--help").stdout.partition("Commands")[2].split()


def test_users_text_stays_text(tmp_path):
    table = panel(30, 4).replace(
        {
            "r1": "=1+1",
            "r2": "<b>x</b>",
            "000": "@SUM(A1)",
            "anger": "$a_$<i>&\x01",
            "happy": "高兴",
        }
    )
    table.loc[table["rater"] == "<b>x</b>", PAD] = 4
    page = write_report(analysed(table), tmp_path / "o").read_text(encoding="utf-8")
    assert "&lt;b&gt;x" in page
    assert "<b>x" not in page and "<i>&" not in page
    for path in tmp_path.glob("o/*.csv"):
        cells = pd.read_csv(path, dtype=str).stack().dropna()
        assert not any(cell[0] in "=@" for cell in cells), path
    assert "007" in pd.read_csv("o/labels.csv", dtype=str)["item"].array
    texts = {
        text
        for svg in tmp_path.glob("o/*.svg")
        for text in ElementTree.parse(svg).getroot().itertext()
    }
    assert {"高兴", "$a_$<i>& ", "<b>x</b>"} <= texts


FULL = panel(12, 3)
SMALL = {
    "one rating": FULL[:1],
    "one rater": FULL.query("rater == 'r1'"),
    "one item": FULL[:3],
    "no emotions": FULL.drop(columns="emotion"),
    "some emotions": FULL.assign(emotion=FULL["emotion"].where(FULL["item"] < "005")),
    "other emotions": FULL.assign(emotion="x" + FULL["emotion"]),
    "one value": FULL.assign(**dict.fromkeys(PAD, 4)),
    "one dimension": FULL.drop(columns=PAD[1:]),
    "dimensions apart": FULL.assign(pleasure=FULL["pleasure"][:9], arousal=FULL["arousal"][9:]),
    "no overlap": FULL[::4],
    "votes": long([list("aab"), list("bbb"), list("cab")], "emotion"),
    "listening": long([[1, 2], [4, 5]], "clarity"),
}


@pytest.mark.parametrize("design", SMALL)
def test_thin_designs_get_a_report(design, tmp_path):
    answers(3).rename(index={"r3": "0"}).to_csv("q.csv")
    read = read_ratings(SMALL[design].reset_index(drop=True))
    found = analyse(read, scl90=read_scl90("q.csv", read.raters))
    page = write_report(found, tmp_path / "o").read_text(encoding="utf-8")
    assert not re.search(r"\b(nan|inf|None)\b", re.sub(r"base64,[^\"]+", "", page))
    assert len(pd.read_csv("o/labels.csv")) == SMALL[design]["item"].nunique()
    for name in ("fences", "outlier_rates", "reliability"):
        assert "dimension" in pd.read_csv(f"o/{name}.csv")


def test_the_conclusions_say_what_clipping_did():
    text = said(analysed(long([[2, 2], [5, 6], [6, 6], [6, 6], [6, 7]]).assign(emotion="happy")))
    assert "30% of the ratings were clipped" in text
    assert re.search(r"honest raters can expect \d+%", text)
    assert "moved 1 label by more than 0.5" in text
    flat = long([[6, 6], [5, 7], [6, 6], [6, 6], [1, 2]]).assign(emotion="happy")
    assert "IQR is 0: pleasure of happy" in said(analysed(flat))


def test_a_folder_is_rewritten_but_nothing_of_the_users(tmp_path):
    found = analysed(FULL)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(corpuskit.CorpuskitError, match=r"files of yours .*report.html"):
        write_report(found, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]
    write_report(found, "o")
    (tmp_path / "o/notes.csv").write_text("mine")
    write_report(analysed(SMALL["votes"]), "o")
    assert (list(tmp_path.glob("o/*.svg")), (tmp_path / "o/notes.csv").read_text()) == ([], "mine")
    FULL.to_csv("o/labels.csv", index=False)
    with pytest.raises(corpuskit.CorpuskitError, match=r"labels\.csv"):
        write_report(analysed("o/labels.csv"), "o")


def test_ellipsoids_hold_95_percent():
    points = np.random.default_rng(0).normal(size=(20_000, 3)) @ [
        [1, 0.5, 0],
        [0, 2, 1],
        [0, 0, 0.3],
    ]
    inverse = np.linalg.inv(np.cov(points.T))

    def distance(some):
        return np.einsum("...i,ij,...j", some - points.mean(0), inverse, some - points.mean(0))

    surface = distance(ellipsoid(points))
    assert np.ptp(surface) < 1e-6
    assert (distance(points) < surface.mean()).mean() == pytest.approx(0.95, abs=0.005)


def test_the_conclusions_claim_no_more_than_was_found():
    table = panel(90, 10)
    bad = table["rater"].isin(["r1", "r2", "r3"])
    assert "no fault" in said(analysed(table))
    table.loc[bad, PAD] = np.random.default_rng(0).integers(1, 8, (bad.sum(), 3))
    assert "no fault" not in said(analysed(table))
    assert "too few ratings to compare" in said(analysed(panel(90, 3, 1)))
