"""A worker's part of an ingest: read, align and check some takes, and write one shard."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corpuskit.errors import FileError, MissingExtraError
from corpuskit.files import read_ahead
from corpuskit.formats.audio import read_audio
from corpuskit.formats.ema import read_sweep
from corpuskit.formats.sweep import Sweep, numbered
from corpuskit.formats.video import read_video
from corpuskit.ingest.channels import audio_channel, examine, split_channels
from corpuskit.ingest.checks import audio, egg, ema
from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.lengths import unequal_lengths
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.take import Leftover, Row, Screened, SourceFile, Take
from corpuskit.ingest.walk import storable
from corpuskit.signals.egg import closing_skew
from corpuskit.signals.levels import levels
from corpuskit.signals.sound import Sound
from corpuskit.store.shard import Recording, write_shard
from corpuskit.timebase import Clock


@dataclass(frozen=True)
class Target:
    """The corpus that an ingest writes to."""

    corpus: Path
    scratch: Path
    damaged: frozenset[str]
    """Recordings that the corpus lists, but that must be stored again."""


@dataclass(frozen=True)
class Job:
    """Takes that go into one shard. Without a target, nothing is stored."""

    root: str
    layout: Layout
    takes: list[Take]
    target: Target | None


def screen(job: Job) -> Screened:
    """Do one job."""
    # Once a large block is freed, glibc keeps its heap between takes: 100 fewer page faults each.
    np.empty(31 << 20, np.uint8)
    for take in job.takes:
        read_ahead(file.location for stream, file in take.files.items() if stream != "video")
    out = Screened()
    files: dict[str, Recording] = {}
    for take in job.takes:
        _Screening(job, take, files, out).run()
    if job.target:
        stored = {row["recording"] for take in job.takes for row, _ in take.earlier.values()}
        stored -= job.target.damaged
        new = {one.hash: one for one in files.values() if one.hash not in stored}
        out.add("recordings", *map(vars, write_shard(new.values(), job.target.scratch)))
    return out


def read_recording(stream: str, file: SourceFile, layout: Layout) -> Recording:
    """Read a file of audio, EGG or EMA."""
    if stream == "ema":
        sweep = read_sweep(file.path, rate=layout.ema.rate)
        return Recording(
            stream, sweep.values, sweep.rate, " ".join(sweep.columns), json.dumps(sweep.header)
        )
    samples, rate = read_audio(file.path)
    if stream == "audio" and (layout.audio.channel or 1) > samples.shape[1]:
        cause = f"the layout says channel {layout.audio.channel}, but it has {samples.shape[1]}."
        raise FileError(file.path, cause)
    return Recording(stream, samples, float(rate))


class _Screening:
    """One take. A stream whose file is gone or unreadable keeps what the corpus already holds."""

    def __init__(self, job: Job, take: Take, files: dict[str, Recording], out: Screened) -> None:
        self.job, self.take, self.files, self.out = job, take, files, out
        self.layout, self.policy = job.layout, job.layout.checks
        self.findings = list(take.findings)
        self.rows: dict[str, Row] = {}
        self.spans: dict[str, tuple[float, float]] = {}

    def run(self) -> None:
        sound, device, sweep = (self._recording(stream) for stream in ("audio", "egg", "ema"))
        one_file = bool(
            sound and device and sound.hash == device.hash and sound.samples.shape[1] > 1
        )
        mic = self._audio(sound, with_egg=one_file) if sound else None
        if device:
            self._egg(device, mic, same_clock=one_file or self.layout.egg.same_clock)
        sensors = self._ema(sweep) if sweep else None
        if not self.rows:
            return
        self._video()
        self.findings += unequal_lengths(self.spans, self.policy)
        lengths = [self.spans[name][1] for name in ("audio", "ema") if name in self.spans]
        duration = lengths[0] if lengths or not device else len(device.samples) / device.rate
        # No signature while a file is unreadable, so that the next ingest tries it again.
        whole = all(finding.check != "unreadable" for finding in self.findings)
        id, signature = self.take.id, self.take.signature if whole else ""
        self.out.add(
            "utterances",
            {**self.take.labels, "id": id, "duration": duration, "signature": signature},
        )
        self.out.add(
            "streams",
            *({**row, "utterance": id, "stream": name} for name, row in self.rows.items()),
        )
        found = self.policy.weigh(self.findings)
        self.out.add(
            "findings", *({**vars(one), "utterance": id, "comparative": False} for one in found)
        )
        sitting = {
            "sitting": self.take.sitting,
            "layout": self.layout.name,
            "required": " ".join(self.layout.required),
            "named_sensors": json.dumps(sensors) if sensors else None,
            "stated_egg_channel": self.layout.egg.channel,
            "erms_limit_mm": self.policy.erms_mm,
        }
        self.out.add("sittings", sitting)

    def _recording(self, stream: str) -> Recording | None:
        if file := self.take.files.get(stream):
            try:
                if file.name not in self.files:
                    self.files[file.name] = read_recording(stream, file, self.layout)
                recording = self.files[file.name]
                window = self.take.egg_window if stream == "egg" else None
                span = (
                    Clock(recording.rate).cut(*window, range(len(recording.samples)))
                    if window
                    else range(len(recording.samples))
                )
                self._row(stream, recording.hash, span, self.job.root, file.name)
                return recording
            except FileError as error:
                self._unreadable(stream, file, error.cause)
        row, stored = self.take.earlier.get(stream, ({}, None))
        if stored is None or self.job.target is None:
            return None
        self._row(
            stream, stored.recording, range(row["start"], row["stop"]), row["root"], row["source"]
        )
        samples = stored.read(self.job.target.corpus, range(stored.frames))
        return Recording(stream, samples, stored.rate, stored.columns, stored.header)

    def _row(self, stream: str, recording: str, span: range, root: str, source: str) -> None:
        place = {"recording": recording, "start": span.start, "stop": span.stop, "channel": 1}
        self.rows[stream] = {**place, "root": root, "source": source, "offset": 0.0, "drift": 0.0}

    def _unreadable(self, stream: str, file: SourceFile, cause: str) -> None:
        self.out.unreadable.append(Leftover(file.name, cause, unreadable=True))
        kept = stream in self.take.earlier
        message = f"{file.name}: {cause}" + " The recording that was stored earlier is kept." * kept
        self.findings.append(Finding(stream, "unreadable", error_if(not kept), message))

    def _audio(self, recording: Recording, *, with_egg: bool) -> Sound:
        channels = split_channels(recording.samples, recording.rate)
        index = min(
            audio_channel(channels, self.layout.audio.channel, with_egg=with_egg), len(channels) - 1
        )
        mic = channels[index]
        level = levels(mic.samples)
        self.findings += (one for check in audio.CHECKS for one in check(mic, level, self.policy))
        self.rows["audio"]["channel"] = index + 1
        self.spans["audio"] = (0.0, mic.duration)
        return mic

    def _egg(self, recording: Recording, mic: Sound | None, *, same_clock: bool) -> None:
        row = self.rows["egg"]
        channels = split_channels(recording.samples[row["start"] : row["stop"]], recording.rate)
        device = examine(mic, channels, self.layout.egg.channel, same_clock=same_clock)
        self.findings += (one for check in egg.CHECKS for one in check(device, self.policy))
        found, origin = device.match, row["start"] / recording.rate
        live = found.ok and not device.absence
        row |= {
            "channel": device.channel + 1,
            "lone_egg": len(channels) == 1,
            "offset": origin + found.offset,
            "upright_offset": origin + found.upright_offset,
            "inverted_offset": origin + found.inverted_offset,
            "drift": found.drift,
            "confidence": found.confidence,
            "polarity": found.polarity if live and not device.by_egg else math.nan,
            "egg_skew": closing_skew(device.sound) if live else math.nan,
            "egg_voicing": device.voicing if live else math.nan,
        }
        if found.ok:
            clock = Clock(recording.rate, row["offset"], found.drift)
            self.spans["egg"] = (clock.time(row["start"]), clock.time(row["stop"]))

    def _ema(self, recording: Recording) -> dict[str, int]:
        """Returns the sensors, if the layout or the format names them."""
        sweep = Sweep(
            recording.samples,
            recording.rate,
            tuple(recording.columns.split()),
            json.loads(recording.header),
        )
        named = self.layout.ema.sensors_of(self.take.sitting) or sweep.sensors
        live = sweep.live_channels()
        tracks = ema.Tracks(sweep, named or numbered(live), self.layout.ema.reference)
        self.findings += (one for check in ema.CHECKS for one in check(tracks, self.policy))
        self.rows["ema"] |= {
            "live_channels": " ".join(map(str, live)),
            "erms_mm": tracks.worst_erms_mm,
        }
        self.spans["ema"] = (0.0, len(sweep.values) / sweep.rate)
        return named

    def _video(self) -> None:
        if file := self.take.files.get("video"):
            try:
                about = dict(vars(read_video(file.path)))
            except (FileError, MissingExtraError) as error:
                self._unreadable("video", file, getattr(error, "cause", str(error)))
            else:
                hash = about.pop("hash")
                self.out.add(
                    "videos", {**about, "recording": hash, "path": storable(str(file.path))}
                )
                self._row("video", hash, range(about["frame_count"]), self.job.root, file.name)
                self.spans["video"] = (0.0, about["frame_count"] / about["frame_rate"])
                return
        if "video" in self.take.earlier:
            self.rows["video"] = self.take.earlier["video"][0]
