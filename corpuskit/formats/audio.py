"""Sound files, through libsndfile, in their own precision."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from corpuskit.errors import FileError
from corpuskit.formats.blocks import LONG_BYTES, Blocks, Samples
from corpuskit.formats.source import (
    COPY_AGAIN,
    opened,
    refuse_many_channels,
    refuse_oversized,
    wrong_format,
)

__all__ = ["SUFFIXES", "read_audio"]

SUFFIXES = (
    *(".wav", ".flac", ".aif", ".aiff", ".w64", ".rf64", ".caf", ".sph", ".au"),
    *(".egg", ".lar", ".ogg", ".opus", ".mp3"),
)
RATES_HZ = (4_000, 768_000)

_MP3_FRAMES_A_BYTE = 24  # At 8 kbit/s, the lowest.
_UNKNOWN_LENGTH = 2**63 - 1
_TYPES = {
    **dict.fromkeys(["PCM_S8", "PCM_U8", "PCM_16", "ULAW", "ALAW"], "int16"),
    **dict.fromkeys(["PCM_24", "PCM_32"], "int32"),
    "DOUBLE": "float64",
}
# libsndfile reads a cut-short file as if it were whole, and tells only its log.
_SHORTFALL = re.compile(
    r"^\s*(?:data|SSND|Data Size|riff|Riff size)\s*: (\d+) \(should be (\d+)\)", re.M
)
# What a program that writes to a pipe leaves, as it cannot go back to fill in the sizes.
_STREAMED = re.compile(r"^RIFF : (4294967295|2147479588)\b", re.M)


def read_audio(path: Path) -> tuple[Samples, int]:
    """The samples, as (frames, channels), and the rate. Integers span their type's full range.

    A long file's samples stay in it, and its faults may show only when they are read.
    """
    with _sound_file(path) as sound:
        _check_header(path, sound)
        dtype = _TYPES.get(sound.subtype, "float32")

        def part(span: range) -> NDArray[Any]:
            with _sound_file(path) as again:
                return _read(path, again, span, span.stop if len(span) else 0)

        if sound.format == "MP3":  # Its length is an estimate, or whatever a tag says.
            most = min(sound.frames, _MP3_FRAMES_A_BYTE * path.stat().st_size)
            return _read(path, sound, range(most), 1), sound.samplerate
        _check_length(path, _promised_frames(path, sound), sound.frames)
        samples = Blocks((sound.frames, sound.channels), np.dtype(dtype), part)
        if samples.nbytes > LONG_BYTES:
            return samples, sound.samplerate
        return _read(path, sound, range(sound.frames), sound.frames), sound.samplerate


def check_form(path: Path, rate: int, channels: int) -> None:
    """Refuse a rate or a number of channels that no recorder has."""
    if not RATES_HZ[0] <= rate <= RATES_HZ[1]:
        raise FileError(
            path,
            f"the header says {rate:,} Hz; rates from {RATES_HZ[0]:,} to "
            f"{RATES_HZ[1]:,} Hz are read.",
        )
    refuse_many_channels(path, channels)


def check_samples(path: Path, samples: NDArray[Any]) -> None:
    """Refuse samples that no analysis could work on."""
    if samples.dtype.kind == "f" and not np.abs(samples).max(initial=0) < 1e10:
        raise FileError(path, "some samples are NaN, infinite or absurdly large.")


@contextmanager
def _sound_file(path: Path) -> Iterator[soundfile.SoundFile]:
    with opened(path) as (file, _):
        try:
            # libsndfile closes a descriptor that it fails to read, whatever it is told.
            sound = soundfile.SoundFile(os.dup(file.fileno()))
        except soundfile.LibsndfileError as error:
            raise _unrecognised(path, file, error.error_string) from error
        with sound:
            yield sound


def _read(path: Path, sound: soundfile.SoundFile, span: range, promised: int) -> NDArray[Any]:
    try:
        if span.start and len(span):
            sound.seek(span.start)
        dtype = _TYPES.get(sound.subtype, "float32")
        samples: NDArray[Any] = sound.read(len(span), dtype=dtype, always_2d=True)
    except soundfile.LibsndfileError as error:
        cause = f"the sound is damaged or cut short ({error.error_string.rstrip('.')})."
        raise FileError(path, cause) from error
    if (there := span.start + len(samples)) < promised:
        _check_length(path, sound.frames, there)
    check_samples(path, samples)
    return samples


def _check_length(path: Path, said: int, there: int) -> None:
    if there < said:
        raise FileError(
            path, f"the header says {said:,} samples, but there are {there:,}. {COPY_AGAIN}"
        )


def _unrecognised(path: Path, file: BinaryIO, reason: str) -> FileError:
    file.seek(0)
    if file.read(4) in (b"RIFF", b"RF64", b"riff", b"fLaC", b"FORM", b"caff", b"NIST", b".snd"):
        return FileError(path, f"the header is damaged or cut short ({reason.rstrip('.')}).")
    return wrong_format(path, "a sound file")


def _promised_frames(path: Path, sound: soundfile.SoundFile) -> int:
    if sound.format == "NIST":  # libsndfile ignores the count in its header.
        with opened(path) as (file, _):
            if count := re.search(rb"sample_count -i (\d{1,18})", file.read(1024)):
                return int(count[1])
    return int(sound.frames)


def _check_header(path: Path, sound: soundfile.SoundFile) -> None:
    for claimed, held in _SHORTFALL.findall(sound.extra_info):
        if int(claimed) > int(held) + 1 and not _STREAMED.search(sound.extra_info):
            raise FileError(
                path,
                f"the header says {int(claimed):,} bytes of sound, but there are {int(held):,}. "
                + COPY_AGAIN,
            )
    check_form(path, sound.samplerate, sound.channels)
    if sound.frames == _UNKNOWN_LENGTH:
        raise FileError(path, "the header gives no length. Convert it again, to a file.")
    if not sound.frames:
        raise FileError(path, "it has a header but no samples. The recording was never finished.")
    width = np.dtype(_TYPES.get(sound.subtype, "float32")).itemsize
    refuse_oversized(path, sound.frames * sound.channels * width)
