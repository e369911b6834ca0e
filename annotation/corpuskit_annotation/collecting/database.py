"""The SQLite file that holds a study. A change to its tables needs a new ``VERSION``."""

from __future__ import annotations

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from os import PathLike
from pathlib import Path
from typing import Any

from corpuskit import Corpus
from corpuskit.errors import StoreError, UsageError
from corpuskit.files import is_link
from corpuskit.store.location import corpus_name, find_corpus, home
from corpuskit_annotation.collecting.design import Design, revised

FILE = "study.sqlite"
VERSION = 1

_APPLICATION = int.from_bytes(b"ckrt")
_SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
CREATE TABLE raters (
    name TEXT PRIMARY KEY,
    token TEXT NOT NULL UNIQUE,
    active INTEGER NOT NULL DEFAULT 1,
    done INTEGER NOT NULL DEFAULT 0  -- Also the position of the trial that is next.
);
CREATE TABLE clips (
    id INTEGER PRIMARY KEY,
    utterance TEXT NOT NULL,
    recording TEXT NOT NULL,
    emotion TEXT,
    offered INTEGER NOT NULL
);
CREATE TABLE trials (
    rater TEXT NOT NULL REFERENCES raters,
    position INTEGER NOT NULL,
    clip INTEGER NOT NULL REFERENCES clips,
    presentation TEXT NOT NULL,
    -- All that a browser learns of a trial: its name, and with the sound, its receipt.
    id TEXT NOT NULL DEFAULT (lower(hex(randomblob(8)))),
    receipt TEXT NOT NULL DEFAULT (lower(hex(randomblob(8)))),
    PRIMARY KEY (rater, position)
) WITHOUT ROWID;
-- Only ever added to: a correction is the next revision.
CREATE TABLE answers (
    rater TEXT NOT NULL,
    position INTEGER NOT NULL,
    trial TEXT NOT NULL,
    revision INTEGER NOT NULL,
    json TEXT NOT NULL,
    seconds REAL NOT NULL,
    replays INTEGER NOT NULL,
    saved REAL NOT NULL,
    PRIMARY KEY (rater, trial, revision)
) WITHOUT ROWID;
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {VERSION};
COMMIT;
"""
_TRIGGERS = "SELECT 1 FROM sqlite_master WHERE type = 'trigger'"
# A journal that ends so names another file, which SQLite deletes once it has rolled back.
_JOURNAL_MARK = bytes.fromhex("d9d505f920a163d7")
_SOUND = {
    "facts": """CASE name
        WHEN 'design' THEN json_type(json) = 'object'
        WHEN 'port' THEN json_type(json) = 'integer'
        WHEN 'only' THEN json_type(json) = 'null' OR json_type(json) = 'array'
            AND NOT EXISTS (SELECT 1 FROM json_each(facts.json) WHERE type != 'text')
        WHEN 'lead' THEN json_type(json) = 'text' AND length(json) > 20
        ELSE json_type(json) IN ('text', 'null') END""",
    "raters": """typeof(name) || typeof(token) = 'texttext' AND length(token) > 20
        AND active IN (0, 1) AND typeof(done) = 'integer' AND done >= 0""",
    "clips": "typeof(utterance) || typeof(recording) = 'texttext' AND typeof(emotion) != 'blob'",
    "trials": """typeof(position) = 'integer' AND position BETWEEN 0 AND 1e8
        AND typeof(presentation) || typeof(id) || typeof(receipt) = 'texttexttext'
        AND clip IN (SELECT id FROM clips)""",
    "answers": """json_type(json) = 'object' AND seconds BETWEEN 0 AND 1e8
        AND saved BETWEEN 0 AND 9e9 AND typeof(revision) || typeof(replays) = 'integerinteger'
    """,
}


def corpus_folder(corpus: Corpus | str | PathLike[str]) -> Path:
    return corpus.path if isinstance(corpus, Corpus) else find_corpus(corpus)


def study_folder(corpus: Path, study: str | PathLike[str] | None) -> Path:
    """Outside the corpus, which may be read-only, and gets passed on as links must not."""
    if study is not None:
        return Path(study).expanduser().absolute()
    return home() / "_studies" / corpus_name(corpus.name)


def for_writing(folder: Path) -> sqlite3.Connection:
    """Open a study, or start one. A commit is on the disk when it returns."""
    _refuse_traps(folder)
    (folder / FILE).touch(0o600)
    db = sqlite3.connect(folder / FILE, timeout=2, isolation_level=None, check_same_thread=False)
    try:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(_SCHEMA)
        _check(db, folder)
        check_values(db, folder)
        db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA fullfsync=ON")
    except BaseException:
        db.close()
        raise
    return db


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """One moment of a study, which may be running."""
    if not (folder / FILE).is_file():
        raise StoreError(f"There is no study in {folder}. `corpuskit rate CORPUS` starts one.")
    _refuse_traps(folder)
    with explained(folder), closing(sqlite3.connect(folder / FILE, isolation_level=None)) as db:
        db.execute("BEGIN")
        _check(db, folder)
        yield db


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        raise StoreError(f"Cannot use {folder / FILE}: {error}.") from error


def _check(db: sqlite3.Connection, folder: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        raise StoreError(f"{folder / FILE} is not a study of corpuskit's.")
    if (version := db.execute("PRAGMA user_version").fetchone()[0]) > VERSION:
        raise StoreError(
            f"{folder / FILE} has format {version}, and this corpuskit reads up to {VERSION}. "
            "Install a newer one."
        )
    # A trigger, or a view in a table's place, would be a stranger's program.
    if not _outline(db) >= _own_outline() or db.execute(_TRIGGERS).fetchone():
        raise StoreError(f"{folder / FILE} does not have the tables of a study, or has triggers.")


def _outline(db: sqlite3.Connection) -> set[tuple[str, str]]:
    return set(db.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table'"))


@cache
def _own_outline() -> set[tuple[str, str]]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(_SCHEMA)
        return _outline(db)


def _refuse_traps(folder: Path) -> None:
    """The ways in which a stranger's folder could have SQLite change a file elsewhere."""
    for path in (folder / f"{FILE}{end}" for end in ("", "-journal", "-wal", "-shm")):
        if is_link(path) or (path.exists() and not path.is_file()):
            raise StoreError(f"{path} is a link, or not a file. Put a plain copy in its place.")
    with suppress(OSError), (folder / f"{FILE}-journal").open("rb") as journal:
        journal.seek(-len(_JOURNAL_MARK), os.SEEK_END)
        if journal.read() == _JOURNAL_MARK:
            raise StoreError(f"{journal.name} is not this study's own. Delete it.")


def check_values(db: sqlite3.Connection, folder: Path) -> None:
    """SQLite lets any column hold anything."""
    for table, sound in _SOUND.items():
        if db.execute(f"SELECT 1 FROM {table} WHERE ({sound}) IS NOT 1").fetchone():
            raise StoreError(f"{folder / FILE} is damaged: its {table} are not as they must be.")
    try:
        revised(Design(), fact(db, "design") or {})
    except UsageError as error:
        raise StoreError(f"{folder / FILE} is damaged: in its settings, {error}") from error


def fact(db: sqlite3.Connection, name: str) -> Any:
    """None if it was never set."""
    row = db.execute("SELECT json FROM facts WHERE name = ?", [name]).fetchone()
    return row and json.loads(row[0])


def set_facts(db: sqlite3.Connection, **facts: Any) -> None:
    rows = [(name, json.dumps(value)) for name, value in facts.items()]
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)
