"""Sort the files of a folder that no layout fits into streams, by their names and a few samples."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from statistics import median

from corpuskit.errors import FileError
from corpuskit.formats import audio, ema, mview, table, tiers, video
from corpuskit.ingest.channels import SAME_CLOCK, audio_channel, examine, split_channels
from corpuskit.ingest.take import SourceFile
from corpuskit.signals.egg import low_share
from corpuskit.signals.sound import Sound

_EGG_WORD = re.compile(r"(?i)(?<![a-z])(egg|lx|lar|elg|laryng[a-z]*|glott[a-z]*)(?![a-z])|喉|声门")
_FILES_HEARD = 3
_HEARD_S = 30


@dataclass(frozen=True)
class Survey:
    streams: dict[str, list[str]]
    """The names of the audio, egg, ema, video and tiers files."""
    tables: list[str]
    by_suffix: bool
    """Whether audio and EGG files have extensions of their own."""
    longest_s: float
    """Of the audio files that were looked into."""


def survey(files: Mapping[str, SourceFile]) -> Survey:
    def ending(suffixes: tuple[str, ...]) -> list[str]:
        return [name for name in files if name.lower().endswith(suffixes)]

    # The device's own files come before their text exports.
    kinds = [_sweeps(ending((suffix,)), files) for suffix in ema.SUFFIXES]
    sweeps = next(one for one in kinds if 2 * len(one) >= max(map(len, kinds)))
    sounds, labels = ending(audio.SUFFIXES), ending(tiers.OWN_SUFFIXES)
    egg = [name for name in sounds if _EGG_WORD.search(name)]
    egg = egg if 0 < len(egg) < len(sounds) else _second_device(sounds, files)
    mic = sorted(set(sounds).difference(egg))
    heard = _heard(mic, files)
    if not egg and 2 * sum(_holds_an_egg(channels) for channels, _ in heard) > len(heard):
        egg = mic
    if not mic and sweeps and sweeps[0].lower().endswith(".mat"):
        with suppress(FileError):
            mview.read_sound(files[sweeps[0]].path, "audio")
            mic, labels = sweeps, labels or sweeps
            mview.read_sound(files[sweeps[0]].path, "egg")
            egg = sweeps
    streams = {"audio": mic, "egg": egg, "ema": sweeps, "video": ending(video.SUFFIXES)}
    suffixes = [{PurePosixPath(name).suffix.lower() for name in names} for names in (mic, egg)]
    return Survey(
        streams | {"tiers": labels},
        sorted(set(ending(table.SUFFIXES)).difference(sweeps)),
        bool(egg) and suffixes[0].isdisjoint(suffixes[1]),
        max((seconds for _, seconds in heard), default=0),
    )


def _some(names: list[str]) -> list[str]:
    return names[:: max(1, len(names) // _FILES_HEARD)][:_FILES_HEARD]


def _sweeps(names: list[str], files: Mapping[str, SourceFile]) -> list[str]:
    """The files of one extension, if some of them are EMA."""
    for name in _some(names):
        with suppress(FileError):
            ema.open_sweep(files[name].path)
            return names
    return []


def _heard(names: list[str], files: Mapping[str, SourceFile]) -> list[tuple[list[Sound], float]]:
    """The channels of the start of a few files, and each file's length."""
    heard = []
    for name in _some(names):
        with suppress(FileError):
            samples, rate = audio.read_audio(files[name].path)
            heard.append((split_channels(samples[: _HEARD_S * rate], rate), len(samples) / rate))
    return heard


def _holds_an_egg(channels: list[Sound]) -> bool:
    if len(channels) < 2:
        return False
    mic = channels[audio_channel(channels, None, with_egg=True)]
    return not examine(mic, channels, None, SAME_CLOCK).absence


def _second_device(names: list[str], files: Mapping[str, SourceFile]) -> list[str]:
    """Of two sets of files whose paths differ in one word, the EGG's, if one is that."""
    for word in (lambda path: path.parent.name, lambda path: re.split(r"[_. -]", path.stem)[-1]):
        sets: dict[str, list[str]] = defaultdict(list)
        for name in names:
            sets[word(PurePosixPath(name))].append(name)  # type: ignore[no-untyped-call]
        if len(sets) == 2:
            slowness = {
                key: median([max(map(low_share, one)) for one, _ in _heard(some, files)] or [0])
                for key, some in sets.items()
            }
            mic, egg = sorted(sets, key=slowness.__getitem__)
            pairs = [[name.replace(egg, mic), name] for name in _some(sets[egg])]
            heard = [_heard(pair, files) for pair in pairs if pair[0] in sets[mic]]
            devices = [examine(one[0][0][0], one[1][0], None) for one in heard if len(one) == 2]
            if 2 * sum(one.match.ok and not one.absence for one in devices) > len(pairs):
                return sets[egg]
    return []
