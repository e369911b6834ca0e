"""Settings that people type in a TOML file."""

from __future__ import annotations

import tomllib
from pathlib import Path
from typing import Any

from corpuskit.errors import FileError
from corpuskit.formats.rows import read_text

__all__ = ["read_toml"]

_MOST_BYTES = 1 << 20


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables, in whichever usual encoding it was saved."""
    try:
        return tomllib.loads(read_text(path, most_bytes=_MOST_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = " Write paths with /, and other text with a \\ in 'single quotes'."
        hint *= "\\" in str(error)
        raise FileError(path, f"this is not valid TOML: {error}.{hint}") from error
