import numpy as np
import pandas as pd
import pytest
from corpuskit_annotation import read_scl90
from corpuskit_annotation.scl90.scoring import FACTORS
from rated import answers

from corpuskit import CorpuskitError

CLEAN = answers(6)
RATERS = list(CLEAN.index)
WORDS = ["没有", "很轻", "中等", "偏重", "严重"]
SECRETS = ["10.1.2.3", "机密措辞", "张三"]


def read(tmp_path, table, raters=RATERS, name="q.csv", save=None, **options):
    table.to_excel(name) if name.endswith("xlsx") else table.to_csv(tmp_path / name, **save or {})
    return read_scl90(tmp_path / name, raters, **options)


def wenjuanxing(values, before=("您的编号", "您的性别", "年龄"), after=()):
    start = {"序号": range(6, 0, -1), "提交答卷时间": "2026/3/1 10:00:00", "所用时间": "312秒"}
    start |= {"来源": "微信", "来源详情": SECRETS[2], "来自IP": f"{SECRETS[0]}(山西-太原)"}
    first = dict(zip(before, [RATERS, [1, 2] * 3, 21], strict=False))
    items = {f"{SECRETS[1]}{n}号": column.tolist() for n, column in values.items()}
    asked = first | items | dict.fromkeys(after, 3)
    numbered = {f"{n}、{text}": cells for n, (text, cells) in enumerate(asked.items(), 1)}
    return pd.DataFrame(start | numbered | {"总分": 150}).set_index("序号")


@pytest.fixture
def right(tmp_path):
    return read(tmp_path, CLEAN)


def test_the_key_covers_all_but_the_seven_additional_items():
    used = [item for items in FACTORS.values() for item in items]
    assert sorted([*used, 19, 44, 59, 60, 64, 66, 89]) == list(range(1, 91))
    assert [len(items) for items in FACTORS.values()] == [12, 10, 9, 13, 10, 6, 7, 6, 10]


def test_scores_worked_by_hand(tmp_path):
    table = CLEAN[:2] * 0.0
    table.loc["r1", ["Q1", "Q58", "Q11", "Q19", "Q90"]] = [4, 2, 3, 1, 2]
    table.loc["r2", ["Q11", "Q24", "Q63", "Q8", "Q18"]] = [np.nan, np.nan, np.nan, np.nan, 4]
    first, second = (row for _, row in read(tmp_path, table).iterrows())
    nonzero = {"somatization": 0.5, "hostility": 0.5, "psychoticism": 0.2}
    assert first[first > 0].to_dict() == pytest.approx(
        nonzero | {"gsi": 12 / 90, "pst": 5, "psdi": 2.4}
    )
    assert np.isnan(second["hostility"])
    assert second["paranoid_ideation"] == 0.8


UNNUMBERED = [f"about {a}{b}" for a in "abcdefghi" for b in "klmnopqrst"]
FORMS = {
    "1 to 5": CLEAN + 1,
    "bare numbers": CLEAN.rename(columns=lambda name: name[1:]),
    "scl90_n": CLEAN.rename(columns=lambda name: f"SCL90_{name[1:]}").assign(sex=1),
    "SCL-90 item n": CLEAN.rename(columns=lambda name: f"SCL-90 item {name[1:]:0>2}"),
    "sorted as text": CLEAN.sort_index(axis=1),
    "unnumbered": CLEAN.set_axis(UNNUMBERED, axis=1),
    "english": CLEAN.map(
        ["Not at all", "A little bit", "Moderately", "Quite a bit", "Extremely"].__getitem__
    ),
    "upper case, no corner": CLEAN.rename(str.upper).rename_axis(None),
    "timed": CLEAN.set_axis(UNNUMBERED, axis=1).assign(所用时间="300秒"),
    "others too": pd.concat([answers(9, 1)[6:], CLEAN]),
    "positions": wenjuanxing(CLEAN + 1),
    "words": wenjuanxing(CLEAN.map(WORDS.__getitem__), before=["您的姓名"]),
    "lettered words": wenjuanxing(CLEAN.map(lambda n: f"{'ABCDE'[n]}.{WORDS[n]}")),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["q.csv", "q.xlsx"])
def test_forms(tmp_path, right, form, name):
    found = read(tmp_path, FORMS[form], name=name, save={"encoding": "gbk", "sep": ";"})
    pd.testing.assert_frame_equal(found, right)


