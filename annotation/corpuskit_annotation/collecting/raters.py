"""A study's raters and their secret links."""

from __future__ import annotations

import secrets
import sqlite3
import unicodedata
from collections.abc import Sequence
from itertools import count, islice

from corpuskit.errors import UnknownNameError, UsageError
from corpuskit_annotation.reading.headings import summaries
from corpuskit_annotation.reading.identity import bare

MOST_RATERS = 1000

_LONGEST_NAME = 60


def new_token() -> str:
    """In hex, since chat programs cut a link short at a final - or _."""
    return secrets.token_hex(16)


def names(db: sqlite3.Connection) -> list[str]:
    return [name for (name,) in db.execute("SELECT name FROM raters ORDER BY rowid")]


def enrol(db: sqlite3.Connection, raters: int | Sequence[str]) -> None:
    """Add those who are not there yet. A number adds r01, r02, ... until there are so many."""
    known = {bare(name): name for name in names(db)}
    if isinstance(raters, int):
        if raters < 0:
            raise UsageError("The number of raters cannot be negative.")
        codes = (code for n in count(1) if (code := f"r{n:02}") not in known)
        raters = list(islice(codes, max(0, min(raters, MOST_RATERS + 1) - len(known))))
    for name in map(_checked, [raters] if isinstance(raters, str) else raters):
        if (alike := known.setdefault(bare(name), name)) != name:
            raise UsageError(
                f"{name} is too like the rater {alike} for a table to tell them apart."
            )
        if len(known) > MOST_RATERS:
            raise UsageError(f"A study can have up to {MOST_RATERS:,} raters.")
        db.execute("INSERT OR IGNORE INTO raters (name, token) VALUES (?, ?)", [name, new_token()])


def _checked(name: str) -> str:
    """Only a name that ``corpuskit ratings`` will read back as it is."""
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not 0 < len(name) <= _LONGEST_NAME or not name.isprintable():
        raise UsageError(f"A rater's name has 1 to {_LONGEST_NAME} printable characters.")
    if summaries([name], whole=True):
        raise UsageError(f"A rater called {name} would be taken for a row of totals.")
    return name


def set_active(db: sqlite3.Connection, name: str, active: bool) -> None:
    _update(db, name, "active", active)


def renew_token(db: sqlite3.Connection, name: str) -> None:
    _update(db, name, "token", new_token())


def _update(db: sqlite3.Connection, name: str, column: str, value: object) -> None:
    if not db.execute(f"UPDATE raters SET {column} = ? WHERE name = ?", [value, name]).rowcount:
        raise UnknownNameError("rater", name, names(db))
