import openpyxl
import pandas as pd
import pytest

from corpuskit.errors import FileError
from corpuskit.formats.cells import decimal, typed
from corpuskit.formats.table import csv_bytes, read_table

ROWS = [["id", "text", "score"], ["007", "今天下雨了", "1.5"], ["012", "我们去上班", "12.25"]]


def save(path, rows=ROWS, separator=",", encoding="utf-8", end="\n", before=""):
    path.write_bytes((before + end.join(separator.join(row) for row in rows)).encode(encoding))
    return path


def values(path, **options):
    table = read_table(path, keys=["id"], **options)
    return {name: typed(column, path).tolist() for name, column in table.items()}


RIGHT = {"id": ["007", "012"], "text": ["今天下雨了", "我们去上班"], "score": [1.5, 12.25]}


@pytest.mark.parametrize(
    "form",
    [
        {},
        {"separator": "\t"},
        {"separator": ";"},
        {"separator": ", "},
        {"encoding": "utf-8-sig"},
        {"encoding": "utf-16"},
        {"encoding": "gbk"},
        {"end": "\r\n"},
        {"end": "\r"},
        {"end": "\n\n,,\n"},
        {"end": ",,\n"},
        {"before": "Ratings of March\n\n"},
        {"before": "Ratings, March,,\nmade by,the lab,in Taiyuan\n"},
        {"before": "sep=;\n", "separator": ";"},
        {"rows": [[f'"{cell}"' for cell in row] for row in ROWS]},
        {"rows": [[cell.replace(".", ",") for cell in row] for row in ROWS], "separator": ";"},
        {"rows": [["", *ROWS[0]], ["0", *ROWS[1]], ["1", *ROWS[2]]]},
        {"rows": [*ROWS[:2], ROWS[0], ROWS[2]]},
    ],
    ids=str,
)
def test_a_table_as_people_save_it(tmp_path, form):
    assert values(save(tmp_path / "t.csv", **form)) == RIGHT


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["Müller", "José"]),
        ("cp1252", ["naïve", "plain"]),
        ("cp949", ["오늘 비가 왔다", "기쁨"]),
        ("gbk", ["男", "女"]),
        ("gbk", ["愤怒", "高兴"]),
        ("utf-8", ["é", "男"]),
    ],
)
def test_short_texts_in_other_encodings(tmp_path, encoding, words):
    rows = [["id", "text"], ["a", words[0]], ["b", words[1]]]
    path = save(tmp_path / "t.csv", rows, encoding=encoding)
    assert values(path)["text"] == words
    assert values(path, encoding=encoding)["text"] == words


def test_a_workbook_with_a_notes_sheet_a_title_and_padded_numbers(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me", "first"])
    sheet = book.create_sheet()
    for row in (["March"], [], ROWS[0], [7, ROWS[1][1], 1.5], [], ["012", ROWS[2][1], 12.25]):
        sheet.append(row)
    sheet["A4"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert values(tmp_path / "t.xlsx") == RIGHT
    assert read_table(tmp_path / "t.xlsx", keys=["id"]).index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("cells", "right"),
    [
        (["1", "", "NA"], [1, None, None]),
        (["1,5", "1,234"], [1.5, 1.234]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["4,5", "1.200"], [4.5, 1200]),
        (["1 200,5", "1.200,5"], [1200.5, 1200.5]),
        (["4,5", "4.25"], [4.5, 4.25]),
        (["1.234", "+2"], [1.234, 2]),
        (["−1", "２"], [-1, 2]),
        (["NA", "DP"], ["NA", "DP"]),
        (["1e5", "2e3"], ["1e5", "2e3"]),
        (["1e-300", "2E+03"], [1e-300, 2000]),
        (["1e+999"], ["1e+999"]),
        (["12345678901234567890"], ["12345678901234567890"]),
    ],
)
def test_typing(cells, right):
    column = typed(pd.Series(cells, name="x"), "t.csv")
    assert [None if pd.isna(value) else value for value in column] == right


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "id;n\na;1,234\n", "row 2, n is 1,234.*decimals or thousands"),
        ("t.csv", "id,n\na,1\nb,1,5\n", "row 3 has '5' in column 3"),
        ("t.csv", "id,n,N\na,1,2\n", "more than one column"),
        ("t.csv", 'id,n\na,"open\nb,2\n', "quote"),
        ("t.csv", "\n\n", "no table"),
        ("t.xlsx", "id,n\n", "not a readable Excel"),
        ("t.xls", "x", "save it as .xlsx"),
    ],
)
def test_what_cannot_be_read_one_way_is_an_error(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        values(tmp_path / name)


@pytest.mark.parametrize(
    "header",
    [
        ",ann,,bo,\nid,P,A,P,A",
        "id,ann,,bo,\n,P,A,P,A",
        "March\nid,ann,ann,bo,bo\nid,P,A,P,A",
        "rater,ann,ann,bo,bo\ndimension,P,A,P,A\nid,,,,",
    ],
)
def test_a_header_on_two_rows(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"{header}\n007,1,2,1,4\n")
    right = {"id": ["007"], "ann P": [1], "ann A": [2], "bo P": [1], "bo A": [4]}
    assert values(tmp_path / "t.csv") == right


def test_a_first_row_of_data_is_no_second_header(tmp_path):
    (tmp_path / "t.csv").write_text("id,a,b,\n,1,1,\nx,2,3,\n")
    assert read_table(tmp_path / "t.csv", keys=["id"])["a"].tolist() == ["1", "2"]


def test_small_numbers():
    cells = ["4,125", " 05", "−1.5", "３", "4.", "4 5", "1_0", "inf", "1,2,3", "4-5"]
    assert [decimal(cell) for cell in cells] == [4.125, 5, -1.5, 3, 4, *[None] * 5]


def test_formulas_are_written_as_text_and_read_back(tmp_path):
    ids = ["=1+1", "@x", "-a", "+SUM(A1)", "'=x", "-3", "007", "愤怒"]
    data = csv_bytes(pd.DataFrame({"id": ids, "=n": -1.5}))
    lines = data.decode().splitlines()
    assert lines[:3] == ["\ufeffid,'=n", '"\'=1+1",-1.5', '"\'@x",-1.5']
    assert [line[1] for line in lines[3:]] == ["'", "'", "'", "-", "0", "愤"]
    (tmp_path / "t.csv").write_bytes(data)
    assert read_table(tmp_path / "t.csv", keys=["id"])["id"].tolist() == ids
