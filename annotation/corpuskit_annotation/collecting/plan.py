"""Keep each rater's list of trials in step with the raters, clips and settings."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from random import Random

from corpuskit.files import digest
from corpuskit_annotation.collecting import order
from corpuskit_annotation.collecting.database import fact, set_facts
from corpuskit_annotation.collecting.design import Design
from corpuskit_annotation.reading.trials import FIRST


def plan(db: sqlite3.Connection, design: Design) -> None:
    """Answered trials never change, nor does the one on a rater's screen while it is offered."""
    offered = dict(db.execute("SELECT id, emotion FROM clips WHERE offered ORDER BY id"))
    raters = db.execute("SELECT name, active, done FROM raters ORDER BY name").fetchall()
    active = [name for name, is_active, _ in raters if is_active]
    if fact(db, "planned") == (state := digest(repr((list(offered), active, design.per_clip)))):
        return
    trials = defaultdict(list)
    for rater, *trial in db.execute(
        "SELECT rater, clip, presentation FROM trials ORDER BY 1, position"
    ):
        trials[rater].append(tuple(trial))
    past = {}
    for name, is_active, done in raters:
        on_screen = is_active and any(clip in offered for clip, _ in trials[name][done : done + 1])
        past[name] = trials[name][: done + on_screen]
    heard = {name: {clip for clip, kind in own if kind == FIRST} for name, own in past.items()}
    further = order.divided(list(offered), heard, active, design.per_clip, Random(design.seed))
    practice = order.for_practice(offered, Random(design.seed))[: design.practice]
    for name, kept in past.items():
        old, clips = trials[name][len(kept) :], further.get(name, [])
        same = {clip for clip, kind in old if kind == FIRST} == set(clips)
        if same and name in active and all(clip in offered for clip, _ in old):
            continue
        random = Random(f"{design.seed} {name} {len(kept)}")
        new = order.continued(kept, practice, clips, offered, design.repeats, random)
        db.execute("DELETE FROM trials WHERE rater = ? AND position >= ?", [name, len(kept)])
        db.executemany(
            "INSERT INTO trials (rater, position, clip, presentation) VALUES (?, ?, ?, ?)",
            ((name, position, *trial) for position, trial in enumerate(new, len(kept))),
        )
    set_facts(db, planned=state)


def forget(db: sqlite3.Connection) -> None:
    """For a study that has no answers yet, and is to be planned from scratch."""
    db.execute("DELETE FROM trials")
    set_facts(db, planned=None)
