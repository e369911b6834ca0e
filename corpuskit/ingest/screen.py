"""A worker's part of an ingest: read, align and check some takes, and write one shard."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from corpuskit.dataset.preparation import Preparation
from corpuskit.errors import FileError, MissingExtraError
from corpuskit.files import read_ahead
from corpuskit.formats.blocks import LONG_BYTES
from corpuskit.formats.tiers import read_spans
from corpuskit.formats.video import read_video
from corpuskit.ingest.checks.finding import Finding, error_if
from corpuskit.ingest.checks.lengths import unequal_lengths
from corpuskit.ingest.clocks import Clocks
from corpuskit.ingest.layout import Layout
from corpuskit.ingest.recordings import WHOLE_S, read_recording
from corpuskit.ingest.screen_ema import screen_ema, sweep_of
from corpuskit.ingest.screen_sound import SoundScreening
from corpuskit.ingest.screen_tiers import add_tiers
from corpuskit.ingest.take import Leftover, Row, Screened, SourceFile, Take
from corpuskit.ingest.walk import storable
from corpuskit.ingest.withdrawn import Withheld, is_withheld
from corpuskit.store.shard import Recording, write_shard
from corpuskit.timebase import Clock

_MOST_OVERRUN_S = 0.1


@dataclass(frozen=True)
class Target:
    """The corpus that an ingest writes to."""

    corpus: Path
    scratch: Path
    damaged: frozenset[str]
    """Recordings that the corpus lists, but that must be stored again."""
    long: frozenset[str] = frozenset()
    """Stored recordings that are long enough to be shared with later takes."""
    preparations: Mapping[str, Preparation] = field(default_factory=dict)
    withheld: Withheld = field(default_factory=Withheld)


@dataclass(frozen=True)
class Job:
    """Takes that go into one shard. Without a target, nothing is stored."""

    root: str
    layout: Layout
    takes: list[Take]
    target: Target | None

    def paths(self) -> set[str | Path]:
        """What a worker must be able to see."""
        files = (file for take in self.takes for file in (*take.files.values(), *take.tiers))
        return {file.location for file in files} | ({self.target.scratch} if self.target else set())


def screen(job: Job) -> Screened:
    """Do one job."""
    files = {file for take in job.takes for name, file in take.files.items() if name != "video"}
    read_ahead(sorted(file.location for file in files if file.size < LONG_BYTES))
    shared = _Shared(job)
    for take in job.takes:
        _Screening(job, take, shared).run()
    if job.target:
        stored = {row["recording"] for take in job.takes for row, _ in take.earlier.values()}
        stored = (stored | job.target.long) - job.target.damaged
        used = {row["recording"] for row in shared.out.rows.get("streams", ())} - stored
        new = {one.hash: one for one in shared.recordings.values() if one.hash in used}
        shared.out.add("recordings", *map(vars, write_shard(new.values(), job.target.scratch)))
    return shared.out


class _Shared:
    """What the takes of one job read or work out once between them."""

    def __init__(self, job: Job) -> None:
        self.out = Screened()
        self.recordings: dict[tuple[str, str], Recording] = {}
        self.clocks = Clocks(job.layout, job.takes)
        self.withheld = job.target.withheld if job.target else Withheld()
        self.video = cache(read_video)
        self.spans = cache(lambda file: read_spans(file.path))


class _Screening:
    """One take. A stream whose file is gone or unreadable keeps what the corpus already holds."""

    def __init__(self, job: Job, take: Take, shared: _Shared) -> None:
        self.job, self.take, self.shared, self.out = job, take, shared, shared.out
        self.layout, self.policy = job.layout, job.layout.checks
        self.findings = list(take.findings)
        self.rows: dict[str, Row] = {}
        self.spans: dict[str, tuple[float, float]] = {}
        self.origin, self.end = take.cut or (0.0, math.inf)
        """Where the utterance lies in its files, in seconds."""

    def run(self) -> None:
        sound, device, sweep = (self._recording(stream) for stream in ("audio", "egg", "ema"))
        if not self.rows or is_withheld(self.findings) or not self._place(sound, sweep, device):
            return
        duration = self.end - self.origin
        sounds = SoundScreening(self.take, self.layout, self.shared.clocks, self.rows, self.origin)
        self.findings += sounds.run(sound, device)
        self.spans |= sounds.spans
        sensors = self._ema(sweep) if sweep else None
        self._video(sound)
        self.findings += unequal_lengths(self.spans, self.policy)
        self.findings += self.shared.withheld.findings(self.rows, (sound, device, sweep), duration)
        audio = self.rows.get("audio")
        heard = "@".join(filter(None, [audio["recording"], audio["cut"]])) if audio else ""
        if self.take.tiers:
            span = self.origin, self.end
            self.findings += add_tiers(self.take, self.shared.spans, span, heard, self.out)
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
        about = {"utterance": id, "recording": heard, "counted": True}
        self.out.add("ratings", *(rating | about for rating in self.take.ratings))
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
            # One sound file can be the audio and the EGG; a .mat file holds each apart.
            key = file.name, stream if file.name.lower().endswith(".mat") else ""
            try:
                recording = self.shared.recordings.get(key)
                recording = recording or self.shared.withheld.admitted(
                    file, read_recording(stream, file, self.layout)
                )
                self._row(stream, recording.hash, range(len(recording.samples)), file.name)
                self.shared.recordings[key] = recording
                return recording
            except FileError as error:
                self._unreadable(stream, file, error.cause)
        row, stored = self.take.earlier.get(stream, ({}, None))
        if stored is None or self.job.target is None:
            return None
        span = range(stored.frames) if self.take.cut else range(row["start"], row["stop"])
        self._row(stream, stored.recording, span, row["source"], row["root"])
        return stored.opened(self.job.target.corpus, stream)

    def _row(self, stream: str, recording: str, span: range, source: str, root: str = "") -> None:
        place = {"recording": recording, "start": span.start, "stop": span.stop, "channel": 1}
        cut = "{:.4f}-{:.4f}".format(*self.take.cut) if self.take.cut else None
        about = {"root": root or self.job.root, "source": source, "cut": cut}
        self.rows[stream] = {**place, **about, "offset": 0.0, "drift": 0.0}

    def _unreadable(self, stream: str, file: SourceFile, cause: str) -> None:
        self.out.unreadable.append(Leftover(file.name, cause, unreadable=True))
        kept = stream in self.take.earlier
        message = f"{file.name}: {cause}" + " The recording that was stored earlier is kept." * kept
        self.findings.append(Finding(stream, "unreadable", error_if(not kept), message))

    def _place(self, *recordings: Recording | None) -> bool:
        """Settle the utterance's span on whole samples of its first recording. False if empty."""
        first = next(one for one in recordings if one)
        clock = sweep_of(first, range(0)).clock() if first.columns else Clock(first.rate)
        span = clock.cut(self.origin, self.end, range(len(first.samples)))
        if not span:
            cause = f"it starts at {self.origin:g} s, after the recording's end."
            self.out.unreadable.append(Leftover(self.take.id, cause, unreadable=True))
            return False
        if self.take.cut and (lost := self.end - clock.time(span.stop)) > _MOST_OVERRUN_S:
            grave = error_if(lost > (self.end - self.origin) / 2)
            message = f"Its cut runs {lost:.2f} s past the recording's end."
            self.findings.append(
                Finding(first.stream, "length", grave, message, lost, _MOST_OVERRUN_S)
            )
        self.origin = clock.time(span.start) if self.take.cut else 0.0
        self.end = clock.time(span.stop)
        if first is recordings[0]:
            self.rows["audio"] |= {"start": span.start, "stop": span.stop, "offset": self.origin}
        return True

    def _ema(self, recording: Recording) -> dict[str, int]:
        """Returns the sensors, if the layout or the format names them."""
        about, span = sweep_of(recording, range(0)), range(len(recording.samples))
        clock = about.clock(self.origin)
        if self.take.cut and not (span := clock.cut(0, self.end - self.origin, span)):
            del self.rows["ema"]
            return {}
        named = self.layout.ema.sensors_of(self.take.sitting) or about.sensors
        prepared = self.job.target.preparations.get(self.take.sitting) if self.job.target else None
        found = screen_ema(recording, span, named, self.layout.ema.reference, self.policy, prepared)
        self.findings += found.findings
        self.rows["ema"] |= {
            "start": span.start,
            "stop": span.stop,
            "offset": clock.offset,
            "drift": clock.drift,
            "live_channels": " ".join(map(str, found.live_channels)),
            "erms_mm": found.erms_mm,
        }
        self.spans["ema"] = (clock.time(span.start), clock.time(span.stop))
        return named

    def _video(self, sound: Recording | None) -> None:
        if file := self.take.files.get("video"):
            try:
                about = dict(vars(self.shared.video(file.path)))
                clock = Clock(about["frame_rate"], *self._video_clock(file, sound))
            except (FileError, MissingExtraError) as error:
                self._unreadable("video", file, getattr(error, "cause", str(error)))
            else:
                hash, span = about.pop("hash"), range(about["frame_count"])
                self.out.add(
                    "videos", {**about, "recording": hash, "path": storable(str(file.path))}
                )
                self.spans["video"] = (clock.time(0), clock.time(span.stop))
                if self.take.cut or clock.offset:
                    span = clock.cut(0, self.end - self.origin, span)
                self._row("video", hash, span, file.name)
                self.rows["video"] |= {"offset": clock.offset, "drift": clock.drift}
                return
        if "video" in self.take.earlier:
            self.rows["video"] = self.take.earlier["video"][0]

    def _video_clock(self, file: SourceFile, sound: Recording | None) -> tuple[float, float]:
        """By its sound. Without that, it is taken to start with the microphone's file."""
        if self.take.video_clock and self.end - self.origin <= WHOLE_S:
            return self.take.video_clock
        found = self.shared.clocks.video(sound, file.path) if sound else None
        if found and found.ok:
            return found.offset + self.origin * (1 + found.drift), found.drift
        if found:
            message = "Its sound does not match, so it is taken to start with the microphone."
            self.findings.append(Finding("video", "video_unplaced", "warning", message))
        return self.take.video_clock or (self.origin, 0.0)
