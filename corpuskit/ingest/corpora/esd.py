"""ESD's transcripts: a file for each speaker, with an id, a text and an emotion on each line."""

from __future__ import annotations

import re

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text
from corpuskit.ingest.take import SourceFile, Take

_ID = r"(\d{4}_\d{6})"
_EMOTION = r"(?i) (?:neutral|angry|happy|sad|surprise|中立|生气|快乐|伤心|惊喜)$"


def read(file: SourceFile, takes: dict[str, Take]) -> list[str]:
    """An entry runs to the next id, since some have spaces for tabs, or are broken or joined."""
    _, *parts = re.split(_ID, read_text(file.path, most_bytes=16 << 20))
    if not parts:
        raise FileError(file.path, "no line starts with an id such as 0001_000020.")
    unknown = []
    for id, entry in zip(parts[::2], parts[1::2], strict=True):
        cells = [" ".join(cell.split()) for cell in entry.split("\t") if cell.strip()]
        text = cells[:-1] if len(cells) > 1 else [re.sub(_EMOTION, "", cell) for cell in cells]
        if take := takes.get(id):
            take.labels["text"] = " ".join(text) or None
        else:
            unknown.append(id)
    return unknown
