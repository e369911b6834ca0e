"""A card for each flagged utterance: its findings, their plots and, on request, its sound."""

from __future__ import annotations

import io
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import soundfile
import soxr
import xarray as xr

from corpuskit.dataset.corpus import Corpus
from corpuskit.dataset.utterance import Utterance
from corpuskit.keys import places, within
from corpuskit.parallel import run_jobs
from corpuskit.progress import progress
from corpuskit.quality.faults import DRAWN, Canvases, fault_picture
from corpuskit.report.figures import data_url

# Enough to pay for starting a process.
_CARDS_PER_JOB = 30
_SOUND_RATE = 16_000
_LONGEST_SOUND_S = 60
_LONGEST_DRAWN_S = 600
_MOST_PICTURES = 3


@dataclass(frozen=True)
class Card:
    id: str
    labels: list[str]
    findings: list[dict[str, Any]]
    pictures: list[tuple[str, str]]
    """The check, and its picture."""
    sounds: list[tuple[str, str]]


def drawable(corpus: Corpus) -> pd.DataFrame:
    """The findings that have a plot, errors first."""
    findings = corpus.catalog.findings
    short = corpus.utterances.index[corpus.utterances["duration"] <= _LONGEST_DRAWN_S]
    own = within(findings["utterance"], short) & findings["check"].isin(list(DRAWN))
    return findings[own].sort_values("severity", kind="stable")


def cards(corpus: Corpus, findings: pd.DataFrame, most: int, *, sound: bool) -> list[Card]:
    """Up to ``most`` cards. The checks, and within a check the speakers, take turns for them."""
    speakers = corpus.utterances["speaker"].fillna("")
    speaker = speakers.array[places(findings["utterance"], speakers.index)]
    turns = findings.assign(speaker=speaker).groupby(["check", "severity", "speaker"])
    findings = findings.assign(turn=turns.cumcount())
    findings = findings.sort_values("turn", kind="stable")
    findings = findings.assign(turn=findings.groupby(["check", "severity"]).cumcount())
    chosen = findings.sort_values("turn", kind="stable")["utterance"].unique()[:most]
    findings = findings[findings["utterance"].isin(chosen)].sort_values(["severity", "utterance"])
    groups = list(findings.groupby("utterance", sort=False))
    count = max(1, len(groups) // _CARDS_PER_JOB)
    jobs = [groups[len(groups) * i // count : len(groups) * (i + 1) // count] for i in range(count)]
    made: list[Card] = []
    with progress("Drawing", len(groups)) as advance:
        for part in run_jobs(partial(_cards, corpus, sound), jobs):
            made += part
            advance(len(part))
    return made


def _cards(corpus: Corpus, sound: bool, groups: list[tuple[str, pd.DataFrame]]) -> list[Card]:
    canvases: Canvases = {}
    return [_card(corpus[id], findings, sound, canvases) for id, findings in groups]


def _card(utt: Utterance, findings: pd.DataFrame, sound: bool, canvases: Canvases) -> Card:
    # All the faults of one sound show in one plot; each of the EMA's has its own measure.
    distinct: dict[tuple[str, str], Any] = {}
    for row in findings.itertuples():
        apart = row.stream == "ema" or row.check == "length"
        distinct.setdefault((row.stream, row.check if apart else ""), row)
    drawn = list(distinct.values())[:_MOST_PICTURES]
    heard = [name for name in utt.streams if sound and name in ("audio", "egg")]
    return Card(
        id=utt.id,
        labels=utt.labels[["speaker", "emotion", "text"]].dropna().tolist(),
        findings=utt.findings.sort_values("severity").to_dict("records"),
        pictures=[(row.check, fault_picture(utt, row, canvases)) for row in drawn],
        sounds=[(name, _playable(getattr(utt, name))) for name in heard],
    )


def _playable(signal: xr.DataArray) -> str:
    rate = signal.attrs["rate"]
    samples = soxr.resample(signal.values[: int(_LONGEST_SOUND_S * rate)], rate, _SOUND_RATE)
    samples /= max(1, np.abs(samples).max(initial=0))
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, _SOUND_RATE, "PCM_16", format="FLAC")
    return data_url(buffer.getvalue(), "audio/flac")
