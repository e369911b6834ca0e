"""Which recordings a study offers, and their sound as a browser gets it."""

from __future__ import annotations

import io
import sqlite3
import wave
import zlib

import numpy as np
import pandas as pd
import soxr

from corpuskit import Corpus, Utterance
from corpuskit_annotation.collecting.database import fact, set_facts
from corpuskit_annotation.collecting.design import Design
from corpuskit_annotation.reading.headings import LISTENING
from corpuskit_annotation.reading.trials import RECORDING, heirs

LONGEST_SECONDS = 300

_RATE = 48_000
# Wireless headphones swallow the start of a sound while they wake.
_LEAD_IN = _RATE // 10


def stored_clips(db: sqlite3.Connection) -> pd.DataFrame:
    """By number, oldest first."""
    rows = db.execute("SELECT id, utterance, recording, emotion FROM clips ORDER BY id").fetchall()
    table = pd.DataFrame(rows, columns=["clip", "item", RECORDING, "emotion"])
    return table.set_index("clip").astype("str")


def followed(clips: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """With the ids and emotions that they have now, and whether the corpus still has each."""
    now = heirs(clips, corpus.recordings)
    emotions = now.map(corpus.utterances["emotion"]).astype("str")
    return clips.assign(
        item=now.fillna(clips["item"]),
        emotion=emotions.where(now.notna(), clips["emotion"]),
        current=now.notna(),
    )


def are_of(db: sqlite3.Connection, corpus: Corpus) -> bool:
    """Whether this is the study's corpus: where it was, or with some of its recordings."""
    same_place = fact(db, "corpus") == str(corpus.path)
    return same_place or bool(followed(stored_clips(db), corpus)["current"].any())


def take_in(db: sqlite3.Connection, corpus: Corpus, design: Design) -> None:
    """Offer the usable audio of the study's selection, and nothing else. A retake is a new clip."""
    before = stored_clips(db)
    clips = followed(before, corpus)
    known = clips.loc[clips["current"], "item"]
    chosen = corpus.utterances.assign(recording=corpus.recordings)
    if (only := fact(db, "only")) is not None:
        renamed = known[before["item"].isin(only)]
        only = sorted({*only} - {*before.loc[renamed.index, "item"]} | {*renamed})
        set_facts(db, only=only)
        chosen = chosen[chosen.index.isin(only)]
    usable = corpus.status["audio"] == "usable"
    if "listening" in design.tasks:
        # Or a report on the first few answers would keep a clip from its other listeners.
        errors = corpus.findings.query("stream == 'audio' and severity == 'error'")
        by_ear = errors["check"].isin(LISTENING).groupby(errors["utterance"]).all()
        usable |= usable.index.isin(by_ear.index[by_ear].intersection(known))
    chosen = chosen[usable[chosen.index] & (chosen["duration"] <= LONGEST_SECONDS)]
    clips["offered"] = clips["current"] & clips["item"].isin(chosen.index)
    db.executemany(
        "UPDATE clips SET utterance = ?, emotion = ?, offered = ? WHERE id = ?",
        clips.reset_index()[["item", "emotion", "offered", "clip"]].to_numpy().tolist(),
    )
    new = chosen.loc[~chosen.index.isin(known), ["recording", "emotion"]]
    db.executemany("INSERT INTO clips VALUES (NULL, ?, ?, ?, 1)", new.itertuples(name=None))


def wav(utterance: Utterance, trial: str) -> bytes:
    """The microphone at its own level, in one format whoever spoke, and with no metadata.

    The silence after it differs by trial, so that neither size nor hash tells a repeat.
    """
    audio = utterance.audio
    samples = audio.to_numpy()
    if audio.attrs["rate"] != _RATE:
        samples = soxr.resample(samples, audio.attrs["rate"], _RATE)
    peak = max(1.0, float(np.abs(samples).max(initial=0)))
    whole = (samples * (32_768 / peak)).round().clip(max=32_767).astype(np.int16)
    with wave.open(data := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes(np.pad(whole, (_LEAD_IN, zlib.crc32(trial.encode()) % _LEAD_IN)).data)
    return data.getvalue()
