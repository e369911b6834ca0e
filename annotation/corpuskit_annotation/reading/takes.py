"""Keep only the answers that count: none from practice, and none about an earlier take."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from corpuskit import Corpus
from corpuskit.errors import FileError, counted, listing
from corpuskit.formats.cells import matched
from corpuskit.keys import within
from corpuskit_annotation.reading.answers import Answers
from corpuskit_annotation.reading.headings import EMOTION
from corpuskit_annotation.reading.trials import OUTDATED, PRACTICE, PRESENTATION, RECORDING, heirs

_ROW = ["table", "row"]


def without_practice(answers: Answers, notes: list[str]) -> Answers:
    if not (practice := answers.rows[PRESENTATION] == PRACTICE).any():
        return answers
    if practice.all():
        raise FileError(answers.tables[0], "it holds only practice answers so far.")
    count = len(answers.rows.loc[practice, _ROW].drop_duplicates())
    notes.append(f"Passed over as practice: {counted(count, 'answer')}.")
    return answers.where(~practice)


def of_present_takes(
    answers: Answers, corpus: Corpus | None, reapply: bool, notes: list[str]
) -> Answers:
    """With a corpus, the recordings' hashes decide. Without one, the table's own marks do."""
    marked = answers.rows[PRESENTATION].str.startswith(OUTDATED).to_numpy(bool)
    stated = (answers.rows[RECORDING] != "").to_numpy()
    if not (marked | stated).any():
        return answers
    pair, pairs = pd.MultiIndex.from_frame(answers.rows[["item", RECORDING]]).factorize()
    takes = pairs.to_frame(index=False, name=["item", RECORDING]).astype("str")
    takes = takes.assign(outdated=np.bincount(pair, marked) > 0, renamed=False)
    if corpus is not None:
        takes = _in_corpus(takes, corpus, notes)
    rated_again = within(takes["item"], takes.loc[~takes["outdated"], "item"])
    earlier = takes[takes["outdated"] & ~rated_again]
    if reapply:
        takes.loc[earlier.drop_duplicates("item", keep="last").index, "outdated"] = False
    if len(old := takes.loc[takes["outdated"], "item"].unique()):
        advice = " Have the new takes rated, or pass --reapply." * (len(earlier) and not reapply)
        if takes["outdated"].all():
            raise FileError(
                answers.tables[0],
                f"all are ratings of earlier takes, or of another corpus.{advice}",
            )
        notes.append(f"Left out: the ratings of an earlier take of {listing(old)}.{advice}")
    items = pd.Categorical(takes["item"])[pair]
    answers = replace(answers, rows=answers.rows.assign(item=items))
    # An emotion came from the old name, and so does not move with the recording.
    misnamed = takes["renamed"].to_numpy()[pair] & (answers.rows["dimension"] == EMOTION)
    answers = answers.where(~(takes["outdated"].to_numpy()[pair] | misnamed))
    _refuse_two_takes(answers, takes[~takes["outdated"] & (takes[RECORDING] != "")])
    return answers


def _in_corpus(takes: pd.DataFrame, corpus: Corpus, notes: list[str]) -> pd.DataFrame:
    recordings = corpus.recordings
    ids = matched(takes["item"], recordings.index)
    stated = takes.assign(item=ids.fillna(takes["item"]))[takes[RECORDING] != ""]
    now = heirs(stated, recordings)
    if len(renamed := stated.loc[now.notna() & (now != stated["item"]), "item"]):
        shown = listing((f"{old} to {now[at]}" for at, old in renamed.items()), 3)
        notes.append(f"Ratings followed their recording to its new id: {shown}.")
    # An id that the corpus lacks is no retake, and gets its own message later.
    outdated = now.isna() & (ids.notna() | takes["outdated"])[stated.index]
    return takes.assign(
        item=now.fillna(stated["item"]).combine_first(takes["item"]),
        outdated=outdated.reindex(takes.index).fillna(takes["outdated"]).astype(bool),
        renamed=takes.index.isin(renamed.index),
    )


def _refuse_two_takes(answers: Answers, takes: pd.DataFrame) -> None:
    takes = takes.drop_duplicates(["item", RECORDING])
    if len(twice := takes.loc[takes["item"].duplicated(), "item"]):
        raise answers.error(
            answers.rows[answers.rows["item"].isin(twice)],
            lambda one: (
                f"{one.item} has ratings of two different recordings. "
                "Pass --corpus, which knows the present one."
            ),
        )
