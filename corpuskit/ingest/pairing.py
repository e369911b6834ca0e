"""Find each take's EGG or video file by its sound, for devices that name files in their own way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import cache, lru_cache

from corpuskit.errors import FileError, MissingExtraError
from corpuskit.formats import soundtrack
from corpuskit.formats.audio import read_audio
from corpuskit.ingest.channels import examine, likeliest_audio_first, split_channels
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.long_files import MARGIN_S, Microphones
from corpuskit.ingest.recordings import sampled, sources, tracks
from corpuskit.ingest.take import Leftover, SourceFile, Take
from corpuskit.signals.align import WORTH_A_LOOK
from corpuskit.signals.correlation import search
from corpuskit.signals.egg import low_share
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Track

# A copy of the microphone's own file matches best of all, and is worth least.
_NO_EGG, _LONE_EGG, _WITH_AUDIO = range(3)
_SPARE_S = 10.0
# A longer file is not searched for each take, but scanned once for all.
_LONG_FILE_S = 60.0

Taken = Mapping[str, list[tuple[float, float]]]
"""The files that other takes already use, with the stretches that those are known to have."""


def pair_egg(
    takes: list[Take],
    files: list[SourceFile],
    taken: Taken,
    layout: Layout,
    advance: Callable[[float], None],
) -> list[Leftover]:
    """Give each take the file that holds its sound, and return the files that are left over.

    A take that matches nothing gets the unused file with its number, if there is one, so that
    screening can say what is wrong with it.
    """
    files = sorted(files, key=lambda file: (_number(file.name), file.name))
    pool, microphones = _Pool(layout.egg.channel), Microphones(layout)
    short = [file for file in files if pool.duration(file) <= _LONG_FILE_S]
    long = [file for file in files if pool.duration(file) > _LONG_FILE_S]
    places: dict[str, tuple[float, float, int]] = {}

    def offer(take: Take, file: SourceFile, offset: float, length: float, worth: int) -> None:
        if take.id not in places or worth > places[take.id][2]:
            take.files["egg"] = file
            places[take.id] = (offset - MARGIN_S, offset + length + MARGIN_S, worth)

    def best(take: Take) -> int:
        return places[take.id][2] if take.id in places else -1

    last = -1
    for take in takes if short else ():
        advance(len(short) / len(files))
        if (heard := microphones.sound(take)) is None:
            continue
        # Files are recorded in order, so the right one is usually the first or second tried.
        for i in sorted(range(len(short)), key=lambda i: (i != last + 1, abs(i - last))):
            if pool.worth(short[i]) > best(take) and (place := pool.locate(heard[0], short[i])):
                offer(take, short[i], place[0] - heard[1], heard[0].duration, place[1])
                last = i if take.files["egg"] == short[i] else last
            if best(take) == _WITH_AUDIO:
                break
    for file in long:
        try:
            channels = pool.channels(file)
            order = likeliest_audio_first(sampled([*channels]), layout.egg.channel)
            waiting = [take for take in takes if best(take) < pool.worth(file)]
            for take, found, length in microphones.found_in(
                [channels[i] for i in order], waiting, [*taken.get(file.name, ())]
            ):
                heard = microphones.sound(take)
                assert heard is not None
                worth = pool.examined(heard[0], file, found.offset + heard[1])
                offer(take, file, found.offset, length, worth[1] if worth else _NO_EGG)
                advance(1 / len(files))
        except FileError as error:
            pool.unreadable[file.name] = error.cause
    uses = Counter([*taken, *(take.files["egg"].name for take in takes if take.id in places)])
    for take in takes:
        if take.id in places:
            file, (start, stop, _) = take.files["egg"], places[take.id]
            spare = pool.duration(file) - (stop - start)
            if spare > _SPARE_S or (uses[file.name] > 1 and spare > stop - start):
                take.egg_window = (start, stop)
            continue
        number = _number(next(iter(take.files.values())).name)
        namesakes = [file for file in files if _number(file.name) == number and not uses[file.name]]
        if len(namesakes) == 1:
            take.files["egg"] = namesakes[0]
            uses[namesakes[0].name] += 1
    cause = "its sound matches no recording, or another file was the better EGG."
    return [
        Leftover(file.name, pool.unreadable.get(file.name, cause), file.name in pool.unreadable)
        for file in files
        if not uses[file.name]
    ]


def pair_video(
    takes: list[Take],
    files: list[SourceFile],
    taken: Taken,
    layout: Layout,
    advance: Callable[[float], None],
) -> list[Leftover]:
    """The same for videos. One without sound cannot be paired this way."""
    microphones, leftovers = Microphones(layout), []
    for file in files:
        used, cause = file.name in taken, "no recording has its name, its number or its sound."
        waiting = [take for take in takes if "video" not in take.files]
        try:
            with soundtrack.soundtrack(file.path) if waiting else nullcontext() as samples:
                channels = sources(samples, soundtrack.RATE) if samples else []
                for take, found, _ in microphones.found_in(
                    channels, waiting, [*taken.get(file.name, ())]
                ):
                    take.files["video"] = file
                    take.video_clock = (found.offset, found.drift)
                    used = True
                    advance(1)
        except (FileError, MissingExtraError) as error:
            cause = getattr(error, "cause", str(error))
        if not used:
            leftovers.append(Leftover(file.name, cause))
    return leftovers


class _Pool:
    """Keeps a small sketch of each short file, and the samples of only the last two."""

    def __init__(self, stated_channel: int | None) -> None:
        self._stated = stated_channel
        self.unreadable: dict[str, str] = {}
        self._about = cache(self._sketch)
        self._samples = lru_cache(2)(lambda file: read_audio(file.path))

    def _sketch(self, file: SourceFile) -> tuple[float, int, list[Sound]]:
        try:
            samples, rate = self._samples(file)
            short = len(samples) / rate <= _LONG_FILE_S
            channels = split_channels(samples[:], rate) if short else []
            return len(samples) / rate, samples.shape[1], [one.block_means() for one in channels]
        except FileError as error:
            self.unreadable[file.name] = error.cause
            return 0, 0, []

    def duration(self, file: SourceFile) -> float:
        return self._about(file)[0]

    def channels(self, file: SourceFile) -> list[Track]:
        return tracks(*self._samples(file))

    def worth(self, file: SourceFile) -> int:
        """The most that a file could be worth."""
        return _WITH_AUDIO if self._about(file)[1] > 1 else _LONE_EGG

    def locate(self, mic: Sound, file: SourceFile) -> tuple[float, int] | None:
        """Where the microphone's sound starts in a short file, if it is there, and its worth."""
        for sketch in sorted(self._about(file)[2], key=low_share):
            lead = search(mic, sketch)
            if lead.score >= WORTH_A_LOOK and (place := self.examined(mic, file, lead.offset)):
                return place
        return None

    def examined(self, mic: Sound, file: SourceFile, offset: float) -> tuple[float, int] | None:
        channels = self.channels(file)
        parts = [channel.between(offset - 1, offset + mic.duration + 1) for channel in channels]
        device = examine(mic, [part for part, _ in parts], self._stated)
        if not device.match.ok:
            return None
        worth = _NO_EGG if device.absence else _LONE_EGG if device.by_egg else self.worth(file)
        return parts[0][1] + device.match.offset, worth


def _number(name: str) -> int:
    numbers = re.findall(r"\d{1,18}", name.rpartition("/")[2].rpartition(".")[0])
    return int(numbers[-1]) if numbers else -1
