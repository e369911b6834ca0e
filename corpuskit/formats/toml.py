"""Settings that people type in a TOML file."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import Any

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text

__all__ = ["read_toml"]

_MOST_BYTES = 1 << 20
_MOST_DOTS = 100
# tomllib's time and memory grow with the square of a key's parts.
_PART = r"""[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_DEEP_KEY = re.compile(rf"(?:\.[ \t]*+(?:{_PART})[ \t]*+){{{_MOST_DOTS}}}")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables, in whichever usual encoding it was saved."""
    text = read_text(path, most_bytes=_MOST_BYTES)
    if _DEEP_KEY.search(text):
        raise FileError(path, f"a dotted key is over the limit of {_MOST_DOTS} parts.")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = " Write paths with /, and other text with a \\ in 'single quotes'."
        hint *= "\\" in str(error)
        raise FileError(path, f"this is not valid TOML: {error}.{hint}") from error
