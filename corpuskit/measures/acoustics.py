"""Formants, pitch, intensity and voice quality, as Praat measures them."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, get_args

import pandas as pd

from corpuskit.errors import UnknownNameError, UsageError
from corpuskit.measures import praat_jobs, speakers, summaries
from corpuskit.measures.rows import Rows
from corpuskit.measures.run import measured
from corpuskit.measures.sources import Source, Spans, spans_of
from corpuskit.measures.vowel_space import Method, normalise_formants
from corpuskit.measures.vowels import vowels_in

__all__ = ["formants", "intensity", "pitch", "voice_quality"]

Per = Literal["frame", "vowel", "utterance"]
Ceiling = float | Literal["sex", "speaker"] | Mapping[str, float]

_LIMITS = {
    "ceiling": (1000, 24_000, " Hz"),
    "count": (1, 9, ""),
    "window": (0.005, 0.5, " s"),
    "step": (0.001, 1, " s"),
    "preemphasis": (1, 20_000, " Hz"),
    "pitch_floor": (20, 1000, " Hz"),
    "pitch_ceiling": (50, 3000, " Hz"),
    "portion": (0, 1, ""),
    "high_f0": (0, 3000, " Hz"),
}


def formants(
    source: Source,
    rate: float | None = None,
    *,
    per: Per = "frame",
    ceiling: Ceiling | None = None,
    count: float = 5,
    window: float = 0.025,
    step: float = 0.01,
    preemphasis: float = 50,
    pitch_floor: float = 75,
    pitch_ceiling: float = 600,
    high_f0: float = 200,
    tier: str | None = None,
    vowels: Sequence[str] | None = None,
    portion: float = 0.5,
    normalise: Method | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """F1 to F4, their bandwidths and f0, in Hz, for each voiced frame.

    per: "vowel" gives medians over the middle portion of each labelled vowel, and "utterance"
        over all voiced frames.
    ceiling: in Hz; or "sex", for 5000 or 5500 Hz, judged by pitch where sex is unknown; or
        "speaker", for the one that gives each the smoothest, narrowest formants; or Hz by
        speaker or sex. By default, labelled vowels go by speaker, and the rest by sex.
    high_f0: from this pitch up, F1 is unreliable and high_pitched is True.
    tier, vowels: by default, the tier of phones and every vowel in it.
    normalise: "lobanov", "nearey" or "nearey2" adds columns that are normalised by speaker.
    """
    settings = _checked(
        count=count,
        window=window,
        step=step,
        preemphasis=preemphasis,
        pitch_floor=pitch_floor,
        pitch_ceiling=pitch_ceiling,
    )
    further = _checked(high_f0=high_f0)
    tokens = _Tokens(source, per, tier, vowels, _checked(portion=portion)["portion"])
    usual: Ceiling = "speaker" if per == "vowel" else "sex"
    rule = _ceiling_rule(usual if ceiling is None else ceiling, bare=tokens.spans is None)

    def each(spans: Spans) -> dict[str, list[Any]]:
        return {} if isinstance(rule, float) else speakers.ceilings(spans, rule, settings, workers)

    given = {"ceiling": None, "ceiling_by": "pitch"}
    used = settings | (
        {"ceiling": rule, "ceiling_by": "user"} if isinstance(rule, float) else given
    )
    rows = measured(praat_jobs.FORMANTS, source, rate, used, each=each, workers=workers)
    rows = tokens.summary(rows, summaries.medians, step)
    flags = (rows.values["f0"] >= high_f0).astype("boolean").mask(rows.values["f0"].isna())
    rows.values.insert(rows.values.columns.get_loc("b4") + 1, "high_pitched", flags)
    table = rows.table(**further, **tokens.settings)
    return table if normalise is None else normalise_formants(table, method=normalise)


def pitch(
    source: Source,
    rate: float | None = None,
    *,
    per: Per = "frame",
    step: float = 0.01,
    pitch_floor: float = 75,
    pitch_ceiling: float = 600,
    tier: str | None = None,
    vowels: Sequence[str] | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """f0 in Hz for each voiced frame, by autocorrelation.

    per: "vowel" or "utterance" gives its median, mean, 5th and 95th percentiles, and its standard
        deviation in semitones.
    """
    settings = _checked(step=step, pitch_floor=pitch_floor, pitch_ceiling=pitch_ceiling)
    tokens = _Tokens(source, per, tier, vowels)
    rows = measured(praat_jobs.PITCH, source, rate, settings, workers=workers)
    return tokens.summary(rows, summaries.of_pitch, step).table(**tokens.settings)


def intensity(
    source: Source,
    rate: float | None = None,
    *,
    per: Per = "frame",
    step: float = 0.01,
    pitch_floor: float = 75,
    tier: str | None = None,
    vowels: Sequence[str] | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Intensity in dB for each frame. It is not calibrated: full scale is 94 dB.

    per: "vowel" or "utterance" gives its mean, its mean without pauses, and its maximum.

    Where peak_normalised is True, levels can be compared within a file, but not between files.
    """
    settings = _checked(step=step, pitch_floor=pitch_floor)
    tokens = _Tokens(source, per, tier, vowels)
    rows = measured(praat_jobs.INTENSITY, source, rate, settings, workers=workers)
    rows = tokens.summary(rows, summaries.of_intensity, step)
    if (spans := tokens.spans) is None:
        peak = measured(praat_jobs.PEAK, source, rate, {}).values["peak_db"]
        normalised = peak > speakers.FULL_SCALE_DB
    else:
        normalised = speakers.peak_normalised(spans, workers)
        if (files := spans.labels.index[normalised.fillna(False)].nunique()) > 1:
            warnings.warn(
                f"{files:,} files of {spans.corpus.name} are peak-normalised: compare intensity "
                "within each, not between them.",
                stacklevel=2,
            )
    rows.values["peak_normalised"] = normalised.astype("boolean").array[rows.values.index]
    return rows.table(**tokens.settings)


