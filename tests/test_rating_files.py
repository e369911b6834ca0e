"""Ratings as people keep them."""

import openpyxl
import pandas as pd
import pytest
from corpuskit_annotation import read_ratings
from corpuskit_annotation.scl90.scoring import FACTORS
from rated import PAD, answers, panel

from corpuskit import CorpuskitError

CLEAN = panel(9, 3)
WIDE = CLEAN.pivot(index=["item", "emotion"], columns="rater", values=PAD)
CHINESE = dict(zip(CLEAN, ["文件名", "标注者", "情感", "愉悦度", "激活度", "优势度"], strict=True))


def contents(source, **options):
    read = read_ratings(source, **options)
    table = read.table.astype({"item": "str", "rater": "str"})
    table.insert(2, "emotion", table["item"].map(read.emotions))
    return sorted(table.dropna(axis=1, how="all").to_numpy().tolist())


def right(*without):
    return sorted(CLEAN.drop(columns=list(without)).to_numpy().tolist())


def flat(heading):
    table = WIDE.set_axis([heading(*pair) for pair in WIDE], axis=1)
    return table.reset_index()


def written(tmp_path, text, name="t.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


SHAPES = {
    "long": CLEAN,
    "chinese": CLEAN.rename(columns=CHINESE),
    "letters": CLEAN.set_axis(["File name", "Annotator ID", "EMOTION", "V", "a", "D"], axis=1),
    "ranges": CLEAN.set_axis(
        ["utt_id", "judge", "Emotion", "Valence (1-7)", "激活度(A)", "dominance_rating"], axis=1
    ),
    "counter and extras": CLEAN.assign(id=range(27), notes="x", P_comment="y", speaker="DP"),
    "tidy": CLEAN.melt(["item", "rater", "emotion"], var_name="Dimension", value_name="Score"),
    "r1_P": flat(lambda d, r: f"{r}_{d[0].upper()}"),
    "P.r1": flat(lambda d, r: f"{d[0].upper()}.{r}"),
    "pleasure (r1)": flat(lambda d, r: f"{d} ({r})"),
    "r1愉悦度": flat(lambda d, r: r + CHINESE[d]),
    "with means": flat(lambda d, r: f"{r} {d}").assign(P_mean=4.2, **{"SD arousal": 0.1}),
    "by dimension": WIDE.stack(0).rename_axis(["item", "emotion", "dimension"]).reset_index(),
    "a row of means": pd.concat([CLEAN, pd.DataFrame([{"item": "Mean", "pleasure": 3.3}])]),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", None])
def test_shapes(tmp_path, shape, suffix):
    source = SHAPES[shape].reset_index(drop=True)
    if suffix:
        save = source.to_csv if suffix == ".csv" else source.to_excel
        save(source := tmp_path / f"t{suffix}", index=False)
    assert contents(source) == right()


@pytest.mark.parametrize("encoding", ["gbk", "utf-16", "utf-8-sig"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_as_excel_saves_it(tmp_path, encoding, separator):
    table = CLEAN.astype(dict.fromkeys(PAD, float)).rename(columns=CHINESE)
    text = table.to_csv(sep=separator, index=False, decimal=",", lineterminator="\r\n\r\n")
    (tmp_path / "t.csv").write_bytes(f"情感标注结果\r\n\r\n{text}".encode(encoding))
    assert contents(tmp_path / "t.csv") == right()


@pytest.mark.parametrize("swap", [False, True])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_merged_headers(tmp_path, swap, suffix):
    table = WIDE.swaplevel(axis=1).sort_index(axis=1) if swap else WIDE
    (table.to_csv if suffix == ".csv" else table.to_excel)(tmp_path / f"t{suffix}")
    assert contents(tmp_path / f"t{suffix}") == right()
    assert contents(table) == right()


def test_a_row_for_each_rater(tmp_path):
    table = CLEAN.pivot(index="rater", columns="item", values=PAD)
    table.set_axis([f"{item}_{name}" for name, item in table], axis=1).to_csv(tmp_path / "t.csv")
    assert contents(tmp_path / "t.csv") == right("emotion")


def test_a_file_for_each_rater(tmp_path):
    for rater, rows in CLEAN.groupby("rater"):
        rows.drop(columns="rater").to_csv(tmp_path / f"{rater}.csv", index=False)
        (tmp_path / "apart" / rater).mkdir(parents=True)
        rows.drop(columns="rater").to_excel(tmp_path / "apart" / rater / "x.xlsx", index=False)
    for junk in ("._r1.csv", "~$r1.xlsx", "README.txt", "scl.csv"):
        written(tmp_path, "junk", junk)
    assert contents(tmp_path, ignore=["scl.csv"]) == right()
    assert contents(sorted(tmp_path.glob("apart/*/x.xlsx"))) == right()


def workbook(path, sheets):
    with pd.ExcelWriter(path) as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    return path


MEANS = CLEAN.groupby("item")[PAD].mean().reset_index()
ITEMS = CLEAN[["item", "emotion"]].drop_duplicates()
BOOKS = {
    "raters": {
        "Read me": pd.DataFrame({"Rate each item": ["from 1 to 7"]}),
        **{rater: rows.drop(columns="rater") for rater, rows in CLEAN.groupby("rater")},
        "平均": MEANS,
    },
    "dimensions": {name: WIDE[name].reset_index() for name in PAD},
    "parts": {"week 1": CLEAN[:12], "week 2": CLEAN[12:], "labels": MEANS},
    "metadata": {"items": ITEMS, "ratings": CLEAN.drop(columns="emotion")},
}


@pytest.mark.parametrize("book", BOOKS)
def test_sheets(tmp_path, book):
    assert contents(workbook(tmp_path / "t.xlsx", BOOKS[book])) == right()


def test_emotions_in_a_file_of_their_own(tmp_path):
    CLEAN.drop(columns="emotion").to_csv(tmp_path / "a.csv", index=False)
    ITEMS.to_csv(tmp_path / "b.csv", index=False)
    assert contents([tmp_path / "a.csv", tmp_path / "b.csv"]) == right()


def test_raters_with_the_letters_of_dimensions(tmp_path):
    path = written(tmp_path, "item,A_P,A_A,B_P,B_A,D_P,D_A\nx,1,2,3,4,5,6\n")
    assert contents(path) == [["x", "A", 1, 2], ["x", "B", 3, 4], ["x", "D", 5, 6]]
    path = written(tmp_path, ",A,D\nx,1,2\n")
    assert contents(path, dimension="valence") == [["x", "A", 1], ["x", "D", 2]]


def test_named_columns(tmp_path):
    path = written(tmp_path, "wer,was,Q1,Q2,emotion\nann,x,1,2,a\nbo,x,3,4,a\n")
    columns = {"annotator": "WER", "item": "was", "P": "Q1", "Naturalness": "Q2", "emotion": ""}
    assert contents(path, columns=columns) == [["x", "ann", 1, 2], ["x", "bo", 3, 4]]
    assert read_ratings(path, columns=columns).dimensions == ["pleasure", "naturalness"]


def test_gaps_fractions_and_times(tmp_path):
    text = "item;rater;P;A;RT (ms)\nx;a;-2,125;NA;1200\nx;b;(空);0;900\ny;a;;;5\ny;b;3;.;\n"
    table = read_ratings(written(tmp_path, text), scale=(-3, 3)).table
    assert table.iloc[:, 2:].fillna(99).to_numpy().tolist() == [
        [-2.125, 99, 1200],
        [99, 0, 900],
        [3, 99, 99],
    ]


def test_ids_that_a_spreadsheet_changed_are_one_item(tmp_path):
    text = "item,rater,P\n007,ann,1\n7,bo,2\n008.WAV,Ann,3\n008.wav,bo,4\n009,ann,5\n"
    read = read_ratings(written(tmp_path, text))
    assert (list(read.raters), len(read.items), read.items[0]) == (["ann", "bo"], 3, "007")
    assert "7 as 007" in " ".join(read.notes)


def test_ids_that_everyone_rated_in_both_spellings_are_two(tmp_path):
    rows = "".join(f"{item},{rater},4\n" for item in ("007", "7", "e", "E") for rater in "xy")
    assert len(read_ratings(written(tmp_path, f"item,rater,P\n{rows}")).items) == 4


def test_zero_padded_numbers_in_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["item", "rater", "P"], [7, 1, 4]):
        book.active.append(row)
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert contents(tmp_path / "t.xlsx") == [["007", "1", 4]]


def test_emotion_or_category():
    votes = CLEAN.assign(emotion=["Happy", "sad", "happy"] * 9)
    assert read_ratings(votes).table["category"].tolist() == ["happy", "sad", "happy"] * 9
    assert read_ratings(votes).emotions.isna().all()
    assert contents(CLEAN.rename(columns={"emotion": "category"})) == right()
    assert read_ratings(CLEAN[["item", "rater", "emotion"]]).dimensions == ["category"]
    both = read_ratings(CLEAN.assign(category=CLEAN["emotion"]))
    assert (both.dimensions[-1], both.emotions["000"]) == ("category", "happy")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "Title\n\nitem,rater,P\nx,a,1\nx,b,9\n",
            "row 5: P is 9, off the scale of 1 to 7.*--scale",
        ),
        ("item,rater,clarity\nx,a,6\n", "row 2: clarity is 6.*1 to 5.*--listening-scale"),
        ("item,a_P,a_A,b_P\nx,1,2,3\ny,1,0,3\n", "row 3: a_A is 0, off"),
        ("item,rater,P\nx,a,four\n", "row 2: P is 'four', not a number"),
        ("item,rater,P\nx,a,inf\n", "row 2: P is 'inf'"),
        ("item,rater,P\nx,a,1\ny,a,2\nx,a,1\n", "row 4: a has rated the pleasure of x.*row 2"),
        ("item,rater,P\nx,a,1\ny,a,2\nx,A,3\n", "row 4: a has rated"),
        ("item,a_P,b_P,a_A\nx,1,2,3\nx,1,2,3\n", "row 3: a has rated.*row 2"),
        ("item,wer,P\nx,a,1\nx,b,2\n", "--column rater=HEADING"),
        ("item,rater,P\nx,a,1\n,b,2\n", "row 3: P is 2, but the item is empty"),
        ("item,rater,P\nx,a,1\nx,,2\n", "row 3: P is 2, but the rater is empty"),
        ("item,rater,emotion,P\nx,a,sad,1\nx,b,sat,2\n", "row 3: .* is sat, but sad in row 2"),
        ("item,rater,P,V\nx,a,1,2\n", "P, V all mean pleasure"),
        ("item,A1,A2\nx,1,2\n", "--dimension"),
        ("item,j1,j2\nx,1,2\n", "--dimension"),
        ("was,rater,P\nx,a,1\n", "--column item=HEADING"),
        ("item,rater,P\n", "no ratings"),
        ("item,rater,P\nx,a,\n", "no ratings"),
    ],
)
def test_a_fault_is_named_with_its_row(tmp_path, text, cause):
    with pytest.raises(CorpuskitError, match=f"t.csv: .*{cause}"):
        read_ratings(written(tmp_path, text))


