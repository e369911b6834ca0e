"""What a study has collected. It can be read while it is being served."""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from corpuskit import Corpus, load
from corpuskit.errors import CorpusNotFoundError, UsageError
from corpuskit_annotation.collecting.clips import are_of, followed, stored_clips
from corpuskit_annotation.collecting.database import (
    check_values,
    corpus_folder,
    fact,
    reading,
    study_folder,
)
from corpuskit_annotation.collecting.design import Design
from corpuskit_annotation.reading.headings import TIME
from corpuskit_annotation.reading.trials import (
    FIRST,
    FOR_THE_RECORD,
    OUTDATED,
    PRACTICE,
    PRESENTATION,
    RECORDING,
    REPLAYS,
)

_ANSWERS = """
SELECT rater, clip, presentation, position + 1, revision, json, seconds, replays, saved
FROM answers JOIN trials USING (rater, position) ORDER BY rater, position, revision"""
_RATERS = """
SELECT name, active, done,
    (SELECT coalesce(max(position) + 1, 0) FROM trials WHERE rater = name),
    (SELECT max(saved) FROM answers WHERE rater = name)
FROM raters ORDER BY rowid"""
_CLIPS = """
SELECT clip, count(*), sum(position < done) FROM trials JOIN raters ON name = rater
WHERE presentation = ? GROUP BY clip"""


@dataclass(frozen=True)
class Progress:
    raters: pd.DataFrame
    """By name: ``active``, the trials ``done`` of their ``total``, and the ``last_answer``."""
    clips: pd.DataFrame
    """By id, for those that are offered: how many raters are ``planned``, and have ``rated``."""


def progress(folder: Path) -> Progress:
    with reading(folder) as db:
        raters = _table(db, _RATERS, "rater active done total last_answer").set_index("rater")
        counts = _table(db, _CLIPS, "clip planned rated", FIRST).set_index("clip")
        offered = _table(db, "SELECT id, utterance FROM clips WHERE offered", "clip id")
    last = pd.to_datetime(raters["last_answer"].astype(float), unit="s", utc=True)
    return Progress(
        raters.astype({"active": bool}).assign(last_answer=last.dt.floor("s")),
        counts.reindex(offered["clip"], fill_value=0).set_axis(offered["id"]),
    )


def study_answers(
    corpus: Corpus | str | PathLike[str] | None = None, *, study: str | PathLike[str] | None = None
) -> pd.DataFrame:
    """A row for each answer, as corrected, in a table that ``read_ratings`` takes.

    Name the corpus for its default study, or else the ``study``'s folder.
    """
    if corpus is None and study is None:
        raise UsageError("Name a corpus, or a study's folder.")
    path = None if corpus is None else corpus_folder(corpus)
    with reading(folder := study_folder(path or Path(), study)) as db:
        check_values(db, folder)
        design, clips = Design.model_validate(fact(db, "design") or {}), stored_clips(db)
        names = f"rater clip {PRESENTATION} order corrections json {TIME} {REPLAYS} answered_at"
        rows, path = _table(db, _ANSWERS, names), path or Path(fact(db, "corpus") or "")
        # An archived study is read as it last saw its corpus.
        clips["current"] = ~clips["item"].duplicated(keep="last")
        with suppress(CorpusNotFoundError):
            opened = load(path)
            if len(rows) and not are_of(db, opened):
                raise UsageError(
                    f"The study in {folder} is of another corpus, {fact(db, 'corpus')}."
                )
            clips = followed(clips, opened)
    latest = dict.fromkeys(["json", "corrections"], "last") | {REPLAYS: "sum"}
    first = dict.fromkeys(["clip", PRESENTATION, TIME, "answered_at"], "first")
    table = rows.groupby(["rater", "order"]).agg(first | latest).reset_index()
    table = table.join(clips, on="clip")
    table = table.join(pd.DataFrame(map(json.loads, table["json"]), columns=design.questions))
    table.loc[~table["current"] & (table[PRESENTATION] != PRACTICE), PRESENTATION] = (
        OUTDATED + table[PRESENTATION].astype("str")
    )
    saved = pd.to_datetime(table["answered_at"], unit="s")
    table["answered_at"] = saved.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    about = ["item", "rater", PRESENTATION, "emotion"]
    return table[[*about, *design.questions, TIME, REPLAYS, *FOR_THE_RECORD, RECORDING]]


def _table(db: sqlite3.Connection, query: str, names: str, *values: object) -> pd.DataFrame:
    return pd.DataFrame(db.execute(query, values).fetchall(), columns=names.split())