def voice_quality(
    source: Source,
    rate: float | None = None,
    *,
    per: Literal["vowel", "utterance"] = "utterance",
    harmonicity: Literal["cc", "ac"] = "cc",
    pitch_floor: float = 75,
    pitch_ceiling: float = 600,
    tier: str | None = None,
    vowels: Sequence[str] | None = None,
    workers: int | None = None,
) -> pd.DataFrame:
    """Jitter and shimmer, as fractions, and the harmonics-to-noise ratio in dB.

    per: "vowel" gives them for each labelled vowel.
    harmonicity: by cross-correlation, or by autocorrelation, whose window is longer.
    """
    if per not in ("vowel", "utterance"):
        raise UnknownNameError("kind of row", per, ["vowel", "utterance"])
    if harmonicity not in ("cc", "ac"):
        raise UnknownNameError("method for harmonicity", harmonicity, ["cc", "ac"])
    limits = _checked(pitch_floor=pitch_floor, pitch_ceiling=pitch_ceiling)
    settings = {"harmonicity": harmonicity, **limits}
    tokens = _Tokens(source, per, tier, vowels)
    found = tokens.vowels

    def each(spans: Spans) -> dict[str, list[Any]]:
        if found is None:
            return {}
        ends: list[list[tuple[float, float]]] = [[] for _ in spans.bounds]
        for place, start, stop in found[["start", "stop"]].itertuples():
            ends[place].append((start, stop))
        return {"spans": ends}

    rows = measured(praat_jobs.VOICE_QUALITY, source, rate, settings, each=each, workers=workers)
    if found is not None:
        kept = found[found.index.isin(rows.values.index)]
        rows = replace(rows, values=summaries.beside(kept, rows.values))
    return rows.table(**tokens.settings)


class _Tokens:
    """What the table has a row for. Labels are checked here, before the long work."""

    def __init__(
        self,
        source: Source,
        per: str,
        tier: str | None,
        vowels: Sequence[str] | None,
        portion: float = 1.0,
    ) -> None:
        if per not in get_args(Per):
            raise UnknownNameError("kind of row", per, get_args(Per))
        if per != "vowel" and (tier or vowels):
            raise UsageError('The settings tier and vowels go with per="vowel".')
        self.spans = spans_of(source)
        self.settings: dict[str, Any] = {"per": per}
        self.vowels: pd.DataFrame | None = None
        if per == "vowel":
            tier, self.vowels = vowels_in(self.spans, tier, vowels)
            self.settings |= {"tier": tier, "portion": portion}

    def summary(self, rows: Rows, statistics: summaries.Statistics, step: float) -> Rows:
        if self.vowels is not None:
            portion = self.settings["portion"]
            return summaries.by_vowel(rows, statistics, self.vowels, portion=portion, step=step)
        return rows if self.settings["per"] == "frame" else summaries.by_utterance(rows, statistics)


def _ceiling_rule(ceiling: Ceiling, *, bare: bool) -> float | str | dict[str, float]:
    if not isinstance(ceiling, str | Mapping):
        return _checked(ceiling=ceiling)["ceiling"]
    if isinstance(ceiling, str) and ceiling not in ("sex", "speaker"):
        raise UnknownNameError("ceiling", ceiling, ["sex", "speaker", "a number of Hz"])
    if bare and ceiling != "sex":
        raise UsageError("A bare signal has no speaker. Give its ceiling in Hz, or none.")
    if isinstance(ceiling, str):
        return ceiling
    return {name: _checked(ceiling=hertz)["ceiling"] for name, hertz in ceiling.items()}


def _checked(**settings: Any) -> dict[str, float]:
    for name, value in settings.items():
        low, high, unit = _LIMITS[name]
        if not isinstance(value, Real) or not low <= float(value) <= high:
            raise UsageError(f"{name} must be from {low:g} to {high:g}{unit}, not {value!r}.")
    if settings.get("pitch_floor", 0) >= settings.get("pitch_ceiling", float("inf")):
        raise UsageError("pitch_floor must be under pitch_ceiling.")
    if 2 * settings.get("count", 0) % 1:
        raise UsageError(f"count goes in halves, such as 4.5 or 5, not {settings['count']}.")
    return {name: float(value) for name, value in settings.items()}
