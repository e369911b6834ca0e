"""Workbooks are read as openpyxl reads them, however their XML is spelled."""

import datetime as dt
import zipfile

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.utils.datetime import CALENDAR_MAC_1904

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


@pytest.mark.parametrize("dates", ["1900", "1904", "iso"])
def test_every_kind_of_cell(tmp_path, dates):
    book = openpyxl.Workbook(iso_dates=dates == "iso")
    if dates == "1904":
        book.epoch = CALENDAR_MAC_1904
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


def test_prefixes_indents_formulas_and_cells_without_addresses(tmp_path):
    xml = f"""<x:worksheet xmlns:x="{SPACE}"><x:sheetData>
      <x:row><x:c t="inlineStr"><x:is>
          <x:r><x:t>怒</x:t></x:r> <x:r><x:t>り</x:t></x:r>
          <x:rPh sb="0" eb="1"><x:t>イカ</x:t></x:rPh>
        </x:is></x:c>
        <x:c/><x:c><x:f>1+1</x:f> <x:v>2</x:v></x:c></x:row>
      <x:row r='4'><x:c r='B4' t='str'><x:f>A1</x:f><x:v>007</x:v></x:c>
        <x:c><x:v>5</x:v></x:c></x:row>
    </x:sheetData></x:worksheet>"""
    path = with_sheet(tmp_path, xml)
    rows = [(1, ["怒り", "", "2"]), (4, ["", "007", "5"])]
    assert read_workbook(path)[0] == {"Sheet": rows}
    theirs = openpyxl.load_workbook(path, data_only=True).active
    assert [theirs[at].value for at in ("A1", "C1", "B4", "C4")] == ["怒り", 2, "007", 5]


@pytest.mark.parametrize(
    ("xml", "cause"),
    [
        ("<!DOCTYPE a><a/>", "DOCTYPE"),
        ("<a><row><c><v>1</v>", "not a readable"),
        ('<a><row r="99999999999"/></a>', "row 99999999999"),
        ("<a>" + '<row><c r="XFD1"><v>1</v></c></row>' * 300 + "</a>", "far apart"),
    ],
    ids=["doctype", "cut", "row", "sparse"],
)
def test_what_is_refused(tmp_path, xml, cause):
    with pytest.raises(FileError, match=rf"t\.xlsx.*{cause}"):
        read_workbook(with_sheet(tmp_path, xml))
