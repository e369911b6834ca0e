"""The SQLite file that holds a study. A change to its tables needs a new ``VERSION``."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from corpuskit import Corpus
from corpuskit.errors import StoreError
from corpuskit.store.location import corpus_name, find_corpus, home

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


def corpus_folder(corpus: Corpus | str | PathLike[str]) -> Path:
    return corpus.path if isinstance(corpus, Corpus) else find_corpus(corpus)


def study_folder(corpus: Path, study: str | PathLike[str] | None) -> Path:
    """Outside the corpus, which may be read-only, and gets passed on as links must not."""
    if study is not None:
        return Path(study).expanduser().absolute()
    return home() / "_studies" / corpus_name(corpus.name)


def for_writing(folder: Path) -> sqlite3.Connection:
    """Open a study, or start one. A commit is on the disk when it returns."""
    (folder / FILE).touch(0o600)
    db = sqlite3.connect(folder / FILE, timeout=2, isolation_level=None, check_same_thread=False)
    try:
        if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
            db.executescript(_SCHEMA)
        _check(db, folder)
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


def fact(db: sqlite3.Connection, name: str) -> Any:
    """None if it was never set."""
    row = db.execute("SELECT json FROM facts WHERE name = ?", [name]).fetchone()
    return row and json.loads(row[0])


def set_facts(db: sqlite3.Connection, **facts: Any) -> None:
    rows = [(name, json.dumps(value)) for name, value in facts.items()]
    db.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", rows)
