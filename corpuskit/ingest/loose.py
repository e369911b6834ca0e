"""Sound files that are in no corpus, read as an ingest would read them."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import soxr
from numpy.typing import NDArray

from corpuskit.errors import UsageError
from corpuskit.formats.audio import SUFFIXES, read_audio
from corpuskit.ingest.channels import audio_channel
from corpuskit.ingest.recordings import sampled, sources
from corpuskit.ingest.walk import storable, walk
from corpuskit.signals.samples import to_float

__all__ = ["read_microphone", "sound_files"]

_BLOCK_FRAMES = 1 << 20


def sound_files(path: Path) -> dict[str, Path]:
    """A file, or those in and under a folder, by their names from there on."""
    if path.is_file():
        return {storable(path.name): path}
    files, _ = walk(path)
    found = {name: Path(file.path) for name, file in files.items()}
    if not (found := {name: one for name, one in found.items() if one.suffix.lower() in SUFFIXES}):
        raise UsageError(f"{path} holds no sound files.")
    return found


def read_microphone(path: Path, rate: int) -> NDArray[np.float32]:
    """The first channel that is neither an EGG nor nearly silent, resampled."""
    samples, own = read_audio(path)
    channel = audio_channel(sampled(sources(samples, own)), None, with_egg=False)
    starts = range(0, len(samples), _BLOCK_FRAMES)
    sound = np.concatenate(
        [to_float(samples[at : at + _BLOCK_FRAMES][:, channel]) for at in starts]
    )
    if own == rate:
        return sound
    resampled: NDArray[np.float32] = soxr.resample(np.pad(sound, (0, 16)), own, rate)
    return resampled[: -(-len(sound) * rate // own)]