def test_a_repeat_across_files_names_both(tmp_path):
    files = [written(tmp_path, "item,rater,P\nx,a,1\n", name) for name in ("a.csv", "b.csv")]
    with pytest.raises(CorpuskitError, match=r"b.csv: row 2: .* row 2 of .*a.csv"):
        read_ratings(files)


def test_a_matrix_without_a_header_loses_no_row(tmp_path):
    with pytest.raises(CorpuskitError, match="first row holds numbers"):
        read_ratings(written(tmp_path, "5,2,3\n1,2,3\n"), dimension="P")
    assert len(read_ratings(written(tmp_path, "1,2,3\n1,2,3\n"), dimension="P").table) == 3


ROWS = [["u1", "ann", 1], ["u1", "bo", 2], ["u2", "ann", 3], ["u2", "bo", 4]]


@pytest.mark.parametrize(
    "files",
    [
        {
            "pleasure": "序号,item,speaker,duration,ann,bo,均分,N|"
            "1,u1,1,2.5,1,2,1.5,2|2,u2,2,3,3,4,3.5,2"
        },
        {"t": "item,ann_P,bo_P|u1,1,2|u2,3,4|Mittelwert,2,3|Std. Deviation,1.4,1.4|N,2,2"},
        {"t": "ID,sentence,rater,P|u1,1,ann,1|u1,1,bo,2|u2,1,ann,3|u2,1,bo,4"},
        {"t": "ID,sentence,rater,P|1,u1,ann,1|2,u1,bo,2|3,u2,ann,3|4,u2,bo,4"},
        {"ann": "item,P,emotion_id,emotion_name|u1,1,7,a|u2,3,7,a", "bo": "item,P|u1,2|u2,4"},
    ],
    ids=str,
)
def test_what_is_no_rater_and_no_item(tmp_path, files):
    paths = [
        written(tmp_path, text.replace("|", "\n"), f"{name}.csv") for name, text in files.items()
    ]
    assert contents(paths) == ROWS


