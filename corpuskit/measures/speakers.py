"""What is settled once for a speaker: the formant ceiling, and whether levels were normalised.

Each rests on a sample of all that the corpus has of the speaker, whatever was selected.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from corpuskit.errors import UnknownNameError
from corpuskit.keys import within
from corpuskit.measures import praat_jobs
from corpuskit.measures.run import Settings, measured
from corpuskit.measures.sources import Spans

FULL_SCALE_DB = -0.1

_SAMPLE, _SAMPLE_S = 8, 10.0
_LEAST_VOICING_S = 3.0
# Misfit for each unit of log ceiling: a tenth off the usual one must gain 0.005.
_RELUCTANCE = 0.05
_LEAST_FILES, _SAME_PEAK_DB = 3, 0.2


def ceilings(
    spans: Spans, rule: str | Mapping[str, float], settings: Settings, workers: int | None
) -> dict[str, list[Any]]:
    """For each span, ``ceiling`` and ``ceiling_by``. None leaves it to the span's own pitch."""
    labels = spans.labels.reset_index()
    hertz = labels["sex"].map(praat_jobs.CEILINGS).astype(float)
    by = pd.Series("sex", labels.index).mask(hertz.isna(), "pitch")

    def settle(values: pd.Series, way: str) -> None:
        hertz.update(values)
        by[values.dropna().index] = way

    if isinstance(rule, Mapping):
        named = spans.corpus.utterances[["sex", "speaker"]].stack().dropna()
        if unknown := sorted(set(rule).difference(praat_jobs.CEILINGS, named)):
            raise UnknownNameError("speaker or sex", unknown[0], sorted(set(named)))
        settle(labels["sex"].map(rule), "user")
        settle(labels["speaker"].map(rule), "user")
    if len(unsettled := labels["speaker"][hertz.isna()].dropna()):
        same = {name: settings[name] for name in ("step", "pitch_floor", "pitch_ceiling")}
        sample, voices = _sample(spans, unsettled, cut=_SAMPLE_S)
        f0 = measured(praat_jobs.PITCH, sample, None, same, workers=workers).values["f0"]
        found = f0.groupby(voices[f0.index]).agg(lambda one: praat_jobs.ceiling_by_pitch(one.array))
        settle(unsettled.map(found), "pitch")
    if rule == "speaker":
        settle(labels["speaker"].map(_fittest(spans, settings, workers)), "speaker")
    return {"ceiling": [None if np.isnan(one) else one for one in hertz], "ceiling_by": list(by)}


def peak_normalised(spans: Spans, workers: int | None) -> pd.Series:
    """For each span, whether its speaker's files were all brought to one peak.

    Of a speaker with one or two files, that is taken to be so if they reach full scale.
    """
    asked = spans.labels["speaker"].fillna(spans.labels["sitting"])
    sample, voices = _sample(spans, asked, cut=np.inf)
    peaks = measured(praat_jobs.PEAK, sample, None, {}, workers=workers).values["peak_db"]
    each = peaks.groupby(voices)
    spread = (peaks - each.transform("median")).abs().groupby(voices).median()
    alike = (spread < _SAME_PEAK_DB) & (each.count() >= _LEAST_FILES)
    found = alike | (each.median() > FULL_SCALE_DB)
    return asked.map(found).astype("boolean").reset_index(drop=True)


def _fittest(spans: Spans, settings: Settings, workers: int | None) -> pd.Series:
    """By speaker, the ceiling that fits best. One with under three seconds of voicing has none."""
    sample, voices = _sample(spans, spans.labels["speaker"].dropna(), cut=_SAMPLE_S)
    usual = partial(ceilings, rule="sex", settings=settings, workers=workers)
    rows = measured(praat_jobs.MISFIT, sample, None, settings, each=usual, workers=workers).values
    tried = rows.groupby([voices[rows.index], "scale"]).agg(
        {"ceiling": "max", "misfit": "sum", "steps": "sum"}
    )
    tried = tried.rename_axis(["speaker", "scale"]).reset_index()
    tried = tried[tried["steps"] * settings["step"] >= _LEAST_VOICING_S]
    cost = tried["misfit"] / tried["steps"] + _RELUCTANCE * np.log(tried["scale"]).abs()
    return tried.loc[cost.groupby(tried["speaker"]).idxmin()].set_index("speaker")["ceiling"]


def _sample(spans: Spans, wanted: pd.Series, *, cut: float) -> tuple[Spans, NDArray[Any]]:
    """The first ``cut`` seconds of a few evenly spaced utterances of each, and whose they are.

    Where no speaker is named, the sitting stands in.
    """
    corpus = spans.corpus
    voices = corpus.utterances["speaker"].fillna(corpus.utterances["sitting"])
    chosen = within(voices, wanted) & (corpus.status["audio"] == "usable")
    voices = voices.reset_index(drop=True)[chosen.to_numpy()]
    each = voices.groupby(voices)
    voices = voices[each.cumcount() * _SAMPLE % each.transform("size") < _SAMPLE]
    return Spans(corpus, voices.index.to_numpy(), [(-np.inf, cut)] * len(voices)), voices.to_numpy()
