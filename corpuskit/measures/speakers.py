"""What is settled once for a speaker: the formant ceiling, and whether levels were normalised.

Each rests on a sample of all that the corpus has of the speaker, whatever was selected.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from corpuskit.errors import UnknownNameError
from corpuskit.measures import praat_jobs
from corpuskit.measures.jobs import Measure
from corpuskit.measures.run import Settings, measured
from corpuskit.measures.sources import Spans

CANDIDATES = (4250, 4500, 4750, 5000, 5250, 5500, 5750, 6000, 6500, 7000)
FULL_SCALE_DB = -0.1

_SAMPLE, _SAMPLE_S = 12, 10.0
_LEAST_FILES, _SAME_PEAK_DB = 3, 0.2


def ceilings(
    spans: Spans, rule: str | Mapping[str, float], settings: Settings, workers: int | None
) -> dict[str, list[Any]]:
    """For each span, ``ceiling`` and ``ceiling_by``. None leaves it to the span's own pitch."""
    labels, voices = spans.labels, _voices(spans.labels)
    chosen = pd.DataFrame({"ceiling": labels["sex"].map(praat_jobs.CEILINGS), "ceiling_by": "sex"})

    def settle(values: pd.Series, by: str) -> None:
        chosen.loc[values.notna(), "ceiling_by"] = by
        chosen["ceiling"] = chosen["ceiling"].mask(values.notna(), values.to_numpy(float))

    if isinstance(rule, Mapping):
        known = {
            *praat_jobs.CEILINGS,
            *spans.corpus.utterances[["sex", "speaker"]].stack().dropna(),
        }
        if unknown := [name for name in rule if name not in known]:
            raise UnknownNameError("speaker or sex", unknown[0], sorted(known))
        settle(labels["sex"].map(rule), "user")
        settle(labels["speaker"].map(rule), "user")
    elif rule == "speaker":
        settle(voices.map(_smoothest(spans, settings, workers)), "speaker")
    unsettled = chosen["ceiling"].isna()
    chosen.loc[unsettled, "ceiling_by"] = "pitch"
    if (named := unsettled & labels["speaker"].notna()).any():
        same = {name: settings[name] for name in ("step", "pitch_floor", "pitch_ceiling")}
        frames = _of_sample(praat_jobs.PITCH, spans, voices[named], same, workers)
        found = frames.groupby(level=0)["f0"].agg(lambda f0: praat_jobs.ceiling_by_pitch(f0.array))
        settle(voices.map(found).where(named), "pitch")
    hertz = [None if np.isnan(one) else one for one in chosen["ceiling"].tolist()]
    return {"ceiling": hertz, "ceiling_by": chosen["ceiling_by"].tolist()}


def peak_normalised(spans: Spans, workers: int | None) -> pd.Series:
    """For each span, whether its speaker's files were all brought to one peak.

    Of a speaker with one or two files, that is taken to be so if they reach full scale.
    """
    voices = _voices(spans.labels, unnamed="sitting")
    peaks = _of_sample(praat_jobs.PEAK, spans, voices, {}, workers, unnamed="sitting", cut=np.inf)
    each = peaks["peak_db"].groupby(level=0)
    spread = (peaks["peak_db"] - each.transform("median")).abs().groupby(level=0).median()
    alike = (spread < _SAME_PEAK_DB) & (each.count() >= _LEAST_FILES)
    found = alike | (each.median() > FULL_SCALE_DB)
    return voices.map(found).astype("boolean").reset_index(drop=True)


def _smoothest(spans: Spans, settings: Settings, workers: int | None) -> pd.Series:
    """By voice, the ceiling at which log F1 to F3 move least from one frame to the next.

    With a pole too many or too few, the formants keep changing places.
    """
    roughness = {}
    for ceiling in CANDIDATES:
        tried = {**settings, "ceiling": float(ceiling), "ceiling_by": "speaker"}
        frames = _of_sample(praat_jobs.FORMANTS, spans, _voices(spans.labels), tried, workers)
        steps = np.log(frames[["f1", "f2", "f3"]]).diff().abs().mean(axis=1, skipna=False)
        adjacent = np.isclose(frames["time"].diff(), settings["step"])
        roughness[ceiling] = steps[adjacent].groupby(level=0).mean()
    return pd.DataFrame(roughness).dropna(how="all").idxmin(axis=1)


def _voices(labels: pd.DataFrame, *, unnamed: str = "id") -> pd.Series:
    """The speaker; or where none is named, the utterance or its sitting."""
    return labels["speaker"].fillna(
        labels.index.to_series() if unnamed == "id" else labels[unnamed]
    )


def _of_sample(
    measure: Measure,
    spans: Spans,
    wanted: pd.Series,
    settings: Settings,
    workers: int | None,
    *,
    unnamed: str = "id",
    cut: float = _SAMPLE_S,
) -> pd.DataFrame:
    """Rows by voice, from the first ``cut`` seconds of a few evenly spaced utterances of each."""
    corpus = spans.corpus
    voices = _voices(corpus.utterances, unnamed=unnamed).reset_index(drop=True)
    voices = voices[voices.isin(wanted) & (corpus.status["audio"] == "usable").to_numpy()]
    each = voices.groupby(voices)
    voices = voices[each.cumcount() * _SAMPLE % each.transform("size") < _SAMPLE]
    sample = Spans(corpus, voices.index.to_numpy(), [(-np.inf, cut)] * len(voices))
    rows = measured(measure, sample, None, settings, workers=workers).values
    return rows.set_axis(voices.to_numpy()[rows.index])
