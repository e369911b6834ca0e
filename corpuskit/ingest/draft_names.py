"""Guess the fields that a folder's file names are made of."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_EMOTIONS = (
    *("neutral", "anger", "angry", "happy", "happiness", "joy", "sadness", "fear", "fearful"),
    *("disgust", "disgusted", "surprise", "surprised", "boredom", "bored", "calm", "excited"),
)
_SEPARATOR = r"([ _-])"
_MOST_FIELDS = 20


@dataclass(frozen=True)
class Naming:
    template: str
    values: dict[str, list[str]]
    """By field."""
    by_folder: bool
    """Whether names repeat between folders."""
    by_top: str | None
    """The label that the first folder seems to give."""
    emotions: dict[str, str] = field(default_factory=dict)


def naming_of(names: list[str], folders: list[str]) -> Naming:
    """``folders`` has each name's path before its stream's own folder."""
    parts = [re.split(_SEPARATOR, name) for name in names]
    if len({tuple(one[1::2]) for one in parts}) > 1 or len(parts[0]) > 2 * _MOST_FIELDS:
        parts = [[name] for name in names]
    columns = [sorted(set(values)) for values in zip(*(one[::2] for one in parts), strict=True)]
    tops = [folder.partition("/")[0] for folder in folders]
    fields: dict[str, list[str]] = {}
    for place, values in enumerate(columns):
        is_top = all(one[2 * place] == top for one, top in zip(parts, tops, strict=True))
        first_of_few = not place and len(columns) > 1 and 2 * len(values) <= len(names)
        if _are_emotions(values) and "emotion" not in fields:
            fields["emotion"] = values
        elif (is_top or (first_of_few and len(set(tops)) < 2)) and "speaker" not in fields:
            fields["speaker"] = values
        else:
            fields[f"part{place + 1}" if len(columns) > 1 else "name"] = values
    separators = [*parts[0][1::2], ""]
    template = "".join(f"{{{name}}}{after}" for name, after in zip(fields, separators, strict=True))
    by_top = None
    if len(set(tops)) > 1 and all(tops):
        by_top = "emotion" if _are_emotions(sorted(set(tops))) else "speaker"
    by_folder = len({name.casefold() for name in names}) < len(
        set(zip(names, folders, strict=True))
    )
    emotions = {code: _emotion(code) or code.lower() for code in fields.get("emotion", ())}
    return Naming(template, fields, by_folder, None if by_top in fields else by_top, emotions)


def _emotion(code: str) -> str | None:
    """The word that a code of three letters or more is, or begins."""
    if code.lower() in (*_EMOTIONS, "sad"):
        return code.lower()
    return next(
        (word for word in _EMOTIONS if len(code) > 2 and word.startswith(code.lower())), None
    )


def _are_emotions(values: list[str]) -> bool:
    return 2 * sum(bool(_emotion(value)) for value in values) > len(values)
