"""What the page says: the built-in wording, with a lab's changes over it."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from corpuskit.errors import UnknownNameError

FILE = Path(__file__).with_name("wording.toml")

Words = dict[str, Any]


@cache
def _built_in() -> dict[str, Words]:
    return dict(tomllib.loads(FILE.read_text(encoding="utf-8"))["wording"])


def wording(changes: Mapping[str, Words]) -> dict[str, Words]:
    """By language. Raises a ValueError for a change that does not fit."""
    languages = {}
    for code in dict.fromkeys([*_built_in(), *changes]):
        if not re.fullmatch(r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,2}", code):
            raise ValueError(f"{code!r} is not a language's code, such as en, zh or pt-BR")
        usual = _built_in().get(code) or _built_in()["en"] | {"language": code}
        languages[code] = _changed(usual, changes.get(code, {}), code)
    return languages


def category(words: Words, name: str) -> str:
    """What a category's button says."""
    known = words["categories"]
    return str(known.get(name, known.get(name.lower(), name)))


def _changed(usual: Any, given: Any, place: str) -> Any:
    if isinstance(usual, dict):
        if not isinstance(given, dict):
            raise ValueError(f"{place} is a section: [wording.{place}]")
        if place.endswith(".categories"):
            usual = dict.fromkeys(given, "") | usual
        for key in given.keys() - usual.keys():
            raise ValueError(str(UnknownNameError(f"text in {place} called", key, usual)))
        return usual | {key: _changed(usual[key], given[key], f"{place}.{key}") for key in given}
    if isinstance(usual, list):
        if not isinstance(given, list) or len(given) != len(usual):
            raise ValueError(f"{place} needs {len(usual)} texts, one for each point of the scale")
        return [_changed("", one, place) for one in given]
    if not isinstance(given, str):
        raise ValueError(f"{place} must be a text in quotes")
    return given
