"""The measures that Praat takes, as a worker computes them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from corpuskit.errors import UsageError
from corpuskit.measures.jobs import Columns, Measure, Signal
from corpuskit.signals import praat

CEILINGS = {"male": 5000.0, "female": 5500.0}
VOICE = ["f0", "periods", *praat.JITTER, *praat.SHIMMER, "hnr_db"]

# Between men's and women's usual pitch. Emotion mostly raises it, so the lower quartile is judged.
_MALE_BELOW_HZ = 160
_SCALES = (0.85, 0.9, 0.95, 1, 1.05, 1.1, 1.2)
_WIDTH_WEIGHT = 0.05
_MISFIT = ("scale", "ceiling", "misfit", "steps")
# Praat's windows, in periods of the pitch floor.
_PITCH_PERIODS, _INTENSITY_PERIODS = 3, 6.4
_HNR_PERIODS = {"cc": 3, "ac": 9}
_LEAST_SAMPLES_A_PERIOD = 6


def ceiling_by_pitch(f0: praat.Floats) -> float:
    """For a voice of unknown sex."""
    return CEILINGS["male" if len(f0) and np.quantile(f0, 0.25) < _MALE_BELOW_HZ else "female"]


def _pitch(signal: Signal, *, step: float, pitch_floor: float, pitch_ceiling: float) -> Columns:
    sound = praat.sound_of(signal.samples, signal.rate, least_s=_PITCH_PERIODS / pitch_floor)
    if sound is None:
        return {}
    pitch = sound.to_pitch(step, pitch_floor, pitch_ceiling)
    f0 = pitch.selected_array["frequency"]
    return {"time": pitch.xs()[f0 > 0] + signal.start, "f0": f0[f0 > 0]}


def _tracks(
    signal: Signal,
    scales: Sequence[float],
    *,
    ceiling: float | None,
    ceiling_by: str,
    count: float,
    pitch_floor: float,
    pitch_ceiling: float,
    **analysis: float,
) -> Iterator[Columns]:
    """At each multiple of the ceiling."""
    least_s = max(2 * analysis["window"] + 1e-3, _PITCH_PERIODS / pitch_floor)
    if (sound := praat.sound_of(signal.samples, signal.rate, least_s=least_s)) is None:
        return
    pitch = sound.to_pitch(analysis["step"], pitch_floor, pitch_ceiling)
    f0 = pitch.selected_array["frequency"]
    middle = ceiling or ceiling_by_pitch(f0[f0 > 0])
    for scale in scales:
        used = {"ceiling": round(middle * scale, 6), "count": count}
        if ceiling_by != "user" and used["ceiling"] > signal.rate / 2:
            # Poles that had an empty band to fit would split the real formants.
            poles = max(2, round(count * signal.rate / used["ceiling"]))
            used = {"ceiling": signal.rate / 2, "count": poles / 2}
        tracks = praat.formant_tracks(sound, pitch, **used, **analysis)
        time = tracks["time"] + signal.start
        yield tracks | {"time": time} | {k: np.full(len(time), one) for k, one in used.items()}


def _formants(signal: Signal, **settings: Any) -> Columns:
    return next(_tracks(signal, [1], **settings), {})


def _misfit(signal: Signal, **settings: Any) -> Columns:
    """For each ceiling tried, how badly F1 to F3 fit, as a sum over pairs of neighbouring frames.

    With a pole too many or too few, formants keep changing places in running speech, and grow
    wide in a steady vowel.
    """
    rows = []
    for scale, tracks in zip(_SCALES, _tracks(signal, _SCALES, **settings), strict=False):
        if len(tracks["time"]):
            hertz, widths = (np.log([tracks[f"{one}{k}"] for k in (1, 2, 3)]) for one in "fb")
            misfit = (np.abs(np.diff(hertz)) + _WIDTH_WEIGHT * widths[:, 1:]).mean(axis=0)
            counts = np.isclose(np.diff(tracks["time"]), settings["step"]) & np.isfinite(misfit)
            rows.append((scale, tracks["ceiling"][0], misfit[counts].sum(), counts.sum()))
    return dict(zip(_MISFIT, np.reshape(rows, (-1, len(_MISFIT))).T, strict=True))


def _intensity(signal: Signal, *, step: float, pitch_floor: float) -> Columns:
    sound = praat.sound_of(signal.samples, signal.rate, least_s=_INTENSITY_PERIODS / pitch_floor)
    if sound is None:
        return {}
    time, level = praat.intensity_track(sound, floor=pitch_floor, step=step)
    return {"time": time + signal.start, "intensity_db": level}


def _peak(signal: Signal) -> Columns:
    peak = np.abs(signal.samples).max(initial=0)
    return {"peak_db": 20 * math.log10(peak) if 0 < peak < math.inf else math.nan}


def _voice(
    signal: Signal,
    *,
    pitch_floor: float,
    pitch_ceiling: float,
    harmonicity: str,
    spans: Sequence[Sequence[float]] | None = None,
) -> Columns:
    if signal.rate <= _LEAST_SAMPLES_A_PERIOD * pitch_floor:
        raise UsageError(
            f"For sound at {signal.rate:.0f} Hz, pitch_floor must be under "
            f"{signal.rate / _LEAST_SAMPLES_A_PERIOD:.0f} Hz, not {pitch_floor:g}."
        )
    sound = praat.sound_of(
        signal.samples, signal.rate, least_s=_HNR_PERIODS[harmonicity] / pitch_floor
    )
    ends = np.reshape([-math.inf, math.inf] if spans is None else spans, (-1, 2)) - signal.start
    blank = dict.fromkeys(VOICE, np.full(len(ends), np.nan))
    if sound is None or not len(ends):
        return blank
    within = ends.clip(0, sound.xmax).tolist()
    return blank | praat.voice_measures(
        sound, within, floor=pitch_floor, ceiling=pitch_ceiling, method=harmonicity
    )


def _framed(
    name: str, compute: Any, values: list[str], speed: float, used: Sequence[str] = ()
) -> Measure:
    columns = ["time", *values, *used]
    return Measure(name, "audio", compute, values, one_row=True, columns=columns, speed=speed)


FORMANTS = _framed("formants", _formants, ["f0", *praat.TRACKS], 90, ["ceiling", "count"])
PITCH = _framed("pitch", _pitch, ["f0"], 300)
INTENSITY = _framed("intensity", _intensity, ["intensity_db"], 2000)
MISFIT = Measure("ceilings", "audio", _misfit, _MISFIT, speed=20)
PEAK = Measure("peak", "audio", _peak, ["peak_db"], one_row=True, speed=20_000)
VOICE_QUALITY = Measure("voice quality", "audio", _voice, VOICE, one_row=True, speed=35, revision=2)
