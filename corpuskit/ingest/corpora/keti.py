"""KETI's tables: a row for each clip, with its scenario's emotion and five raters' votes."""

from __future__ import annotations

from collections import Counter

from corpuskit.errors import FileError
from corpuskit.formats.cells import decimal, plain
from corpuskit.formats.table import read_table
from corpuskit.ingest.take import SourceFile, Take

KEYS = ("wavid", "발화문", "상황")

_SPELLINGS = {"angry": "anger", "sad": "sadness", "happy": "happiness", "surprised": "surprise"}


def read(file: SourceFile, takes: dict[str, Take]) -> list[str]:
    """Raters are known only by their place in the row, and need not be the same people."""
    table = read_table(file.path, keys=KEYS).rename(columns=plain)
    if not set(KEYS) <= set(table):
        raise FileError(file.path, "it lacks the columns wav_id, 발화문 and 상황.")
    unknown = []
    for row in table.to_dict("records"):
        if (take := takes.get(row["wavid"].casefold().removesuffix(".wav"))) is None:
            unknown.append(row["wavid"])
            continue
        take.ratings = []
        for rater in "12345":
            if choice := _emotion(row.get(f"{rater}번감정", "")):
                take.ratings.append({"rater": rater, "dimension": "category", "choice": choice})
            if (value := decimal(row.get(f"{rater}번감정세기", ""))) is not None:
                take.ratings.append({"rater": rater, "dimension": "intensity", "value": value})
        votes = Counter(one["choice"] for one in take.ratings if "choice" in one).most_common(2)
        winner = votes[0][0] if votes and (len(votes) == 1 or votes[0][1] > votes[1][1]) else ""
        labels = {"text": row["발화문"], "emotion": _emotion(row["상황"]), "perceived": winner}
        labels |= {"age": row.get("나이"), "sex": row.get("성별")}
        take.labels |= {name: value or None for name, value in labels.items()}
    return unknown


def _emotion(cell: str) -> str:
    return _SPELLINGS.get(cell.lower(), cell.lower())
