"""lhotse's manifests, over a WAV file and an array of positions for each utterance."""

from __future__ import annotations

import gzip
import io
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from corpuskit.export.clip import Clip
from corpuskit.export.wav import sound_streams, wav_bytes

MANIFESTS = ("recordings.jsonl.gz", "supervisions.jsonl.gz", "cuts.jsonl.gz")

_OWN = {"speaker": "speaker", "text": "text", "language": "language", "sex": "gender"}


def files(clip: Clip) -> Iterator[bytes]:
    rate = clip.rate("audio", "egg")
    yield wav_bytes([clip.sound(name, rate) for name in _channels(clip)], rate)
    if "ema" in clip.streams:
        buffer, frames = io.BytesIO(), clip.frames(clip.ema.attrs["rate"])
        positions = clip.positions()[:frames].astype(np.float32)
        padding = ((0, frames - len(positions)), (0, 0), (0, 0))
        np.save(buffer, np.pad(positions, padding, constant_values=np.nan))
        yield buffer.getvalue()


def _channels(clip: Clip) -> list[str]:
    """The audio is channel 0, and a usable EGG channel 1."""
    names = sound_streams(clip.options)
    return [name for name in names if name == names[0] or name in clip.streams]


def manifests(clips: Iterable[Clip], out: Path) -> Iterator[bytes]:
    cuts = [_cut(clip, out.resolve() / "data") for clip in clips]
    recordings, supervisions = [c["recording"] for c in cuts], [c["supervisions"][0] for c in cuts]
    for items in (recordings, supervisions, cuts):
        yield gzip.compress("".join(json.dumps(item) + "\n" for item in items).encode(), mtime=0)


def _cut(clip: Clip, folder: Path) -> dict[str, Any]:
    rate, channels = clip.rate("audio", "egg"), list(range(len(_channels(clip))))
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
    if "ema" in clip.streams and (stream := clip.stream("ema")):
        array = {
            "storage_type": "numpy_files",
            "storage_path": str(folder),
            "storage_key": f"{clip.name}.npy",
            "shape": [clip.frames(stream.clock.rate), len(clip.sensors), 3],
        }
        timing = {"temporal_dim": 0, "frame_shift": 1 / stream.clock.rate, "start": 0}
        cut["custom"] = {"ema": {"array": array, **timing}, "sensors": clip.sensors}
    return cut