@pytest.mark.parametrize("raters", [["Max", "Li Min", "SD", "x"], ["A", "B", "C", "D"]])
def test_raters_whose_names_mean_something_else(tmp_path, raters):
    right = sorted(["u1", rater, n] for n, rater in enumerate(raters, 1))
    own = {rater: pd.DataFrame({"item": ["u1"], "P": n}) for n, rater in enumerate(raters, 1)}
    assert contents(workbook(tmp_path / "t.xlsx", own)) == right
    assert (
        contents(pd.concat(own, names=["rater", None]).reset_index("rater").reset_index(drop=True))
        == right
    )
    assert (
        contents(written(tmp_path, f"item,{','.join(raters)}\nu1,1,2,3,4", "valence.csv")) == right
    )
    files = [written(tmp_path, f"item,score\nu1,{n}", f"{r}.csv") for n, r in enumerate(raters, 1)]
    assert contents(files) == right


def test_files_named_after_a_rater_and_a_dimension(tmp_path):
    names = ["ann_valence", "ann_arousal", "bo_valence", "bo_arousal"]
    files = [written(tmp_path, f"item,score\nu1,{n}", f"{x}.csv") for n, x in enumerate(names, 1)]
    assert contents(files) == [["u1", "ann", 1, 2], ["u1", "bo", 3, 4]]


