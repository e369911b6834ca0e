"""The measures that Praat takes, as a worker computes them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpuskit.measures.jobs import Columns, Measure, Signal
from corpuskit.signals import praat

CEILINGS = {"male": 5000.0, "female": 5500.0}
VOICE = ["f0", "periods", *praat.JITTER, *praat.SHIMMER, "hnr_db"]

# Between men's and women's usual pitch. Emotion mostly raises it, so the lower quartile is judged.
_MALE_BELOW_HZ = 160
# Praat's windows, in periods of the pitch floor.
_PITCH_PERIODS, _INTENSITY_PERIODS = 3, 6.4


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


def _formants(
    signal: Signal,
    *,
    ceiling: float | None,
    ceiling_by: str,
    count: float,
    window: float,
    step: float,
    preemphasis: float,
    pitch_floor: float,
    pitch_ceiling: float,
) -> Columns:
    least_s = max(2 * window + 1e-3, _PITCH_PERIODS / pitch_floor)
    if (sound := praat.sound_of(signal.samples, signal.rate, least_s=least_s)) is None:
        return {}
    pitch = sound.to_pitch(step, pitch_floor, pitch_ceiling)
    f0 = pitch.selected_array["frequency"]
    ceiling = ceiling or ceiling_by_pitch(f0[f0 > 0])
    if ceiling_by != "user" and ceiling > signal.rate / 2:
        # Poles that had an empty band to fit would split the real formants.
        ceiling, count = signal.rate / 2, max(1, round(count * signal.rate / ceiling) / 2)
    tracks = praat.formant_tracks(
        sound,
        pitch,
        ceiling=ceiling,
        count=count,
        window=window,
        step=step,
        preemphasis=preemphasis,
    )
    time = tracks["time"] + signal.start
    used = {"ceiling": np.full(len(time), ceiling), "count": np.full(len(time), count, float)}
    return {**tracks, "time": time, **used}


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
    spans: Sequence[Sequence[float]] | None = None,
) -> Columns:
    sound = praat.sound_of(signal.samples, signal.rate, least_s=_PITCH_PERIODS / pitch_floor)
    ends = np.reshape([-math.inf, math.inf] if spans is None else spans, (-1, 2)) - signal.start
    blank = dict.fromkeys(VOICE, np.full(len(ends), np.nan))
    if sound is None or not len(ends):
        return blank
    within = ends.clip(0, sound.xmax).tolist()
    return blank | praat.voice_measures(sound, within, floor=pitch_floor, ceiling=pitch_ceiling)


def _track(
    name: str, compute: Any, values: list[str], speed: float, used: Sequence[str] = ()
) -> Measure:
    columns = ["time", *values, *used]
    return Measure(name, "audio", compute, values, one_row=True, columns=columns, speed=speed)


_TRACKS = [f"{letter}{k + 1}" for letter in "fb" for k in range(praat.FORMANTS)]

FORMANTS = _track("formants", _formants, ["f0", *_TRACKS], 90, ["ceiling", "count"])
PITCH = _track("pitch", _pitch, ["f0"], 300)
INTENSITY = _track("intensity", _intensity, ["intensity_db"], 2000)
PEAK = Measure("peak", "audio", _peak, ["peak_db"], one_row=True, speed=20_000)
VOICE_QUALITY = Measure("voice quality", "audio", _voice, VOICE, one_row=True, speed=35)