def test_ready_factors(tmp_path, right):
    factors = right[list(FACTORS)].copy()
    factors.iat[0, 0] = 0.5
    headings = "躯体化 强迫症状 人际关系敏感 抑郁因子 ANX Hostility 恐怖 paranoid_ideation 精神病性"
    table = factors.set_axis(headings.split(), axis=1).assign(总分=130).round(3)
    for offset, coding in ((0, None), (1, "1-5")):
        found = read(tmp_path, table + offset, save={"sep": ";", "decimal": ","}, coding=coding)
        pd.testing.assert_frame_equal(found, factors, atol=1e-3)
    with pytest.raises(CorpuskitError, match="sum or T-score"):
        read(tmp_path, table * 12)
    with pytest.raises(CorpuskitError, match="no column is headed anxiety"):
        read(tmp_path, table.drop(columns="ANX"))


def test_a_coding_that_cannot_be_seen_is_asked_for(tmp_path):
    table = CLEAN.clip(1, 4)
    with pytest.raises(CorpuskitError, match="--scl90-coding"):
        read(tmp_path, table)
    low, high = (read(tmp_path, table, coding=coding)["gsi"] for coding in ("1-5", "0-4"))
    assert high.tolist() == pytest.approx(table.mean(axis=1).tolist())
    assert (high - low).tolist() == pytest.approx([1] * 6)


def test_a_further_question_with_small_answers_is_never_taken_for_an_item(tmp_path, right):
    table = wenjuanxing(CLEAN + 1, before=["编号", "惯用手"], after=["满意度"])
    with pytest.raises(CorpuskitError, match=r"questions 2 to 93 .* --scl90-first"):
        read(tmp_path, table)
    pd.testing.assert_frame_equal(read(tmp_path, table, first_item=3), right)


def test_raters_named_after_their_files(tmp_path, right):
    found = read(tmp_path, CLEAN, [f"pad_{name}_final" for name in RATERS])
    assert found.loc["pad_r2_final"].equals(right.loc["r2"])


def test_row_numbers_are_not_raters(tmp_path):
    table = wenjuanxing(CLEAN + 1)
    with pytest.raises(CorpuskitError, match="--scl90-rater"):
        read(tmp_path, table, list("123456"))
    assert read(tmp_path, table, list("123456"), rater_column="序号").index[0] == "6"


def changed(row, column, value):
    table = wenjuanxing(CLEAN + 1).astype(object)
    table.iat[row, column] = value
    return table


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (changed(1, 9, 7), r"row 3, column 11 \(item 2\) is not an answer"),
        (changed(1, 9, SECRETS[2]), "row 3, column 11"),
        (changed(1, 9, 0), "row 3, column 11 .* is coded 0 to 4, but"),
        (changed(1, 5, "r1"), "rows 2, 3 are the same rater's"),
        (wenjuanxing(CLEAN.drop(columns="Q45") + 1), "89 and not 90"),
        (wenjuanxing(CLEAN + 1).rename(columns={"来源详情": ""}), "row 2 has a value in column 5"),
        (wenjuanxing(CLEAN + 1).rename(columns=lambda _: SECRETS[1]), "more than one column"),
        (wenjuanxing(CLEAN.iloc[:, :20]), "neither the 90 items nor the nine factors"),
    ],
)
def test_errors_say_where_and_quote_nothing(tmp_path, table, cause):
    with pytest.raises(CorpuskitError, match=f"q.csv: .*{cause}") as caught:
        read(tmp_path, table)
    assert not any(secret in str(caught.value) for secret in SECRETS)


def test_a_counter_does_not_outvote_the_raters_own_numbers(tmp_path, right):
    numbers = list("123456")
    counted = CLEAN.set_axis(pd.Index(numbers, name="ID"))
    assert read(tmp_path, counted, numbers).loc["1"].equals(right.loc["r1"])
    with pytest.raises(CorpuskitError, match="two columns could"):
        read(tmp_path, counted.assign(Kennung=numbers[::-1]), numbers)
    found = read(tmp_path, counted.assign(标注员号=[*"65432", ""]), numbers)
    assert found.loc["6"].equals(right.loc["r1"])
    with pytest.raises(CorpuskitError, match="--scl90-rater"):
        read(tmp_path, counted.rename_axis(None), numbers)
