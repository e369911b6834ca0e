"""Praat's analyses of one channel. Times count from the start of its first sample, as in Praat.

What is silent, too short or not finite gives no frames, or NaN.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import parselmouth
from numpy.typing import NDArray
from parselmouth.praat import call

from corpuskit.signals.praat_resampling import resampled

Floats = NDArray[np.float64]

TRACKS = ("f1", "f2", "f3", "f4", "b1", "b2", "b3", "b4")
JITTER = {"jitter_local": "local", "jitter_rap": "rap", "jitter_ppq5": "ppq5"}
SHIMMER = {
    "shimmer_local": "local",
    "shimmer_db": "local_dB",
    "shimmer_apq3": "apq3",
    "shimmer_apq5": "apq5",
    "shimmer_apq11": "apq11",
}

# The standard values of Praat's forms: shortest and longest period, and largest factor between two.
_PERIODS = (0.0001, 0.02, 1.3)
_AMPLITUDE_FACTOR = 1.6
# In periods. Parselmouth's own default for "ac" is 1, with which every voice reads about 0 dB.
_HNR_WINDOW = {"cc": 1.0, "ac": 4.5}
_FRAMES_AT_ONCE = 2000
_SILENT_DB = -200
_LOWEST_RATE = 2000


def sound_of(samples: NDArray[Any], rate: float, *, least_s: float) -> parselmouth.Sound | None:
    """None if there is nothing to analyse in windows of that length."""
    if rate < _LOWEST_RATE or len(samples) <= least_s * rate + 1:
        return None
    if not np.isfinite(samples).all() or not np.ptp(samples):
        return None
    return parselmouth.Sound(samples.astype(np.float64), rate)


def pitch_at(pitch: parselmouth.Pitch, times: Floats) -> Floats:
    """NaN where there is no voicing."""
    return np.array([pitch.get_value_at_time(time) for time in times.tolist()], float)


def formant_tracks(
    sound: parselmouth.Sound,
    pitch: parselmouth.Pitch,
    *,
    ceiling: float,
    count: float,
    window: float,
    step: float,
    preemphasis: float,
) -> dict[str, Floats]:
    """The voiced frames of "To Formant (burg)": time, f0, f1 to f4, and b1 to b4.

    Praat would spend much of its time on frames without voicing. So its resampled
    sound is cut where it would cut it, and it is given the voiced windows alone, end to end.
    """
    if 2 * ceiling != sound.sampling_frequency:
        sound = resampled(sound, 2 * ceiling)
    period, duration = sound.dx, sound.nx * sound.dx
    frames = 1 + math.floor((duration - 2 * window) / step)
    times = sound.x1 + 0.5 * (duration - period - (frames - 1) * step) + np.arange(frames) * step
    f0 = pitch_at(pitch, times)
    times, f0 = times[f0 > 0], f0[f0 > 0]
    half = math.floor(window / period) + 2  # Pre-emphasis needs a sample before the window.
    after = np.floor((times - sound.x1) / period + 1).astype(int)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(sound.values[0], half), 2 * half)
    values: dict[str, list[float]] = {name: [] for name in TRACKS}
    for first in range(0, len(after), _FRAMES_AT_ONCE):
        chosen = windows[after[first : first + _FRAMES_AT_ONCE]]
        packed = parselmouth.Sound(chosen.ravel(), 2 * ceiling)
        found = packed.to_formant_burg(2 * half * period, count, ceiling, window, preemphasis)
        centres = found.xs().tolist()
        for name, track in values.items():
            value = found.get_value_at_time if name[0] == "f" else found.get_bandwidth_at_time
            number = int(name[1])
            track += [value(number, time) for time in centres]
    return {"time": times, "f0": f0} | {name: np.array(one, float) for name, one in values.items()}


def intensity_track(
    sound: parselmouth.Sound, *, floor: float, step: float
) -> tuple[Floats, Floats]:
    """Times, and dB where full scale is a pascal. Digital silence is NaN."""
    intensity = sound.to_intensity(floor, step)
    values = intensity.values[0]
    return intensity.xs(), np.where(values > _SILENT_DB, values, np.nan)


def voice_measures(
    sound: parselmouth.Sound,
    spans: Sequence[Sequence[float]],
    *,
    floor: float,
    ceiling: float,
    method: str,
) -> dict[str, Floats]:
    """For each span: f0's median, the count of periods, jitter, shimmer and the mean HNR."""
    pitch = sound.to_pitch(None, floor, ceiling)
    pulses = call([sound, pitch], "To PointProcess (cc)")
    harmonicity = call(sound, f"To Harmonicity ({method})", 0.01, floor, 0.1, _HNR_WINDOW[method])

    def measured(start: float, stop: float) -> dict[str, float]:
        limits = (start, stop, *_PERIODS)
        # Praat takes an empty span for the whole sound.
        if start >= stop or not (periods := call(pulses, "Get number of periods", *limits)):
            return {}
        return {
            "f0": call(pitch, "Get quantile", start, stop, 0.5, "Hertz"),
            "periods": periods,
            **{name: call(pulses, f"Get jitter ({way})", *limits) for name, way in JITTER.items()},
            **{
                name: call([sound, pulses], f"Get shimmer ({way})", *limits, _AMPLITUDE_FACTOR)
                for name, way in SHIMMER.items()
            },
            "hnr_db": call(harmonicity, "Get mean", start, stop),
        }

    rows = [measured(*span) for span in spans]
    names = max(rows, key=len, default={})
    return {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
