"""The clocks of whole files, worked out once for all the utterances that are cut from them."""

from __future__ import annotations

from pathlib import Path

from corpuskit.formats import soundtrack
from corpuskit.ingest.channels import Placed, align_channels, likeliest_audio_first
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.long_files import Microphones
from corpuskit.ingest.recordings import microphone, sampled, sources
from corpuskit.ingest.take import Take
from corpuskit.signals.align import Match, match
from corpuskit.store.shard import Recording


class Clocks:
    """For one job."""

    def __init__(self, layout: Layout, takes: list[Take]) -> None:
        self._layout, self._takes = layout, takes
        self._devices: dict[tuple[str, str], Placed] = {}
        self._videos: dict[tuple[str, Path], Match | None] = {}
        self._cuts: dict[tuple[str, str], dict[str, Match]] = {}

    def device(self, sound: Recording, device: Recording) -> Placed:
        """The EGG file against the whole of the microphone's."""
        if (key := (sound.hash, device.hash)) not in self._devices:
            channels = sources(device.samples, device.rate)
            order = likeliest_audio_first(sampled(channels), self._layout.egg.channel)
            self._devices[key] = align_channels(microphone(sound, self._layout), channels, order)
        return self._devices[key]

    def cut(self, take: Take, sound: Recording, device: Recording) -> Match:
        """One cut on its own, for a device that was paused or lost samples."""
        if (key := (sound.hash, device.hash)) not in self._cuts:
            alike = [one for one in self._takes if one.files == take.files]
            channels = sources(device.samples, device.rate)
            found = Microphones(self._layout).found_in(channels, alike, [])
            self._cuts[key] = {one.id: place for one, place, _ in found}
        return self._cuts[key].get(take.id, Match())

    def video(self, sound: Recording, path: Path) -> Match | None:
        """A video against the whole of the microphone's file. None if it has no sound."""
        if (key := (sound.hash, path)) not in self._videos:
            with soundtrack.soundtrack(path) as samples:
                track = sources(samples, soundtrack.RATE)[0] if samples else None
                self._videos[key] = match(microphone(sound, self._layout), track) if track else None
        return self._videos[key]
