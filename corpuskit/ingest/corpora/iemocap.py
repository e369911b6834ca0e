"""IEMOCAP's evaluations and transcriptions: a file of each for a dialog."""

from __future__ import annotations

import re
from collections.abc import Iterator

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text
from corpuskit.ingest.take import Row, SourceFile, Take

_EMOTIONS = {
    **{"neu": "neutral", "ang": "anger", "sad": "sadness", "hap": "happiness", "exc": "excited"},
    **{"fru": "frustration", "fea": "fear", "sur": "surprise", "dis": "disgust", "oth": "other"},
    "xxx": None,
}
_DIMENSIONS = {"val": "pleasure", "act": "arousal", "dom": "dominance"}
_NUMBER = r"\s*+([0-9]{1,9}(?![0-9])(?:\.[0-9]*+)?)\s*+"
_BLOCK = re.compile(rf"\[[^\]]*\]\s+(\S+)\s+(\w+)\s+\[{_NUMBER},{_NUMBER},{_NUMBER}\]")
_RATING = re.compile(r"([CA])-([EFM]\d+):([^(]*)")
_SPOKEN = re.compile(r"(Ses\S+)\s+\[[^\]]*\]:(.*)")


def read(file: SourceFile, takes: dict[str, Take]) -> list[str]:
    lines = [line.strip() for line in read_text(file.path, most_bytes=16 << 20).splitlines()]
    if "/emoevaluation/" not in f"/{file.name.lower()}":
        # Transcriptions also have turns that were never cut out, which are no loss.
        for found in filter(None, map(_SPOKEN.match, lines)):
            if take := takes.get(found[1].casefold()):
                take.labels["text"] = found[2].strip() or None
        return []
    blocks: dict[str, tuple[dict[str, str | None], list[Row]]] = {}
    id = ""
    for number, line in enumerate(lines, 1):
        if block := _BLOCK.match(line):
            id, code = block[1], block[2].lower()
            labels = dict(zip(_DIMENSIONS.values(), block.groups()[2:], strict=True))
            blocks[id] = labels | {"emotion": _EMOTIONS.get(code, code)}, []
        elif line.startswith("["):
            raise FileError(file.path, f"line {number} does not start an utterance as it should.")
        elif id and (rating := _RATING.match(line)):
            blocks[id][1].extend(_ratings(id, *rating.groups()))
    if not blocks:
        raise FileError(file.path, "no line starts an utterance, with [start - end] and an id.")
    for id, (labels, ratings) in blocks.items():
        if take := takes.get(id.casefold()):
            take.labels |= labels
            take.ratings = ratings
    return [id for id in blocks if id.casefold() not in takes]


def _ratings(id: str, kind: str, rater: str, text: str) -> Iterator[Row]:
    # F1 and M1 are each session's own actors, rating themselves.
    rater = rater if rater[0] == "E" else f"self-{id[3:5]}{rater[0]}"
    if kind == "A":
        for name, value in re.findall(rf"(val|act|dom){_NUMBER}", text):
            yield {"rater": rater, "dimension": _DIMENSIONS[name], "value": float(value)}
    elif names := [word.strip().lower() for word in text.split(";") if word.strip()]:
        choice = "+".join(sorted(name.removesuffix(" state") for name in names))
        yield {"rater": rater, "dimension": "category", "choice": choice}
