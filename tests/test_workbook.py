"""Each kind of cell comes out as a spreadsheet shows it, and hostile sheets are refused."""

import datetime as dt
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from corpuskit.errors import FileError
from corpuskit.formats.workbook import read_workbook

SHEET = "xl/worksheets/sheet1.xml"
SPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
CELLS = [
    (" 愤怒 & <b> ", " 愤怒 & <b> "),
    (3.0, "3"),
    (-0.125, "-0.125"),
    (1e-7, "1e-07"),
    (True, "True"),
    (None, ""),
    ("#DIV/0!", "#DIV/0!"),
    (dt.date(2024, 2, 29), "2024-02-29"),
    (dt.datetime(2024, 3, 1, 9, 30), "2024-03-01 09:30:00"),
    (dt.time(0, 1, 2), "00:01:02"),
    (CellRichText("an", TextBlock(InlineFont(b=True), "ger")), "anger"),
]


def test_every_kind_of_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append([value for value, _ in CELLS])
    book.active["AB9"], book.active["AB9"].number_format = 0.5, "0.00%"
    book.create_sheet("old").sheet_state = "hidden"
    book.save(tmp_path / "t.xlsx")
    rows = [(1, [text for _, text in CELLS]), (9, [""] * 27 + ["0.5"])]
    assert read_workbook(tmp_path / "t.xlsx") == ({"Sheet": rows}, ["old"])


def with_sheet(folder, xml):
    openpyxl.Workbook().save(folder / "empty.xlsx")
    with (
        zipfile.ZipFile(folder / "empty.xlsx") as old,
        zipfile.ZipFile(folder / "t.xlsx", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, xml if name == SHEET else old.read(name))
    return folder / "t.xlsx"


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        (f'<a xmlns="{SPACE}"><row><c><v>1</v>', "not a readable"),
        (
            f'<a xmlns="{SPACE}">' + '<row><c r="XFD1"><v>1</v></c></row>' * 300 + "</a>",
            "far apart",
        ),
    ],
    ids=["cut", "sparse"],
)
def test_what_is_refused(tmp_path, xml, cause):
    with pytest.raises(FileError, match=rf"t\.xlsx.*{cause}"):
        read_workbook(with_sheet(tmp_path, xml))
