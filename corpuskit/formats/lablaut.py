"""EmoDB's phone labels: after a header, a start time, -1, a SAMPA phone and diacritics."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text

_LINE = re.compile(r"\s*(\d++\.?\d*+)\s+-?\d+ ?([^\s+\-\[]*)(.*)")


def read_spans(path: Path) -> Iterator[tuple[str, float, float, str]]:
    """A line without a phone only changes the diacritics of the phone that goes on."""
    lines = read_text(path, encoding="latin-1", most_bytes=16 << 20).splitlines()
    first = next((i + 1 for i, line in enumerate(lines) if line.strip() == "#"), None)
    if first is None:
        raise FileError(path, "no line with # ends its header.")
    marks = []
    for number, line in enumerate(lines[first:], first + 1):
        if found := _LINE.fullmatch(line):
            marks.append((float(found[1]), found[2], " ".join(found[3].split())))
        elif line.strip():
            raise FileError(path, f"line {number} is not a time and a label.")
    for (start, phone, _), (stop, _, _) in pairwise(
        [one for one in marks[:-1] if one[1]] + marks[-1:]
    ):
        yield "phone", start, stop, "" if phone == "." else phone
    for (start, _, diacritics), (stop, _, _) in pairwise(marks):
        yield "diacritics", start, stop, diacritics
