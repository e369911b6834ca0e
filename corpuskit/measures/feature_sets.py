"""The named feature sets. Each turns one stream of one utterance into a vector or into frames."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import soxr

from corpuskit.measures.feature_functions import fingerprint, packed
from corpuskit.measures.glottal import REVISION, STATISTICS, polarities, summary
from corpuskit.measures.jobs import Signal
from corpuskit.measures.sensors import tracks_of
from corpuskit.measures.smile import is09_extractor
from corpuskit.measures.sources import Spans
from corpuskit.signals import descriptors
from corpuskit.signals.movement import LOWPASS_HZ, displacement_and_speed
from corpuskit.signals.smoothing import Floats
from corpuskit.signals.spectra import HOP, RATE, Array

if TYPE_CHECKING:
    import xarray as xr

_SHORTEST_S = 0.05
# Two steps of 16-bit sound, from trough to crest: silence, with dither.
_SILENCE = 2 / 32_768
_KINEMATIC = ("dx", "dy", "dz", "speed")
_STATISTICS = ("size", "sd", "p05", "p50", "p95")


@dataclass(frozen=True)
class FeatureSet:
    compute: Callable[..., Any]
    """Takes a ``Signal``; or for EMA the Dataset and ``sensors``. None if there is no answer."""
    columns: Callable[[Sequence[str]], Sequence[str]] | None
    """Given the sensors. None if each result is ``packed`` with its own."""
    streams: tuple[str, ...] = ("audio", "egg")
    framed: bool = False
    """Frames of sound are 10 ms apart. Those of EMA are its own."""
    each: Callable[[Spans], Mapping[str, Sequence[Any]]] | None = None
    """Settings that differ by utterance, as a list for each name."""
    threads_up_to_s: float = 5000
    """Seconds of speech from which processes, which are slow to start, gain on threads."""
    revision: int | str | None = 2
    """Part of the cache's keys: raise it when the numbers change. None is never cached."""


def has_sound(signal: Signal) -> bool:
    """Whether it is long enough to measure, and neither silent nor broken by NaN."""
    samples = signal.samples
    if len(samples) < _SHORTEST_S * signal.rate:
        return False
    return _SILENCE < float(samples.max()) - float(samples.min()) < np.inf


def _at_16_khz(describe: Callable[[Array], Array]) -> Callable[[Signal], Array | None]:
    def compute(signal: Signal) -> Array | None:
        if not has_sound(signal):
            return None
        sound = signal.samples.astype(np.float32, copy=False)
        return describe(sound if signal.rate == RATE else soxr.resample(sound, signal.rate, RATE))

    return compute


def _is09(sound: Array) -> Array:
    # openSMILE takes 16 bits, and wraps round what resampling has put beyond full scale.
    return np.asarray(is09_extractor()(np.clip(sound, -1, 32_767 / 32_768), RATE)).ravel()


def _kinematic_frames(ema: xr.Dataset, sensors: Sequence[str]) -> Floats | None:
    track, _, rate = tracks_of(ema, sensors, LOWPASS_HZ)
    if np.isnan(track).all():
        return None
    return displacement_and_speed(track, rate).reshape(len(track), -1)


def _kinematic(ema: xr.Dataset, sensors: Sequence[str]) -> Floats | None:
    if (frames := _kinematic_frames(ema, sensors)) is None:
        return None
    seen = np.asarray(~np.isnan(frames).all(axis=0))
    frames, found = frames[:, seen], np.full((len(_STATISTICS), len(seen)), np.nan)
    quantile = np.nanquantile if np.isnan(frames).any() else np.quantile
    found[:2, seen] = np.nanmean(np.abs(frames), axis=0), np.nanstd(frames, axis=0)
    found[2:, seen] = quantile(frames, [0.05, 0.5, 0.95], axis=0)
    return found


def _glottal(signal: Signal, inverted: bool | None = None) -> list[float] | None:
    values = list(summary(signal, inverted=inverted).values())
    return None if np.isnan(values).all() else values


def _kinematic_names(sensors: Sequence[str]) -> list[str]:
    return [f"{sensor}_{part}" for sensor in sensors for part in _KINEMATIC]


def own_set(function: Callable[..., Any]) -> FeatureSet:
    """``function(samples, rate)`` of sound at its own rate, or ``function(ema)``."""

    def compute(signal: Any, sensors: Sequence[str] = ()) -> Array | None:
        if not isinstance(signal, Signal):
            return packed(function(signal.sel(sensor=signal["sensor"].isin(sensors))))
        return packed(function(signal.samples, round(signal.rate))) if has_sound(signal) else None

    # It may hold the GIL, or be unsafe in threads.
    streams = ("audio", "egg", "ema")
    return FeatureSet(compute, None, streams, threads_up_to_s=0, revision=fingerprint(function))


FRAME_RATE = RATE / HOP
SETS = {
    "ef-ken": FeatureSet(_at_16_khz(descriptors.ef_ken), lambda _: descriptors.EF_KEN, revision=4),
    "is09": FeatureSet(_at_16_khz(_is09), lambda _: is09_extractor().feature_names),
    "log-mel": FeatureSet(
        _at_16_khz(descriptors.log_mel), lambda _: descriptors.LOG_MEL, framed=True
    ),
    "lld": FeatureSet(_at_16_khz(descriptors.lld), lambda _: descriptors.LLD, framed=True),
    "glottal": FeatureSet(
        _glottal, lambda _: STATISTICS, ("egg",), each=polarities, revision=REVISION
    ),
    "kinematic": FeatureSet(
        _kinematic,
        lambda sensors: [f"{name}_{s}" for s in _STATISTICS for name in _kinematic_names(sensors)],
        ("ema",),
        threads_up_to_s=2000,
    ),
    "kinematic-frames": FeatureSet(
        _kinematic_frames, _kinematic_names, ("ema",), framed=True, threads_up_to_s=2000
    ),
}
