"""One rater's way through their trials: what is next, and what may be answered."""

from __future__ import annotations

import json
import math
import sqlite3
import time
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from corpuskit_annotation.collecting.design import Design
from corpuskit_annotation.reading.trials import PRACTICE

_Id = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]


class Answer(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    trial: _Id
    receipt: _Id
    """Came with the sound."""
    revision: Annotated[int, Field(ge=0, le=1000)]
    """0, and one more for each correction. With the trial, it tells a retry from a new answer."""
    values: dict[str, int | str]
    seconds: Annotated[float, Field(ge=0, le=1e8)]
    replays: Annotated[int, Field(ge=0, le=100_000)]


class Refusal(Exception):
    """With an HTTP status."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def state(db: sqlite3.Connection, design: Design, rater: str) -> dict[str, Any]:
    """All that a rater's page is told. Repeats are counted like any other trial."""
    done, total, practice = db.execute(
        """SELECT done,
            coalesce((SELECT max(position) + 1 FROM trials WHERE rater = name), 0),
            (SELECT count(*) FROM trials WHERE rater = name AND position < ? AND presentation = ?)
        FROM raters WHERE name = ?""",
        [design.practice, PRACTICE, rater],
    ).fetchone()
    within = {position: id for id, (position, *_) in open_trials(db, rater).items()}
    last = rest = None
    if done - 1 in within:
        revisions = _revisions(db, rater, within[done - 1])
        values = json.loads(revisions[-1][0])
        last = {"trial": within[done - 1], "revision": len(revisions) - 1, "values": values}
        every, waited = design.rest_every, max(0, time.time() - revisions[0][1])
        if every and practice < done < total and (done - practice) % every == 0:
            rest = max(0, math.ceil(design.rest_seconds - waited))
    counts = {"done": done, "total": total, "practice": practice}
    return counts | {"trial": within.get(done), "last": last, "rest": rest}


def open_trials(db: sqlite3.Connection, rater: str) -> dict[str, tuple[int, str, str]]:
    """The next trial and the last, while offered. By id: position, receipt and utterance."""
    rows = db.execute(
        """SELECT trials.id, position, receipt, utterance FROM raters
        JOIN trials ON rater = name AND position IN (done - 1, done)
        JOIN clips ON clips.id = clip WHERE name = ? AND offered""",
        [rater],
    )
    return {row[0]: row[1:] for row in rows}


def save(db: sqlite3.Connection, design: Design, rater: str, answer: Answer) -> None:
    """Add an answer or a correction. One that is there already is no error, and adds nothing."""
    if answer.values.keys() != set(design.questions):
        raise Refusal(422, "Every question needs one answer.")
    for question, value in answer.values.items():
        if value not in design.choices(question):
            raise Refusal(422, f"That is not an answer for {question}.")
    revisions = _revisions(db, rater, answer.trial)
    if answer.revision < len(revisions):
        if json.loads(revisions[answer.revision][0]) != answer.values:
            raise Refusal(409, "It has been answered otherwise.")
        return
    trial = open_trials(db, rater).get(answer.trial)
    if trial is None or answer.revision != len(revisions):
        raise Refusal(409, "Only the next clip can be answered, and only the last corrected.")
    position, receipt, _ = trial
    if answer.receipt != receipt:
        raise Refusal(422, "A clip must be heard before it is rated.")
    said = json.dumps(answer.values), answer.seconds, answer.replays, time.time()
    db.execute(
        "INSERT INTO answers VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [rater, position, answer.trial, answer.revision, *said],
    )
    db.execute("UPDATE raters SET done = max(done, ?) WHERE name = ?", [position + 1, rater])


def _revisions(db: sqlite3.Connection, rater: str, trial: str) -> list[tuple[str, float]]:
    return db.execute(
        "SELECT json, saved FROM answers WHERE rater = ? AND trial = ? ORDER BY revision",
        [rater, trial],
    ).fetchall()