@pytest.mark.parametrize("corner", ["ID", ""])
def test_headings_that_name_clips_make_the_rows_raters(tmp_path, corner):
    path = written(tmp_path, f"{corner},clip1_P,clip1_A,clip2_P,clip2_A\nann,1,2,3,4")
    assert contents(path) == [["clip1", "ann", 1, 2], ["clip2", "ann", 3, 4]]


@pytest.mark.parametrize(
    "text",
    [
        "item,emotion,a_emotion,b_emotion\nu1,angry,sad,angry",
        "item,rater,intended emotion,emotion\nu1,a,angry,sad\nu1,b,angry,angry",
    ],
)
def test_votes_beside_the_intended_emotion(tmp_path, text):
    right = [["u1", "a", "angry", "sad"], ["u1", "b", "angry", "angry"]]
    assert contents(written(tmp_path, text)) == right


def test_merged_emotions_are_not_lost_in_silence(tmp_path):
    path = written(tmp_path, "item,emotion,a_P,b_P\n1,sad,1,1\n2,,1,1\n3,happy,5,5\n4,,5,5")
    with pytest.raises(CorpuskitError, match=r"row 3: 2 has no emotion.*merged"):
        read_ratings(path)


@pytest.mark.parametrize("name", ["SCL-90", "Sheet2"])
def test_a_questionnaire_in_the_same_workbook_is_not_ratings(tmp_path, name):
    factors = pd.DataFrame(2.5, ["ann", "bo"], list(FACTORS)).rename_axis("ID").reset_index()
    matrix = pd.DataFrame({"item": ["u1", "u2"], "ann": [1, 3], "bo": [2, 4]})
    items = answers(2).add(1).rename_axis("ID").reset_index()
    path = workbook(tmp_path / "t.xlsx", {name: factors, "Ratings": matrix, "Sheet3": items})
    assert contents(path, dimension="P") == ROWS
    with pytest.raises(CorpuskitError, match="looks like a questionnaire"):
        read_ratings(factors, dimension="P")


def test_a_hidden_sheet_is_mentioned(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "t.xlsx", {"a": CLEAN, "old": CLEAN}))
    book["old"].sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    assert "old (hidden)" in " ".join(read_ratings(tmp_path / "t.xlsx").notes)
