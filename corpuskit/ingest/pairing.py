"""Find each take's EGG file by its sound, for devices that name their files in their own way."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache

from corpuskit.errors import FileError
from corpuskit.formats.audio import read_audio
from corpuskit.ingest.channels import audio_channel, examine, split_channels
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.take import Leftover, SourceFile, Take
from corpuskit.signals.correlation import search
from corpuskit.signals.egg import low_share
from corpuskit.signals.sound import Sound

# Well under what true pairs score. Unrelated ones can pass too: the search only shortlists.
_WORTH_A_LOOK = 12.0
# A copy of the microphone's own file matches best of all, and is worth least.
_NO_EGG, _LONE_EGG, _WITH_AUDIO = range(3)
_MARGIN_S = 0.1
_LONG_FILE_S = 10.0


def pair_by_sound(
    takes: list[Take],
    files: list[SourceFile],
    taken: set[str],
    layout: Layout,
    advance: Callable[[float], None],
) -> list[Leftover]:
    """Give each take the file that holds its sound, and return the files that are left over.

    ``taken`` names the files that other takes already use. A take that matches nothing gets the
    unused file with its number, if there is one, so that screening can say what is wrong with it.
    """
    files = sorted(files, key=lambda file: (_number(file.name), file.name))
    pool = _Pool(layout.egg.channel)
    places: dict[str, tuple[float, float]] = {}
    last = -1
    for take in takes:
        advance(1)
        if (mic := _microphone(take, layout)) is None:
            continue
        # Files are recorded in order, so the right one is usually the first or second tried.
        order = sorted(range(len(files)), key=lambda i: (i != last + 1, abs(i - last)))
        best = -1
        for i in order:
            if pool.worth(files[i]) <= best or (place := pool.locate(mic, files[i])) is None:
                continue
            offset, worth = place
            if worth > best:
                take.files["egg"], last, best = files[i], i, worth
                places[take.id] = (offset - _MARGIN_S, offset + mic.duration + _MARGIN_S)
            if best == _WITH_AUDIO:
                break
    uses = Counter([*taken, *(take.files["egg"].name for take in takes if take.id in places)])
    for take in takes:
        if take.id in places:
            file, (start, stop) = take.files["egg"], places[take.id]
            spare = pool.sketches(file)[0].duration - (stop - start)
            if spare > _LONG_FILE_S or (uses[file.name] > 1 and spare > stop - start):
                take.egg_window = (start, stop)
            continue
        number = _number(next(iter(take.files.values())).name)
        namesakes = [file for file in files if _number(file.name) == number and not uses[file.name]]
        if len(namesakes) == 1:
            take.files["egg"] = namesakes[0]
            uses[namesakes[0].name] += 1
    unused = [file for file in files if not uses[file.name]]
    return [
        Leftover(file.name, "its sound matches no recording, or another file was the better EGG.")
        if pool.sketches(file)
        else Leftover(file.name, pool.unreadable[file.name], unreadable=True)
        for file in unused
    ]


class _Pool:
    """Keeps a small sketch of each file, and the samples of only the last two."""

    def __init__(self, stated_channel: int | None) -> None:
        self._stated = stated_channel
        self.unreadable: dict[str, str] = {}
        self.sketches = cache(self._sketch)
        self._channels = lru_cache(2)(lambda file: split_channels(*read_audio(file.path)))

    def _sketch(self, file: SourceFile) -> list[Sound]:
        try:
            return [channel.block_means() for channel in self._channels(file)]
        except FileError as error:
            self.unreadable[file.name] = error.cause
            return []

    def worth(self, file: SourceFile) -> int:
        """The most that a file could be worth."""
        return _WITH_AUDIO if len(self.sketches(file)) > 1 else _LONE_EGG

    def locate(self, mic: Sound, file: SourceFile) -> tuple[float, int] | None:
        """Where the microphone's sound starts in the file, if it is there, and the file's worth."""
        sketches = self.sketches(file)
        for sketch in sorted(sketches, key=low_share):
            lead = search(mic, sketch)
            if lead.score < _WORTH_A_LOOK:
                continue
            span = (lead.offset - 1, lead.offset + mic.duration + 1)
            parts = [channel.between(*span) for channel in self._channels(file)]
            device = examine(mic, [part for part, _ in parts], self._stated, same_clock=False)
            if device.match.ok:
                worth = (
                    _NO_EGG if device.absence else _LONE_EGG if device.by_egg else self.worth(file)
                )
                return parts[0][1] + device.match.offset, worth
        return None


def _microphone(take: Take, layout: Layout) -> Sound | None:
    if "audio" not in take.files:
        return None
    try:
        channels = split_channels(*read_audio(take.files["audio"].path))
        return channels[audio_channel(channels, layout.audio.channel, with_egg=False)]
    except (FileError, IndexError):
        return None  # Reading the take will name the cause.


def _number(name: str) -> int:
    numbers = re.findall(r"\d{1,18}", name.rpartition("/")[2].rpartition(".")[0])
    return int(numbers[-1]) if numbers else -1
