"""lhotse's manifests, over a WAV file and an array of positions for each utterance."""

from __future__ import annotations

import json
from collections.abc import Iterable
from contextlib import ExitStack
from gzip import GzipFile
from pathlib import Path
from typing import Any

import numpy as np

from corpuskit.export.clip import Clip
from corpuskit.export.target import written
from corpuskit.export.wav import write_sounds

MANIFESTS = ("recordings.jsonl.gz", "supervisions.jsonl.gz", "cuts.jsonl.gz")

_OWN = {"speaker": "speaker", "text": "text", "language": "language", "sex": "gender"}


def write(clip: Clip, sound: Path, ema: Path | None = None) -> None:
    write_sounds(clip, _channels(clip), sound)
    if ema:
        frames = clip.frames(clip.streams["ema"].clock.rate)
        positions = np.full((frames, len(clip.sensors), 3), np.nan, np.float32)
        real = clip.positions()[:frames]
        positions[: len(real)] = real
        with written(ema) as file:
            np.save(file, positions)


def _channels(clip: Clip) -> list[str]:
    """The audio is channel 0, and a usable EGG channel 1."""
    first, *others = clip.options.sounds
    return [first, *(name for name in others if name in clip.streams)]


def write_manifests(clips: Iterable[Clip], out: Path) -> None:
    data = out.resolve() / "data"
    with ExitStack() as stack:
        files = [stack.enter_context(written(out / name)) for name in MANIFESTS]
        packed = [stack.enter_context(GzipFile("", "wb", 1, one, mtime=0)) for one in files]
        for clip in clips:
            cut = _cut(clip, data)
            for file, item in zip(
                packed, (cut["recording"], *cut["supervisions"], cut), strict=True
            ):
                file.write(f"{json.dumps(item)}\n".encode())


def _cut(clip: Clip, folder: Path) -> dict[str, Any]:
    rate, channels = clip.rate(), list(range(len(_channels(clip))))
    duration = clip.frames(rate) / rate
    span = {"id": clip.id, "start": 0.0, "duration": duration, "channel": 0}
    recording = {
        "id": clip.id,
        "sources": [
            {"type": "file", "channels": channels, "source": str(folder / f"{clip.name}.wav")}
        ],
        "sampling_rate": rate,
        "num_samples": clip.frames(rate),
        "duration": duration,
        "channel_ids": channels,
    }
    labels = {name: value for name, value in clip.labels.items() if name != "duration"}
    supervision = span | {own: labels.pop(name) for name, own in _OWN.items() if name in labels}
    supervision |= {"recording_id": clip.id, "custom": labels}
    if tiers := clip.tiers(duration):
        supervision["alignment"] = {
            name: [[label, start, stop - start, None] for start, stop, label in spans]
            for name, spans in tiers.items()
        }
    cut = span | {"type": "MonoCut", "recording": recording, "supervisions": [supervision]}
    if stream := clip.streams.get("ema"):
        array = {
            "storage_type": "numpy_files",
            "storage_path": str(folder),
            "storage_key": f"{clip.name}.npy",
            "shape": [clip.frames(stream.clock.rate), len(clip.sensors), 3],
        }
        timing = {"temporal_dim": 0, "frame_shift": 1 / stream.clock.rate, "start": 0}
        cut["custom"] = {"ema": {"array": array, **timing}, "sensors": list(clip.sensors)}
    return cut
