"""Screen one utterance's audio and EGG, and put the EGG on the microphone's clock."""

from __future__ import annotations

import math
from dataclasses import replace

from corpuskit.formats.blocks import part_of
from corpuskit.ingest.channels import (
    SAME_CLOCK,
    EggDevice,
    Placed,
    audio_channel,
    examine,
)
from corpuskit.ingest.checks import audio, egg
from corpuskit.ingest.checks.finding import Finding
from corpuskit.ingest.clocks import Clocks
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.long_files import MARGIN_S
from corpuskit.ingest.recordings import WHOLE_S, excerpt, excerpt_spans, sampled, sources
from corpuskit.ingest.take import Row, Take
from corpuskit.signals.align import Match
from corpuskit.signals.egg import closing_skew
from corpuskit.signals.levels import levels
from corpuskit.signals.sound import Sound
from corpuskit.signals.track import Source
from corpuskit.store.shard import Recording
from corpuskit.timebase import Clock

_UNPLACED: Placed = Match(), None


class SoundScreening:
    """Completes the utterance's ``rows`` of the streams table. It starts at ``origin`` seconds."""

    def __init__(
        self, take: Take, layout: Layout, clocks: Clocks, rows: dict[str, Row], origin: float
    ) -> None:
        self._take, self._layout, self._clocks = take, layout, clocks
        self._rows, self._origin = rows, origin
        self.spans: dict[str, tuple[float, float]] = {}

    def run(self, sound: Recording | None, device: Recording | None) -> list[Finding]:
        policy, findings = self._layout.checks, list[Finding]()
        one_file = bool(
            sound and device and sound.hash == device.hash and sound.samples.shape[1] > 1
        )
        mic = None
        if sound:
            mic, heard = self._microphone(sound, with_egg=one_file)
            level = levels(heard.samples)
            findings += (one for check in audio.CHECKS for one in check(heard, level, policy))
        if device:
            placed = self._placed(sound, device, one_file or self._layout.egg.same_clock)
            found = self._examined(device, mic, placed)
            findings += (one for check in egg.CHECKS for one in check(found, policy))
            self._complete(device, found)
        return findings

    def _microphone(self, sound: Recording, *, with_egg: bool) -> tuple[Source, Sound]:
        """Its channel, and as much of that as is screened."""
        row = self._rows["audio"]
        channels = sources(part_of(sound.samples, row["start"], row["stop"]), sound.rate)
        heard = sampled(channels)
        index = audio_channel(heard, self._layout.audio.channel, with_egg=with_egg)
        row["channel"] = 1 + (index := min(index, len(channels) - 1))
        self.spans["audio"] = (0.0, channels[index].duration)
        return channels[index], heard[index]

    def _placed(self, sound: Recording | None, device: Recording, same: bool) -> Placed | None:
        """Narrow the EGG's span, and give the utterance's place in the whole file if it is known.

        None leaves it to be aligned within the span, which is then short.
        """
        row, take, window = self._rows["egg"], self._take, self._take.egg_window
        length = self.spans["audio"][1] if sound else math.inf
        long = max(length, (row["stop"] - row["start"]) / device.rate) > WHOLE_S
        placed = None
        if same:
            placed = SAME_CLOCK
        elif sound and (take.cut or length > WHOLE_S or (long and not window)):
            placed = self._clocks.device(sound, device)
        elif not sound and (long or take.cut):
            placed = _UNPLACED
        if placed and placed[0].ok:
            placed = placed[0].later(self._origin * (1 + placed[0].drift)), placed[1]
            start, margin = placed[0].offset, 0 if same else MARGIN_S
            stop = start + length * (1 + placed[0].drift)
            window = (start - margin, stop + margin) if take.cut or long else None
        elif sound and take.cut and length <= WHOLE_S:
            if not window and (found := self._clocks.cut(take, sound, device)).ok:
                window = found.offset - MARGIN_S, found.offset + length + MARGIN_S
            placed = None if window else placed
        if take.cut and not window:
            window = take.cut  # Where it would be on one clock, to be looked at.
        if window:
            span = Clock(device.rate).cut(*window, range(len(device.samples)))
            span = span or range(max(0, span.start - 1), max(1, span.stop))
            row |= {"start": span.start, "stop": span.stop}
        return placed

    def _examined(self, device: Recording, mic: Source | None, placed: Placed | None) -> EggDevice:
        """With its match counted from the start of the file."""
        row, stated = self._rows["egg"], self._layout.egg.channel
        origin = row["start"] / device.rate
        channels = sources(part_of(device.samples, row["start"], row["stop"]), device.rate)
        local = placed and (placed[0].later(-origin), placed[1])
        heard, held = sampled([mic])[0] if mic else None, sampled(channels)
        if local and local[0].ok and mic and (heard is not mic or held[0] is not channels[0]):
            pace, offset = 1 + local[0].drift, local[0].offset
            spans = [
                (start, stop)
                for start, stop in excerpt_spans(mic)
                if start * pace + offset >= 0 and stop * pace + offset <= channels[0].duration
            ]
            there = [(start * pace + offset, stop * pace + offset) for start, stop in spans]
            heard = excerpt(mic, spans) if spans else None
            held = [excerpt(one, there) for one in channels] if spans else held
            local = local[0].later(-offset), local[1]
        found = examine(heard, held, stated, local)
        return replace(found, match=placed[0] if placed else found.match.later(origin))

    def _complete(self, recording: Recording, device: EggDevice) -> None:
        row, found = self._rows["egg"], device.match
        live = found.ok and not device.absence
        row |= {
            "channel": device.channel + 1,
            "lone_egg": recording.samples.shape[1] == 1,
            "offset": found.offset,
            "upright_offset": found.upright_offset,
            "inverted_offset": found.inverted_offset,
            "drift": found.drift,
            "confidence": found.confidence,
            "polarity": found.polarity if live and not device.by_egg else math.nan,
            "egg_skew": closing_skew(device.sound) if live else math.nan,
            "egg_voicing": device.voicing if live else math.nan,
        }
        if found.ok:
            clock = Clock(recording.rate, found.offset, found.drift)
            self.spans["egg"] = (clock.time(row["start"]), clock.time(row["stop"]))
