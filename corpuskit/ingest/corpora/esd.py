"""ESD's transcripts: a file for each speaker, with an id, a text and an emotion on each line."""

from __future__ import annotations

import re

from corpuskit.formats.rows import read_text
from corpuskit.ingest.take import SourceFile, Take

_ID = r"(\d{4}_\d{6})"
_EMOTION = r"\s+(?:neutral|angry|happy|sad|surprise|中立|生气|快乐|伤心|惊喜)"


def read(file: SourceFile, takes: dict[str, Take]) -> list[str]:
    """An entry runs to the next id, since some have spaces for tabs, or are broken or joined."""
    _, *parts = re.split(_ID, read_text(file.path, most_bytes=16 << 20))
    unknown = []
    for id, entry in zip(parts[::2], parts[1::2], strict=True):
        cells = [cell for cell in re.split(r"\s*\t\s*", entry.strip()) if cell]
        text = cells[:-1] if len(cells) > 1 else [re.sub(f"(?i){_EMOTION}$", "", entry.strip())]
        if take := takes.get(id):
            take.labels["text"] = " ".join(" ".join(text).split()) or None
        else:
            unknown.append(id)
    return unknown
