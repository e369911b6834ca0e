"""Aligned multichannel WAV files, and TextGrids to open beside them in Praat."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from corpuskit.dataset.grid import Array
from corpuskit.errors import UsageError
from corpuskit.export.clip import BLOCK, Clip, Options
from corpuskit.export.target import put, written
from corpuskit.formats.sweep import where_held
from corpuskit.formats.textgrid import Span, textgrid_text
from corpuskit.signals.runs import runs

# In millimetres, a track would be played back at fifty times full scale.
_MM_PER_UNIT = 1000
_MOST_RIFF_BYTES = 2**32 - 2**16


def channels(options: Options) -> pd.DataFrame:
    """What each channel of every file holds."""
    rows = [(name, "full scale") for name in options.sounds]
    rows += [(f"{sensor}.{axis}", "m") for sensor, axis in options.tracks]
    table = pd.DataFrame(rows, pd.RangeIndex(1, len(rows) + 1, name="channel"), ["holds", "unit"])
    return table.reset_index()


def write(clip: Clip, sound: Path, textgrid: Path) -> None:
    rate, sounds = clip.rate(), clip.options.sounds
    duration = clip.frames(rate) / rate
    gaps: dict[str, list[range]] = {
        name: [range(clip.frames(rate))] for name in sounds if name not in clip.streams
    }
    write_sounds(clip, sounds, sound, lambda: _tracks(clip, rate, gaps))
    said = (clip.labels.get(name) for name in ("speaker", "emotion", "text"))
    tiers = clip.tiers(duration)
    tiers.setdefault("utterance", [(0.0, duration, " | ".join([clip.id, *filter(None, said)]))])
    if missing := _merged(gaps, rate):
        tiers["no data"] = missing
    put(textgrid, textgrid_text(tiers, duration).encode())


def write_sounds(
    clip: Clip, names: list[str], path: Path, tracks: Callable[[], list[Iterator[Array]]] = list
) -> None:
    """As 16-bit integers if that changes nothing, else as floats."""
    rate, count = clip.rate(), len(names) + len(clip.options.tracks)

    def blocks() -> Iterator[tuple[Array, ...]]:
        return zip(*(clip.sound(name, rate) for name in names), *tracks(), strict=True)

    held = list(blocks()) if clip.frames(rate) <= BLOCK else None
    exact = all(_exact(column) for block in held or blocks() for column in reversed(block))
    kind, subtype = (np.dtype("int16"), "PCM_16") if exact else (np.dtype("float32"), "FLOAT")
    form = "WAV" if clip.frames(rate) * count * kind.itemsize <= _MOST_RIFF_BYTES else "RF64"
    try:
        with (
            written(path) as draft,
            soundfile.SoundFile(draft.name, "w", rate, count, subtype, format=form) as file,
        ):
            for block in held or blocks():
                samples = np.empty((len(block[0]), count), kind)
                for i, column in enumerate(block):
                    samples[:, i] = column * 32768 if exact else column
                file.write(samples)
    except soundfile.LibsndfileError as error:  # It does not pass the system's reason on.
        raise UsageError(f"Cannot write {path}. Is the disk full?") from error


def _exact(samples: Array) -> bool:
    """A few of them are tried first, since they tell for nearly every sound that is not."""
    scaled = (some * 32768 for some in (samples[::1000], samples))
    return all(np.array_equal(some.clip(-32768, 32767).astype(np.int16), some) for some in scaled)


def _tracks(clip: Clip, rate: int, gaps: dict[str, list[range]]) -> list[Iterator[Array]]:
    """Straight lines between the frames. The first and last are held for one frame's time.

    A track is 0 where it has no data, and those samples are noted in ``gaps``.
    """
    frames, sensors = clip.frames(rate), clip.sensors
    known = [(s, a) for s, a in clip.options.tracks if s in sensors and "ema" in clip.streams]
    axes = ["xyz".index(axis) for _, axis in known]
    times, values = [np.zeros(0)], [np.zeros((0, len(known)))]
    for some, sweep in clip.sweeps() if known else ():
        times.append(some)
        positions = where_held(sweep.pick([sensors[name] for name, _ in known])[..., :3])
        values.append(positions[:, range(len(known)), axes])
    at, lines = np.concatenate(times), dict(zip(known, np.concatenate(values).T, strict=True))

    def track(sensor: str, axis: str) -> Iterator[Array]:
        lost = gaps[f"{sensor}.{axis}"] = []
        line = np.ascontiguousarray(lines.get((sensor, axis), ())) / _MM_PER_UNIT
        for start in range(0, frames, BLOCK):
            grid = np.arange(start, min(frames, start + BLOCK)) / rate
            block = np.full(len(grid), np.nan, np.float32)
            if len(line):
                step = 1 / clip.streams["ema"].clock.rate
                inside = slice(
                    grid.searchsorted(at[0] - step, "right"), grid.searchsorted(at[-1] + step)
                )
                block[inside] = np.interp(grid[inside], at, line)
            for run in runs(empty := np.isnan(block)):
                joins = lost and lost[-1].stop == start + run.start
                lost.append(
                    range(lost.pop().start if joins else start + run.start, start + run.stop)
                )
            block[empty] = 0
            yield block

    return [track(*pair) for pair in clip.options.tracks]


def _merged(gaps: dict[str, list[range]], rate: int) -> list[Span]:
    names: dict[range, list[str]] = {}
    for name, spans in gaps.items():
        for span in spans:
            names.setdefault(span, []).append(name)
    return [(span.start / rate, span.stop / rate, " ".join(some)) for span, some in names.items()]
