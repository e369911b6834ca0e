"""The rows of an xlsx workbook, as the text that a spreadsheet shows.

openpyxl takes twice as long. calamine drops the formats that make 7 into 007, and sets aside
memory for every cell between two far ones.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable
from datetime import datetime, time
from functools import cache
from pathlib import Path
from xml.parsers import expat
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from corpuskit.errors import FileError
from corpuskit.formats.rows import MOST_BYTES, MOST_CELLS, Row, refuse_large_table
from corpuskit.formats.source import opened, refuse_oversized, refuse_sparse

_FREELY_PACKED_BYTES, _TIGHTEST = 64 << 20, 200
_LAST_ROW = 1 << 31

Attributes = dict[str, str]


def read_workbook(path: Path) -> tuple[dict[str, list[Row]], list[str]]:
    """The non-empty rows of each visible sheet, by its name; and the hidden sheets' names."""
    with opened(path) as (file, size):
        try:
            archive = ZipFile(file)
            most = min(4 * MOST_BYTES, max(_FREELY_PACKED_BYTES, _TIGHTEST * size))
            refuse_oversized(path, sum(one.file_size for one in archive.infolist()), most)
            return _Book(path, archive).sheets()
        except FileError:
            raise
        except Exception as error:  # zipfile and expat have many, and any attribute may be wrong
            raise FileError(path, f"this is not a readable Excel workbook ({error}).") from error


