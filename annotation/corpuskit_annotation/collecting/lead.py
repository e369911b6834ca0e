"""What the lead of a study sees and does."""

from __future__ import annotations

import os
import shlex
import subprocess
from typing import Any

import pandas as pd

from corpuskit.errors import UsageError
from corpuskit.store.location import home
from corpuskit_annotation.collecting import raters
from corpuskit_annotation.collecting.export import progress
from corpuskit_annotation.collecting.study import Study


def tokens(study: Study) -> dict[str, str]:
    """Those of the active raters, by name."""
    with study.viewing() as db:
        return dict(db.execute("SELECT name, token FROM raters WHERE active ORDER BY rowid"))


def change_rater(study: Study, name: str, action: str) -> None:
    with study.changing_raters() as db:
        if action == "add":
            before = len(raters.names(db))
            raters.enrol(db, [name])
            if len(raters.names(db)) == before:
                raise UsageError(f"There is a rater called {name} already.")
        elif action == "renew":
            raters.renew_token(db, name)
        else:
            raters.set_active(db, name, action == "restore")


def analysis_command(study: Study) -> str:
    corpus = study.corpus
    name = corpus.name if corpus.path.parent == home().resolve() else str(corpus.path)
    words = ["corpuskit", "ratings", str(study.folder), "--corpus", name, "--out", "ratings"]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


def overview(study: Study) -> dict[str, Any]:
    study.follow_corpus()
    now, links, per_clip = progress(study.folder), tokens(study), study.design.per_clip
    rows = now.raters.reset_index().to_dict("records")
    for row in rows:
        last = row["last_answer"]
        row |= {"last_answer": None if pd.isna(last) else last.isoformat()}
        row["token"] = links.get(row["rater"])
    wanted = now.clips["planned"].clip(lower=max(1, per_clip))
    return {
        "corpus": study.corpus.name,
        "raters": rows,
        "clips": len(now.clips),
        "complete": int((now.clips["rated"] >= wanted).sum()),
        "short": int((now.clips["planned"] < per_clip).sum()),
        "per_clip": per_clip,
        "command": analysis_command(study),
    }
