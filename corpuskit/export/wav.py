"""Aligned multichannel WAV files, and TextGrids to open beside them in Praat."""

from __future__ import annotations

import io
from collections.abc import Iterator

import numpy as np
import pandas as pd
import soundfile
from numpy.typing import NDArray

from corpuskit.export.clip import Clip, Options
from corpuskit.formats.sweep import held_positions
from corpuskit.formats.textgrid import Span, textgrid_text
from corpuskit.signals.runs import runs

# In millimetres, a track would be played back at fifty times full scale.
_MM_PER_UNIT = 1000


def sound_streams(options: Options) -> list[str]:
    return [name for name in options.streams if name != "ema"]


def channels(options: Options) -> pd.DataFrame:
    """What each channel of every file holds."""
    rows = [(name, "full scale") for name in sound_streams(options)]
    rows += [(f"{sensor}.{axis}", "m") for sensor, axis in options.tracks]
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="channel"), ["holds", "unit"])
    return table.reset_index()


def wav_bytes(columns: list[NDArray[np.float32]], rate: int) -> bytes:
    """As 16-bit integers if that changes nothing, else as floats."""
    samples, buffer = np.stack(columns, axis=1), io.BytesIO()
    whole = np.clip(samples * 32768, -32768, 32767).astype(np.int16)
    exact = np.array_equal(whole, samples * 32768)
    soundfile.write(
        buffer, whole if exact else samples, rate, "PCM_16" if exact else "FLOAT", format="WAV"
    )
    return buffer.getvalue()


def files(clip: Clip) -> Iterator[bytes]:
    rate = clip.rate("audio", "egg")
    columns = [clip.sound(name, rate) for name in sound_streams(clip.options)]
    duration, tracks = clip.frames(rate) / rate, _tracks(clip, rate)
    missing = [
        (0.0, duration, name) for name in sound_streams(clip.options) if name not in clip.streams
    ]
    for (sensor, axis), track in zip(clip.options.tracks, tracks, strict=True):
        missing += (
            (r.start / rate, r.stop / rate, f"{sensor}.{axis}") for r in runs(np.isnan(track))
        )
    yield wav_bytes([*columns, *map(np.nan_to_num, tracks)], rate)
    said = (clip.labels.get(name) for name in ("speaker", "emotion", "text"))
    tiers = clip.tiers(duration)
    tiers.setdefault("utterance", [(0.0, duration, " | ".join([clip.id, *filter(None, said)]))])
    yield textgrid_text(
        tiers | ({"no data": _merged(missing)} if missing else {}), duration
    ).encode()


def _tracks(clip: Clip, rate: int) -> list[NDArray[np.float32]]:
    """Straight lines between the frames. The first and last are held for one frame's time."""
    times, tracks = np.arange(clip.frames(rate)) / rate, []
    for sensor, axis in clip.options.tracks:
        track = np.full(len(times), np.nan)
        if "ema" in clip.streams and len(at := clip.ema["time"].values):
            values = held_positions(clip.ema).reindex(sensor=[sensor]).sel(axis=axis).values[:, 0]
            step = 1 / clip.ema.attrs["rate"]
            inside = (times > at[0] - step) & (times < at[-1] + step)
            track[inside] = np.interp(times[inside], at, values) / _MM_PER_UNIT
        tracks.append(track.astype(np.float32))
    return tracks


def _merged(spans: list[Span]) -> list[Span]:
    names: dict[tuple[float, float], list[str]] = {}
    for start, stop, name in spans:
        names.setdefault((start, stop), []).append(name)
    return [(start, stop, " ".join(some)) for (start, stop), some in names.items()]