class _Book:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self._path, self._archive, self._cells, self._filled = path, archive, 0, 0
        self._members = {one.filename.lower(): one for one in archive.infolist()}
        main = dict(self._related("").values())["officeDocument"]
        self._parts, self._outline = (
            self._related(main),
            self._elements(main, "sheet", "workbookPr"),
        )
        kinds = dict(self._parts.values())
        self._strings: list[str] = []
        if "sharedStrings" in kinds:
            self._scan(kinds["sharedStrings"], "si", lambda _, text: self._strings.append(text), {})
        self._formats = self._number_formats(kinds["styles"]) if "styles" in kinds else []
        self._from_1904 = any(one.get("date1904") in ("1", "true") for _, one in self._outline)

    def sheets(self) -> tuple[dict[str, list[Row]], list[str]]:
        visible, hidden = {}, []
        for about in (about for name, about in self._outline if name == "sheet"):
            kind, part = self._parts.get(about.get("id", ""), ("", ""))
            if kind == "worksheet" and about.get("state", "visible") == "visible":
                visible[about["name"]] = self._rows(part)
            elif kind == "worksheet":
                hidden.append(about["name"])
        return visible, hidden

    def _scan(
        self,
        part: str,
        holder: str,
        take: Callable[[Attributes, str], None],
        watch: dict[str, Callable[[Attributes], None]],
    ) -> None:
        """Give ``take`` each ``holder`` element with its text, and ``watch`` the elements it names.

        A sheet has millions of elements, so only those that hold text are followed to their end.
        """
        parser, pieces = expat.ParserCreate(), list[str]()
        held: Attributes | None = None
        reading_aid = False

        def start(name: str, attributes: Attributes) -> None:
            nonlocal held, reading_aid
            if ":" in name:
                name = name.partition(":")[2]
            if name == "v" or (name == "t" and not reading_aid):
                parser.CharacterDataHandler, parser.EndElementHandler = pieces.append, end
            elif name == holder or name in watch:
                if held is not None:
                    take(held, "".join(pieces))
                pieces.clear()
                held, reading_aid = attributes if name == holder else None, False
                if held is None:
                    watch[name](attributes)
            elif name == "rPh":
                reading_aid = True

        def end(_: str) -> None:
            parser.CharacterDataHandler = parser.EndElementHandler = None

        def doctype(*_: object) -> None:
            raise ValueError("its XML has a DOCTYPE")

        parser.StartElementHandler, parser.StartDoctypeDeclHandler = start, doctype
        if (member := self._members[part.lower()]).compress_type not in (ZIP_STORED, ZIP_DEFLATED):
            raise ValueError("it is packed in an unusual way")
        with self._archive.open(member) as file:
            while data := file.read(1 << 22):
                parser.Parse(data)
        parser.Parse(b"", True)
        if held is not None:
            take(held, "".join(pieces))

    def _elements(self, part: str, *names: str) -> list[tuple[str, Attributes]]:
        found: list[tuple[str, Attributes]] = []

        def keep(name: str) -> Callable[[Attributes], None]:
            return lambda own: found.append((name, {k.split(":")[-1]: v for k, v in own.items()}))

        self._scan(part, "", lambda *_: None, {name: keep(name) for name in names})
        return found

    def _related(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and the name of each part that this one refers to."""
        folder, name = posixpath.split(part)
        return {
            one["Id"]: (
                posixpath.basename(one["Type"]),
                posixpath.normpath(posixpath.join("/", folder, one["Target"])).lstrip("/"),
            )
            for _, one in self._elements(
                posixpath.join(folder, f"_rels/{name}.rels"), "Relationship"
            )
        }

    def _number_formats(self, part: str) -> list[int | str]:
        """For each style of cell, its format, or the number of one of Excel's own."""
        found = self._elements(part, "numFmt", "cellXfs", "xf", "dxfs")
        names = [name for name, _ in found]
        first = names.index("cellXfs") if "cellXfs" in names else len(names)
        own = {
            one["numFmtId"]: one["formatCode"] for name, one in found[:first] if name == "numFmt"
        }
        numbers = (one.get("numFmtId", "0") for name, one in found[first:] if name == "xf")
        return [own.get(number) or int(number) for number in numbers]

    def _rows(self, part: str) -> list[Row]:
        rows: list[Row] = []
        cells: list[str] = []
        line, column, shown = 0, -1, cache(self._shown)

        def next_row(attributes: Attributes) -> None:
            nonlocal cells, line, column
            if any(map(str.strip, cells)):
                rows.append((line, cells))
            self._cells += len(cells)
            if self._cells > MOST_CELLS:
                refuse_large_table(self._path, cells=self._cells)
            cells, line, column = [], int(float(attributes.get("r", line + 1))), -1
            if not 0 < line < _LAST_ROW:
                raise ValueError(f"it has a row {line}")

        def take(cell: Attributes, text: str) -> None:
            nonlocal column
            column = _column(cell["r"].rstrip("0123456789")) if "r" in cell else column + 1
            if not text:
                return
            value = shown(text, cell.get("t"), cell.get("s"))
            self._filled += 1
            if column == len(cells) < 256:
                cells.append(value)
                return
            refuse_large_table(self._path, columns=column + 1)
            refuse_sparse(self._path, self._filled, self._cells + column, "its cells lie far apart")
            cells.extend([""] * (column + 1 - len(cells)))
            cells[column] = value

        self._scan(part, "c", take, {"row": next_row})
        next_row({})
        return rows

    def _shown(self, text: str, kind: str | None, style: str | None) -> str:
        if kind == "s":
            return _unescaped(self._strings[int(text)])
        if kind == "b":
            return str(bool(int(text)))
        if kind == "d":
            return text.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
        if kind not in (None, "n"):
            return _unescaped(text)
        number = float(text) if re.search("[.eE]", text) else int(text)
        if isinstance(number, float) and number.is_integer():
            number = int(number)
        place = int(style or 0)
        form = self._formats[place] if place < len(self._formats) else 0
        if isinstance(form, str) and isinstance(number, int) and not form.strip("0"):
            return str(number).zfill(len(form))
        return str(number if form in (0, "General") else _dated(number, form, self._from_1904))


def _dated(number: float, form: int | str, from_1904: bool) -> object:
    """A date, time or duration if the format is of one; else the number."""
    from openpyxl.styles import numbers
    from openpyxl.utils import datetime as dates

    code = form if isinstance(form, str) else numbers.BUILTIN_FORMATS.get(form, "")
    if not numbers.is_date_format(code):
        return number
    epoch = dates.CALENDAR_MAC_1904 if from_1904 else dates.CALENDAR_WINDOWS_1900
    try:
        value = dates.from_excel(number, epoch, timedelta=numbers.is_timedelta_format(code))
    except (OverflowError, ValueError):
        return "#VALUE!"
    return value.date() if isinstance(value, datetime) and value.time() == time() else value


def _unescaped(text: str) -> str:
    """Excel writes a carriage return, and an underscore that looks like this, by its number."""
    return text.replace("_x000D_", "").replace("_x005F_", "_")


@cache
def _column(letters: str) -> int:
    """From 0, for A."""
    if not re.fullmatch("[A-Z]{1,3}", letters := letters.replace("$", "").upper()):
        raise ValueError(f"it has a column {letters[:12]!r}")
    return sum((ord(one) - 64) * 26**place for place, one in enumerate(reversed(letters))) - 1
